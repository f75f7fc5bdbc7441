#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ptop {

// The systemd unit that a cgroup belongs to, as the system's manager names it; empty if there is none.
std::string_view UnitOf(std::string_view cgroup);

// Keeps the cgroups in any of these. With none given, it keeps all.
struct CgroupFilter {
  std::vector<std::string> cgroups;     // Paths, with all below them.
  std::vector<std::string> units;       // `.service` is assumed.
  std::vector<std::string> containers;  // An id or its start, or the name of an LXC or nspawn machine.

  bool empty() const { return cgroups.empty() && units.empty() && containers.empty(); }
  bool Keeps(std::string_view cgroup) const;

  // As in `unit nginx`.
  std::string Description() const;
};

}  // namespace ptop
