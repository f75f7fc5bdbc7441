#include "collector/proc/cgroup_mount.h"

#include <mntent.h>

#include <array>
#include <memory>
#include <string_view>

namespace ptop {

std::optional<CgroupMount> FindPerfCgroupMount() { return FindCgroupMount("perf_event"); }

std::optional<CgroupMount> FindCgroupMount(const char* controller) {
  const std::unique_ptr<FILE, int (*)(FILE*)> mounts(setmntent("/proc/self/mounts", "re"), endmntent);
  std::optional<CgroupMount> unified;
  mntent mount{};
  std::array<char, 4096> strings;
  while (mounts && getmntent_r(mounts.get(), &mount, strings.data(), strings.size())) {
    const std::string_view type = mount.mnt_type;
    if (type == "cgroup" && hasmntopt(&mount, controller)) return CgroupMount{mount.mnt_dir, false};
    if (type == "cgroup2" && !unified) unified = CgroupMount{mount.mnt_dir, true};
  }
  return unified;
}

}  // namespace ptop
