#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "arch/architecture.h"
#include "arch/frame_rule.h"
#include "symbols/code/instruction_effects.h"

namespace ptop {

// A number that is known only as a distance from a root. A root is what a register held when the trace
// began (its own number), or a value that came up later.
struct TracedValue {
  static constexpr uint32_t kUnknown = kSpareRegister;

  uint32_t root = kUnknown;
  int64_t offset = 0;

  bool known() const { return root != kUnknown; }
  TracedValue operator+(int64_t more) const;
  bool operator==(const TracedValue&) const = default;
};

// The registers and the written words of the stack along one path through some code, without running it.
class TracedFrame {
 public:
  // For each later root, the address that it was loaded from, if any. All paths of one search share it.
  using LaterRoots = std::vector<TracedValue>;

  TracedFrame(const Architecture& architecture, LaterRoots& roots);

  void Apply(const InstructionEffects& instruction);
  // How far the stack pointer is above where it began.
  std::optional<int64_t> StackRise() const;

  // After a return, the rule for the address at which the trace began.
  std::optional<FrameRule> RuleAtStart() const;
  bool knows_return_address() const { return registers_[architecture_->program_counter].known(); }

  // For a trace that began at a function's first instruction, the rule for where it is now.
  std::optional<FrameRule> RuleAtEnd() const;

 private:
  struct Slot {
    TracedValue address, value;
  };

  TracedValue NewRoot(TracedValue loaded_from = {});
  Slot* SlotAt(TracedValue address);
  TracedValue Load(TracedValue address);
  void Store(TracedValue address, TracedValue value);
  // Unknown unless the value is a word that was in memory when the trace began.
  TracedValue AddressOf(TracedValue value) const;
  // Empty if the registers and the stack at the start do not give it.
  std::vector<DwarfOperation> ExpressionAtStart(TracedValue value) const;
  RegisterRule RegisterAtStart(uint8_t number, TracedValue value, TracedValue cfa) const;
  // Where the frame keeps this value now.
  std::optional<TracedValue> LiveSlotOf(TracedValue value) const;
  bool SetCfaAtEnd(FrameRule& rule, TracedValue cfa) const;
  RegisterRule RegisterAtEnd(uint8_t number, TracedValue cfa) const;

  const Architecture* architecture_;
  LaterRoots* roots_;
  std::array<TracedValue, kSpareRegister + 1> registers_;
  absl::InlinedVector<Slot, 8> slots_;
};

}  // namespace ptop
