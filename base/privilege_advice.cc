#include "base/privilege_advice.h"

#include <fmt/format.h>
#include <unistd.h>

#include "base/files.h"

namespace ptop {

std::string HowToGetPrivilege(std::string_view capability) {
  if (geteuid() != 0) return "run ptop with sudo";
  return fmt::format("give ptop's container or service {}", capability);
}

std::string HowToSeeKernelAddresses() {
  if (!ReadFile("/proc/sys/kernel/kptr_restrict").value_or("").starts_with('2'))
    return HowToGetPrivilege("CAP_SYSLOG");
  return fmt::format("run `sysctl kernel.kptr_restrict=1`{}",
                     geteuid() == 0 ? "" : " as root, and ptop with sudo");
}

}  // namespace ptop
