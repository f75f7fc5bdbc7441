#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arch/frame_rule.h"
#include "symbols/binary.h"
#include "symbols/code/disassembler.h"
#include "symbols/code/instruction_effects.h"

namespace ptop {

// Works out unwind rules from the instructions themselves, for x86-64 and aarch64. It follows the code from
// an address to a return, which needs no symbols. Where there is no return to find, it follows the code from
// the function's start to the address. The work for one question is bounded. One thread at a time.
class RuleDeriver {
 public:
  struct Finding {
    std::optional<FrameRule> rule;
    // It is not from a search that gave up at a jump through a register.
    bool is_sure = false;
    // It never returns, and has no frame or has lost its return address, like the code that starts a thread.
    bool looks_like_root = false;
    bool never_returns = false;
  };

  // Null for other architectures, and without Capstone. `binary` must outlive it.
  static std::unique_ptr<RuleDeriver> For(Binary& binary);
  RuleDeriver(Binary& binary, std::unique_ptr<InstructionDecoder> decoder);

  // For a thread that is about to run the instruction at `pc`, or else that will return to it.
  Finding Derive(ElfAddress pc, bool interrupted);
  // Whether a thread that was called at `entry` can be at `address` with no further call.
  bool CouldReach(ElfAddress entry, ElfAddress address);
  // Whether it is what a fiber's maker would give the first frame to return to: the start of a function, or
  // code that never returns.
  bool LooksPlanted(ElfAddress return_address);
  size_t memory_bytes() const;

 private:
  class ReturnSearch;
  class EntrySweep;
  enum class Callee : uint8_t { kNeverReturns, kReturns, kOther };
  struct Reach {
    bool is_open = false;  // It may go anywhere.
    std::vector<AddressRange> blocks;
  };

  // Valid until the next public call.
  const InstructionEffects& At(ElfAddress address);
  bool StartsFunction(ElfAddress address) { return binary_.FunctionAt(address).start == address; }
  Callee CalleeAt(std::optional<ElfAddress> entry, int depth = 0);
  Reach ReachOf(ElfAddress entry);
  void LimitCaches();

  Binary& binary_;
  const Architecture& architecture_;
  std::unique_ptr<InstructionDecoder> decoder_;
  absl::flat_hash_map<uint64_t, std::string> pages_;
  absl::node_hash_map<ElfAddress, InstructionEffects> instructions_;
  absl::flat_hash_map<ElfAddress, Callee> callees_;
  absl::flat_hash_map<ElfAddress, Reach> reaches_;
  size_t reach_blocks_ = 0;
  // Searches of callees draw on it too.
  int64_t steps_left_ = 0;
};

}  // namespace ptop
