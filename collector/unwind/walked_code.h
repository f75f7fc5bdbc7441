#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "arch/code_shapes.h"
#include "arch/registers.h"
#include "arch/stack_dump.h"
#include "collector/unwind/site_table.h"

namespace ptop {

// For the hot loops: the sites that one mapping already has.
struct KnownSites {
  uint64_t start, length, to_position;
  SiteTable::View table;

  const Site* Find(uint64_t address) const {
    return address - start < length ? table.Find(address + to_position) : nullptr;
  }
  void Prefetch(uint64_t address) const {
    if (address - start < length) table.Prefetch(address + to_position);
  }
};

// What the instructions around an address say about its frame.
struct DerivedRule {
  const FrameRule* rule = nullptr;
  CompactRule compact;
  // As in RuleDeriver::Finding.
  bool is_sure = false;
  bool looks_like_root = false;
  bool never_returns = false;
};

enum class LibunwindOutcome { kUnusable, kFailed, kStepped };

// All that a stack walk asks about the code of one process. Addresses are the process's own.
class WalkedCode {
 public:
  // Null if the address is not in code. It, and known_sites, are valid until the next call.
  virtual const Site* SiteAt(uint64_t address) = 0;
  // Of the mapping of the last site.
  virtual KnownSites known_sites() const = 0;
  // The instruction that a return address would follow. Nothing where the code cannot be read.
  virtual std::optional<CallShape> CallBefore(uint64_t return_address) = 0;
  // Empty where the code cannot be read.
  virtual std::string CodeAt(uint64_t /*address*/, size_t /*size*/) { return ""; }
  // The address itself, if that is not known.
  virtual uint64_t FunctionStart(uint64_t address) = 0;
  // Nothing where the code cannot be followed.
  virtual std::optional<DerivedRule> DerivedRuleAt(uint64_t /*pc*/, bool /*interrupted*/) { return {}; }
  // Whether a call to `entry` can lead to `address` with no further call. True if there is no telling.
  virtual bool CouldReach(uint64_t /*entry*/, uint64_t /*address*/) { return true; }
  // Of a return address that follows no call: whether it is one that a fiber's first frame would be given.
  virtual bool LooksPlanted(uint64_t /*return_address*/) { return false; }
  // Moves `registers` to the caller of the frame at `address`.
  virtual LibunwindOutcome StepByLibunwind(uint64_t address, const StackDump& dump, Registers& registers) = 0;
  // The bits that an address of code can have. Pointer authentication fills those above.
  virtual uint64_t CodeAddressMask() const = 0;

 protected:
  ~WalkedCode() = default;
};

}  // namespace ptop
