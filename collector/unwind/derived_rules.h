#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "collector/unwind/rule_set.h"
#include "collector/unwind/walked_code.h"
#include "symbols/binary.h"

namespace ptop {

class RuleDeriver;

// Remembers what RuleDeriver has found out about one binary, so that each address is worked out once.
// Positions are file offsets. The calls are those of WalkedCode.
class DerivedRules {
 public:
  // `binary` must outlive it.
  explicit DerivedRules(Binary& binary);
  ~DerivedRules();

  bool usable() const { return deriver_ != nullptr; }
  std::optional<DerivedRule> At(uint64_t pc, bool interrupted);
  // With no `position`, whether it could reach another binary.
  bool CouldReach(uint64_t entry, std::optional<uint64_t> position);
  bool LooksPlanted(uint64_t return_address);
  size_t memory_bytes() const;

 private:
  ElfAddress AddressOf(uint64_t position) const;

  Binary& binary_;
  std::unique_ptr<RuleDeriver> deriver_;
  RuleSet rules_;
  absl::flat_hash_map<std::pair<uint64_t, bool>, DerivedRule> derived_;
  absl::flat_hash_map<uint64_t, bool> planted_;
};

}  // namespace ptop
