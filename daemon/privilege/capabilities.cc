#include "daemon/privilege/capabilities.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>

namespace ptop {

Status KeepOnlyCapabilities(std::initializer_list<int> kept) {
  uint64_t mask = 0;
  for (const int capability : kept) mask |= uint64_t{1} << capability;
  // This needs CAP_SETPCAP. Without it, no_new_privs alone keeps exec from giving anything back.
  for (int capability = 0; capability < 64; ++capability) {
    if ((mask >> capability & 1) == 0) prctl(PR_CAPBSET_DROP, capability, 0, 0, 0);
  }
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  const bool read = syscall(SYS_capget, &header, sets.data()) == 0;
  for (size_t word = 0; word < sets.size(); ++word) {
    const uint32_t permitted = sets[word].permitted & static_cast<uint32_t>(mask >> (32 * word));
    sets[word] = {.effective = permitted, .permitted = permitted, .inheritable = 0};
  }
  // Makes the process undumpable, but only if it keeps a capability: an unprivileged helper could not open
  // events on an undumpable daemon.
  if (sets[0].permitted != 0 || sets[1].permitted != 0) prctl(PR_SET_DUMPABLE, 0);
  if (read && syscall(SYS_capset, &header, sets.data()) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) {
    return OkStatus();
  }
  return Failure("cannot give up capabilities: {}", ErrnoText(errno));
}

}  // namespace ptop
