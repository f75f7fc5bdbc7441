#include "collector/events/tracepoints.h"

#include <fmt/format.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/files.h"
#include "base/privilege_advice.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "collector/proc/kernel_files.h"

namespace ptop {
namespace {

StatusOr<std::string> TracepointDirectory(const EventDirectories& directories) {
  bool forbidden = false;
  for (const std::string& mount : directories.tracefs) {
    const std::string events = mount + "/events/";
    if (access(events.c_str(), R_OK | X_OK) == 0) return events;
    forbidden |= errno == EACCES;
  }
  if (forbidden)
    return Failure("the list of tracepoints may not be read; {}", HowToGetPrivilege("CAP_DAC_READ_SEARCH"));
  return Failure(
      "tracepoints need tracefs, which is not mounted; run: sudo mount -t tracefs nodev /sys/kernel/tracing");
}

UniqueFd DetachedTracefs() {
  const UniqueFd setup(static_cast<int>(syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC)));
  if (!setup.valid() || syscall(SYS_fsconfig, setup.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0)
    return {};
  return UniqueFd(static_cast<int>(syscall(SYS_fsmount, setup.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY)));
}

}  // namespace

StatusOr<std::string> TracepointFormat(const EventDirectories& directories, std::string_view path) {
  const StatusOr<std::string> mounted = TracepointDirectory(directories);
  if (mounted.ok()) return ReadFile(fmt::format("{}{}/format", *mounted, path));
  const UniqueFd detached = DetachedTracefs();
  if (!detached.valid()) return mounted.status();
  return ReadFile(fmt::format("/proc/self/fd/{}/events/{}/format", detached.get(), path));
}

StatusOr<std::vector<Tracepoint>> FindTracepoints(const EventDirectories& directories,
                                                  std::string_view pattern) {
  ASSIGN_OR_RETURN(const std::string root, TracepointDirectory(directories));
  std::string relative(pattern);
  std::replace(relative.begin(), relative.end(), ':', '/');
  constexpr std::string_view kIdFile = "/id";
  std::vector<Tracepoint> found;
  for (const std::string& path : PathsMatching(root + relative + std::string(kIdFile))) {
    std::string name = path.substr(root.size(), path.size() - root.size() - kIdFile.size());
    std::replace(name.begin(), name.end(), '/', ':');
    found.push_back({name, path});
  }
  return found;
}

StatusOr<std::vector<std::string>> TracepointNames(const EventDirectories& directories) {
  ASSIGN_OR_RETURN(const std::string root, TracepointDirectory(directories));
  ASSIGN_OR_RETURN(const std::string listed, ReadFile(root + "../available_events"));
  // The kernel's list leaves out the tracer's own.
  ASSIGN_OR_RETURN(const std::vector<Tracepoint> unlisted, FindTracepoints(directories, "ftrace:*"));
  const std::vector<std::string_view> lines = Split(listed, '\n');
  std::vector<std::string> names(lines.begin(), lines.end());
  for (const Tracepoint& tracepoint : unlisted) names.push_back(tracepoint.name);
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace ptop
