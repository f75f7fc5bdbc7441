#pragma once

#include <string>
#include <string_view>

namespace ptop {

// What to do about a refusal that a capability, such as CAP_SYS_PTRACE, would lift. It never tells root to be
// root.
std::string HowToGetPrivilege(std::string_view capability);
// Only the steps that are still needed.
std::string HowToSeeKernelAddresses();

}  // namespace ptop
