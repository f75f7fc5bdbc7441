#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>

#include "arch/frame_rule.h"

namespace ptop {

// Keeps one copy of each distinct rule: a binary has many call sites but few frame layouts.
class RuleSet {
 public:
  // The pointer lasts as long as the set.
  const FrameRule* Intern(FrameRule rule);

  size_t bytes() const { return by_hash_.size() * (sizeof(FrameRule) + 8 * sizeof(RegisterRule)); }

 private:
  absl::flat_hash_map<uint64_t, std::unique_ptr<const FrameRule>> by_hash_;
};

}  // namespace ptop
