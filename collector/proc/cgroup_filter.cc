#include "collector/proc/cgroup_filter.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"

namespace ptop {
namespace {

bool IsUnderCgroup(std::string_view cgroup, std::string_view ancestor) {
  for (const std::string_view mount : {"/sys/fs/cgroup/unified/", "/sys/fs/cgroup/"}) {
    if (ancestor.starts_with(mount)) ancestor.remove_prefix(mount.size());
  }
  const std::vector<std::string_view> parts = Split(cgroup, '/'), wanted = Split(ancestor, '/');
  return wanted.size() <= parts.size() && std::equal(wanted.begin(), wanted.end(), parts.begin());
}

bool NamesUnit(std::string_view part, const std::string& unit) {
  return part == unit || part == unit + ".service";
}

// Docker, containerd, CRI-O and Podman call a container's cgroup ID or RUNTIME-ID.scope.
bool NamesContainer(std::string_view part, const std::string& container) {
  constexpr size_t kIdLength = 64;
  const std::string unescaped = absl::StrReplaceAll(std::string(part), {{"\\x2d", "-"}});
  if (unescaped == "lxc.payload." + container || unescaped == "machine-" + container + ".scope" ||
      unescaped == "systemd-nspawn@" + container + ".service") {
    return true;
  }
  if (part.ends_with(".scope")) part.remove_suffix(std::string_view(".scope").size());
  const std::string_view id = part.substr(part.find_last_of("-:") + 1);
  // Kubernetes shows an id as RUNTIME://ID.
  return id.size() == kIdLength && id.starts_with(Lowercase(BaseName(container)));
}

}  // namespace

std::string_view UnitOf(std::string_view cgroup) {
  for (const std::string_view part : Split(cgroup, '/')) {
    if (part.ends_with(".slice")) continue;
    for (const char* suffix : {".service", ".scope", ".socket", ".mount", ".swap"}) {
      if (part.ends_with(suffix)) return part;
    }
    break;
  }
  return {};
}

bool CgroupFilter::Keeps(std::string_view cgroup) const {
  for (const std::string& ancestor : cgroups) {
    if (IsUnderCgroup(cgroup, ancestor)) return true;
  }
  for (const std::string_view part : Split(cgroup, '/')) {
    for (const std::string& unit : units) {
      if (NamesUnit(part, unit)) return true;
    }
    for (const std::string& container : containers) {
      if (NamesContainer(part, container)) return true;
    }
  }
  return empty();
}

std::string CgroupFilter::Description() const {
  std::vector<std::string> parts;
  if (!units.empty()) parts.push_back(fmt::format("unit {}", fmt::join(units, ",")));
  if (!containers.empty()) parts.push_back(fmt::format("container {}", fmt::join(containers, ",")));
  if (!cgroups.empty()) parts.push_back(fmt::format("cgroup {}", fmt::join(cgroups, ",")));
  return fmt::format("{}", fmt::join(parts, " or "));
}

}  // namespace ptop
