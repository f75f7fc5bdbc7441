#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "collector/modules/processes.h"
#include "hists/names/names.h"

namespace ptop {

// The path of the cgroup that a sample was taken in. Resolver thread only. Live, it forgets what it knows
// when that grows large, and reads the hierarchy again when a sample needs it.
class CgroupPaths {
 public:
  explicit CgroupPaths(bool live) : live_(live) {}

  void Add(uint64_t id, std::string_view path);
  // `id` is zero if the sample has none.
  StringId PathOf(uint64_t id, Process& process, Names& names);
  void ForgetIds();

 private:
  void Keep(uint64_t id, std::string path);
  void ReadHierarchy();

  bool live_;
  absl::flat_hash_map<uint64_t, CachedName> by_id_;
  size_t bytes_ = 0;
  uint64_t next_reading_ = 0;
};

}  // namespace ptop
