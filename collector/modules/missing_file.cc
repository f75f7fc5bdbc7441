#include "collector/modules/missing_file.h"

#include <fmt/format.h>

#include "base/privilege_advice.h"

namespace ptop {

bool IsDotnetAssembly(std::string_view path) { return path.ends_with(".dll") || path.ends_with(".exe"); }

std::string ExplainMissingFile(std::string_view path, const Status& status, bool live) {
  if (IsDotnetAssembly(path))
    return "it is a precompiled assembly; if it is .NET's, start the program with DOTNET_ReadyToRun=0";
  const std::string cause = MessageOf(status);
  constexpr std::string_view kGiveCopy =
      "put the one that ran at that path under a folder, and give that to --symfs";
  if (absl::IsPermissionDenied(status))
    return fmt::format("{}; {}", cause,
                       HowToGetPrivilege(live ? "CAP_SYS_ADMIN and CAP_SYS_PTRACE" : "CAP_DAC_READ_SEARCH"));
  if (absl::IsUnavailable(status)) return cause + "; they come back when it does";
  if (absl::IsAborted(status) || (live && absl::IsNotFound(status)))
    return fmt::format("{}; {}", cause, kGiveCopy);
  // Nothing would help a file that is at hand and is no binary that ptop reads.
  return absl::IsNotFound(status) ? cause + "; give a copy with --symfs" : cause;
}

}  // namespace ptop
