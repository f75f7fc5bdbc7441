#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <vector>

#include "hists/names/names.h"
#include "hists/names/sample.h"

namespace ptop {

// Roughly how much of a profile each file is in, as a leaf or as a caller. It looks at a stack only each time
// that another thousandth of the weight has passed, so it costs next to nothing.
class ModuleShares {
 public:
  void Count(const Sample& sample, const Names& names);
  // From 0 to 1, in the event where it is largest.
  double ShareOf(const std::string& build_id) const;
  // Halves the past, so that what is hot now stands out in a long run.
  void Fade();
  uint64_t samples() const { return samples_; }

 private:
  struct Event {
    double total = 0;
    double unattributed = 0;
    absl::flat_hash_map<std::string, double> by_build_id;
  };

  std::vector<Event> events_;
  uint64_t samples_ = 0;
};

}  // namespace ptop
