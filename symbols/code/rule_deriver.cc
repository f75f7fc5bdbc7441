#include "symbols/code/rule_deriver.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <deque>
#include <queue>
#include <tuple>
#include <utility>

#include "arch/code_shapes.h"
#include "symbols/code/instruction_flow.h"
#include "symbols/code/traced_frame.h"

namespace ptop {
namespace {

using CodeFlow = InstructionEffects::Flow;

// Instructions followed for one search. Unrolled numeric kernels are this long.
constexpr int64_t kMostSearchSteps = 60'000;
constexpr int64_t kMostCalleeSteps = 1000;
// A function that ends the program often does so through another.
constexpr int kDeepestCallee = 2;
constexpr size_t kMostWaitingPaths = 2048;
// How far back a function's start is looked for, where no symbol gives it.
constexpr uint64_t kLongestSweep = 16 << 10;
constexpr uint64_t kCodePageBytes = 4096;
constexpr uint64_t kLongestInstruction = 15;
constexpr size_t kMostCachedInstructions = 16'384;
constexpr size_t kMostCachedPages = 256;

// The code of an import is not at hand.
bool IsKnownNeverToReturn(std::string_view symbol) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"abort", "exit", "_exit", "_Exit", "pthread_exit", "longjmp", "_longjmp", "siglongjmp", "err", "errx",
       "__longjmp_chk", "__stack_chk_fail", "__assert_fail", "__cxa_throw", "__cxa_rethrow", "_Unwind_Resume",
       "_ZSt9terminatev", "__libc_start_main"});
  symbol = symbol.substr(0, symbol.find('@'));
  return std::find(kNames.begin(), kNames.end(), symbol) != kNames.end() ||
         (symbol.starts_with("_ZSt") && symbol.find("__throw_") != symbol.npos);
}

bool IsConstantData(const ElfFile& elf, std::optional<ElfAddress> address) {
  const ElfSection* const section = elf.Section(".rodata");
  return address && section != nullptr && section->range.Contains(*address);
}

}  // namespace

// Looks for a path to a return. A call may not come back, and what follows it is then other code with another
// frame. So paths with fewer calls go first, above all those with fewer calls that are in doubt.
class RuleDeriver::ReturnSearch {
 public:
  struct Result {
    std::optional<FrameRule> rule;
    bool may_return = false;
  };

  // `depth` is one for a search of a callee, and so on.
  ReturnSearch(RuleDeriver& code, int depth) : code_(code), depth_(depth) {}

  Result From(ElfAddress start, std::optional<RuleDeriver::Callee> returning_from) {
    Path first{TracedFrame(code_.architecture_, roots_)};
    if (returning_from) {
      if (!CrossCall(first, *returning_from, start)) return {};
      if (const uint8_t link = code_.architecture_.link_register; link != kNoRegister)
        first.frame.Apply({.effects = {{RegisterEffect::Kind::kClobber, link}}});
    }
    Postpone(std::move(first), start);
    const int64_t floor =
        depth_ != 0 ? std::max<int64_t>(code_.steps_left_ - kMostCalleeSteps / depth_, 0) : 0;
    while (!waiting_.empty() && !result_.rule) {
      const auto [fewer_calls, address, index] = waiting_.top();
      waiting_.pop();
      Follow(paths_[index], address, floor);
    }
    return std::move(result_);
  }

 private:
  struct Path {
    TracedFrame frame;
    int calls = 0;  // Each that is in doubt counts as many.
    // The stack pointer's highest rise at a call that may not come back.
    std::optional<int64_t> rise_at_call;
  };

  // Of paths with as many calls, the one furthest on is the nearest to the epilogue.
  void Postpone(Path path, ElfAddress address) {
    result_.may_return |= paths_.size() >= kMostWaitingPaths;
    if (paths_.size() >= kMostWaitingPaths) return;
    waiting_.emplace(-path.calls, address, paths_.size());
    paths_.push_back(std::move(path));
  }

  bool CrossCall(Path& path, Callee callee, ElfAddress next) {
    if (callee == Callee::kNeverReturns || code_.StartsFunction(next)) return false;
    constexpr int kDoubtfulCall = 64;
    path.calls += callee == Callee::kReturns ? 1 : kDoubtfulCall;
    if (callee != Callee::kReturns) path.rise_at_call = std::max(path.rise_at_call, path.frame.StackRise());
    return true;
  }

  void Follow(Path& path, ElfAddress address, int64_t floor) {
    while (seen_.emplace(address, path.frame.StackRise().value_or(1)).second) {
      if (--code_.steps_left_ < floor) {
        result_.may_return = true;
        return;
      }
      const InstructionEffects& instruction = code_.At(address);
      path.frame.Apply(instruction);
      address = address + instruction.size;
      switch (instruction.flow) {
        case CodeFlow::kNext:
          continue;
        case CodeFlow::kBranch:
          Postpone(path, std::min(address, *instruction.target));
          address = std::max(address, *instruction.target);
          continue;
        case CodeFlow::kJump:
          result_.may_return |= !instruction.target;
          if (!instruction.target) return;
          address = *instruction.target;
          continue;
        case CodeFlow::kCall:
          if (CrossCall(path, code_.CalleeAt(instruction.target, depth_), address)) Postpone(path, address);
          return;
        case CodeFlow::kReturn:
          return Return(path);
        case CodeFlow::kUndecoded:
          result_.may_return = true;
          return;
        case CodeFlow::kTrap:
          return;
      }
    }
  }

  void Return(const Path& path) {
    const std::optional<int64_t> rise = path.frame.StackRise();
    const int64_t popped = code_.architecture_.link_register == kNoRegister ? 8 : 0;
    // Such paths ran on past a call into another function. A callee must leave the stack as it found it, and
    // compiled code calls with no frame only what it knows well.
    if (path.calls != 0 && (!path.frame.knows_return_address() || (depth_ != 0 && rise && *rise != popped) ||
                            (depth_ == 0 && popped != 0 && rise && path.rise_at_call >= *rise - popped)))
      return;
    result_ = {path.frame.RuleAtStart(), /*may_return=*/true};
  }

  RuleDeriver& code_;
  const int depth_;
  TracedFrame::LaterRoots roots_;
  std::deque<Path> paths_;
  std::priority_queue<std::tuple<int, ElfAddress, size_t>> waiting_;
  absl::flat_hash_set<std::pair<ElfAddress, int64_t>> seen_;
  Result result_;
};

// Follows the functions of a stretch of code from their starts, in order, until one gets to the goal. Code
// that no earlier function has reached is a case of the last one's switch, or else starts the next function.
class RuleDeriver::EntrySweep {
 public:
  EntrySweep(RuleDeriver& code, ElfAddress pc, bool interrupted)
      : code_(code),
        pc_(pc),
        interrupted_(interrupted),
        function_(code.binary_.FunctionAt(pc - (interrupted ? 0 : 1))) {}

  std::optional<TracedFrame> Run() {
    const bool is_one_function = !function_.symbol.empty();
    ElfAddress head = function_.start;
    if (!is_one_function && pc_ - head > kLongestSweep) head = {(pc_.value - kLongestSweep) & ~uint64_t{15}};
    if (!is_one_function) FindCalledFunctions(head);
    for (first_ = head; head <= pc_ && !found_ && --code_.steps_left_ > 0;
         head = head + code_.At(head).size) {
      if (seen_.contains(head) || (head != first_ && code_.At(head).is_padding)) continue;
      if (!is_one_function && (head > furthest_ || called_.contains(head))) at_switch_.reset();
      Explore(head, at_switch_.value_or(TracedFrame(code_.architecture_, roots_)));
    }
    return found_;
  }

 private:
  // What is called starts a function, so no other path may run on into it.
  void FindCalledFunctions(ElfAddress address) {
    for (; address <= pc_ && --code_.steps_left_ > 0; address = address + code_.At(address).size) {
      const InstructionEffects& instruction = code_.At(address);
      if (instruction.flow == CodeFlow::kCall && instruction.target) called_.insert(*instruction.target);
    }
  }

  void Explore(ElfAddress head, const TracedFrame& frame) {
    head_ = head;
    waiting_.emplace_back(head, frame);
    for (; !waiting_.empty() && !found_; waiting_.pop_front())
      Follow(waiting_.front().first, waiting_.front().second);
  }

  void Follow(ElfAddress address, TracedFrame& frame) {
    while (address >= first_ && address - function_.start < function_.size && --code_.steps_left_ > 0 &&
           (address == head_ || !called_.contains(address)) && seen_.insert(address).second) {
      furthest_ = std::max(furthest_, address);
      const InstructionEffects& instruction = code_.At(address);
      if (interrupted_ && address == pc_) found_ = frame;
      frame.Apply(instruction);
      address = address + instruction.size;
      if (!interrupted_ && address == pc_ && instruction.flow == CodeFlow::kCall) found_ = frame;
      if (found_) return;
      if (instruction.flow == CodeFlow::kNext) continue;
      if (instruction.flow == CodeFlow::kJump && !instruction.target) {
        // One with no frame may be a tail call, so the deepest counts.
        if (!at_switch_ || frame.StackRise() < at_switch_->StackRise()) at_switch_ = frame;
      } else if (instruction.flow == CodeFlow::kJump || instruction.flow == CodeFlow::kBranch) {
        Postpone(*instruction.target, frame);
      } else if (instruction.flow == CodeFlow::kCall &&
                 code_.CalleeAt(instruction.target) != Callee::kNeverReturns) {
        Postpone(address, frame);
      }
      if (instruction.flow != CodeFlow::kBranch) return;
    }
  }

  void Postpone(ElfAddress address, const TracedFrame& frame) {
    if (waiting_.size() < kMostWaitingPaths) waiting_.emplace_back(address, frame);
  }

  RuleDeriver& code_;
  const ElfAddress pc_;
  const bool interrupted_;
  const FunctionRange function_;
  ElfAddress first_, head_, furthest_;
  TracedFrame::LaterRoots roots_;
  std::deque<std::pair<ElfAddress, TracedFrame>> waiting_;
  absl::flat_hash_set<ElfAddress> seen_, called_;
  std::optional<TracedFrame> at_switch_, found_;
};

std::unique_ptr<RuleDeriver> RuleDeriver::For(Binary& binary) {
  if (binary.arch() != Arch::kX86_64 && binary.arch() != Arch::kAarch64) return nullptr;
  StatusOr<std::unique_ptr<InstructionDecoder>> decoder =
      InstructionDecoder::Open(binary.arch(), {.intel_syntax = true});
  return decoder.ok() ? std::make_unique<RuleDeriver>(binary, *std::move(decoder)) : nullptr;
}

RuleDeriver::RuleDeriver(Binary& binary, std::unique_ptr<InstructionDecoder> decoder)
    : binary_(binary), architecture_(ArchitectureOf(binary.arch())), decoder_(std::move(decoder)) {}

const InstructionEffects& RuleDeriver::At(ElfAddress address) {
  const auto [known, is_new] = instructions_.try_emplace(address);
  if (!is_new) return known->second;
  const uint64_t offset = address.value % kCodePageBytes;
  const auto [page, is_unread] = pages_.try_emplace(address.value - offset);
  if (is_unread) page->second = binary_.CodeAt(address - offset, kCodePageBytes + kLongestInstruction);
  // A segment may start or end inside the page.
  const std::string code = offset + kLongestInstruction <= page->second.size()
                               ? page->second.substr(offset, kLongestInstruction)
                               : binary_.CodeAt(address, kLongestInstruction);
  InstructionEffects& effects = known->second;
  if (code.empty()) {
    effects.flow = CodeFlow::kUndecoded;
    effects.size = 1;
    return effects;
  }
  const Instruction instruction = decoder_->Decode(address, AsBytes(code), CodeKind::kWide);
  effects = EffectsOf(architecture_.arch, instruction);
  // A switch whose index is known may jump through its table in the same way.
  if (effects.is_jump_to_import &&
      IsConstantData(*binary_.files()->binary(), SlotOfIndirectBranch(instruction))) {
    effects.flow = CodeFlow::kJump;
    effects.is_jump_to_import = false;
    effects.effects.clear();
  }
  return effects;
}

RuleDeriver::Callee RuleDeriver::CalleeAt(std::optional<ElfAddress> entry, int depth) {
  if (!entry) return Callee::kOther;
  if (const auto known = callees_.find(*entry); known != callees_.end()) return known->second;
  const FunctionRange function = binary_.FunctionAt(*entry);
  if (function.start == *entry && IsKnownNeverToReturn(function.symbol))
    return callees_[*entry] = Callee::kNeverReturns;
  if (depth == kDeepestCallee || function.symbol.ends_with("@plt")) return Callee::kOther;
  const ReturnSearch::Result found = ReturnSearch(*this, depth + 1).From(*entry, std::nullopt);
  const Callee callee = !found.may_return ? Callee::kNeverReturns
                        : found.rule      ? Callee::kReturns
                                          : Callee::kOther;
  // A search from nearer the top has more steps, and sees further.
  if (depth == 0 || callee == Callee::kNeverReturns) callees_[*entry] = callee;
  return callee;
}

RuleDeriver::Finding RuleDeriver::Derive(ElfAddress pc, bool interrupted) {
  LimitCaches();
  std::optional<Callee> returning_from;
  if (!interrupted) {
    const CallShape call = CallEnding(architecture_.arch, binary_.CodeAt(pc - kCallBytes, kCallBytes));
    returning_from = CalleeAt(call.target ? std::optional(pc + *call.target) : std::nullopt);
  }
  ReturnSearch::Result found = ReturnSearch(*this, /*depth=*/0).From(pc, returning_from);
  if (found.rule) return {.rule = std::move(found.rule), .is_sure = true};

  steps_left_ = kMostSearchSteps;
  EntrySweep sweep(*this, pc, interrupted);
  const std::optional<TracedFrame> frame = sweep.Run();
  Finding finding{.is_sure = !found.may_return, .never_returns = !found.may_return};
  if (!frame) return finding;
  finding.rule = frame->RuleAtEnd();
  finding.looks_like_root = finding.never_returns && (!finding.rule || frame->StackRise() == 0);
  return finding;
}

RuleDeriver::Reach RuleDeriver::ReachOf(ElfAddress entry) {
  Reach reach;
  absl::flat_hash_set<ElfAddress> seen;
  for (std::vector<ElfAddress> waiting = {entry}; !waiting.empty();) {
    const ElfAddress start = waiting.back();
    waiting.pop_back();
    ElfAddress end = start;
    for (bool goes_on = true; goes_on && seen.insert(end).second;) {
      const InstructionEffects& instruction = At(end);
      const CodeFlow flow = instruction.flow;
      if (--steps_left_ < 0 || instruction.leaves_for_unknown_code()) return {.is_open = true};
      if (flow == CodeFlow::kJump || flow == CodeFlow::kBranch) waiting.push_back(*instruction.target);
      end = end + instruction.size;
      goes_on = flow == CodeFlow::kNext || flow == CodeFlow::kBranch ||
                (flow == CodeFlow::kCall && !StartsFunction(end));
    }
    if (end != start) reach.blocks.push_back({start, end - start});
  }
  reach_blocks_ += reach.blocks.size();
  return reach;
}

bool RuleDeriver::CouldReach(ElfAddress entry, ElfAddress address) {
  LimitCaches();
  const auto [known, is_new] = reaches_.try_emplace(entry);
  if (is_new) known->second = ReachOf(entry);
  return known->second.is_open || std::ranges::any_of(known->second.blocks, [address](AddressRange block) {
           return block.Contains(address);
         });
}

bool RuleDeriver::LooksPlanted(ElfAddress return_address) {
  LimitCaches();
  return StartsFunction(return_address) ||
         !ReturnSearch(*this, /*depth=*/0).From(return_address, std::nullopt).may_return;
}

void RuleDeriver::LimitCaches() {
  steps_left_ = kMostSearchSteps;
  if (instructions_.size() > kMostCachedInstructions) instructions_ = {};
  if (pages_.size() > kMostCachedPages) pages_ = {};
  if (callees_.size() > kMostCachedInstructions) callees_ = {};
  if (reaches_.size() + reach_blocks_ > kMostCachedInstructions) {
    reaches_ = {};
    reach_blocks_ = 0;
  }
}

size_t RuleDeriver::memory_bytes() const {
  return pages_.size() * kCodePageBytes + instructions_.size() * (sizeof(InstructionEffects) + 32) +
         (callees_.capacity() + reach_blocks_) * 16 + reaches_.capacity() * sizeof(Reach);
}

}  // namespace ptop
