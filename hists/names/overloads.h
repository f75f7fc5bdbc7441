#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <mutex>

#include "hists/names/names.h"

namespace ptop {

// Which functions of one Names share their name with another that has other parameters. It catches up with
// the Names when it is asked, so a profile without C++ or D never pays for it. Any thread.
class Overloads {
 public:
  enum class Among {
    kAllModules,
    kOneModule,  // Then it is no mere change of parameters between two builds.
  };

  explicit Overloads(const Names& names) : names_(names) {}

  // `name` is from KeyOf, in any Names.
  bool Include(uint64_t name, Among among);
  // Zero for a function that cannot be overloaded.
  static uint64_t KeyOf(const Names& names, FunctionId id);

 private:
  struct Seen {
    FunctionId first{};
    bool anywhere = false;
    bool in_one_module = false;
  };

  void CatchUp();

  const Names& names_;
  std::mutex mutex_;
  uint32_t indexed_ = 0;
  absl::flat_hash_map<uint64_t, Seen> by_name_;
  // Only of names that several functions have.
  absl::flat_hash_map<uint64_t, FunctionId> first_in_module_;
};

}  // namespace ptop
