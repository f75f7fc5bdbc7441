#include "collector/unwind/stack_walk.h"

#include <array>

#include "arch/dwarf_expression.h"
#include "collector/unwind/frame_pointer_search.h"

namespace ptop {
namespace {

using RuleKind = CompactRule::Kind;

// More than the largest dump can hold; only crafted signal frames, which may loop, get here.
constexpr size_t kMaxWalkedFrames = 16384;
constexpr size_t kLookAheadBytes = 768;
// The kernel's default perf_event_max_stack.
constexpr size_t kKernelChainLimit = 127;

struct CrossedFrames {
  std::array<FrameId, 128> frames;
  std::array<const FrameRule*, 128> rules;
  std::vector<WalkedFrame>* walked;
};

// The hot loop. It makes no call, works on copies and knows a native dump's layout, so that it fits in
// registers.
template <bool kNative, bool kKeepsCursors = false>
[[gnu::noinline, gnu::flatten]] size_t CrossSome(KnownSites sites, StackDump dump, uint64_t mask,
                                                 FrameCursor& result, CrossedFrames& crossed) {
  if (kNative) dump = {.start = dump.start, .bytes = dump.bytes, .word_size = sizeof(void*)};
  const uintptr_t to_ahead = reinterpret_cast<uintptr_t>(dump.bytes.data()) - dump.start + kLookAheadBytes;
  FrameCursor cursor = result;
  size_t count = 0;
  for (; count < crossed.frames.size(); ++count) {
    // The reader thread wrote the dump, most likely on another CPU.
    PrefetchLine(reinterpret_cast<const void*>(static_cast<uintptr_t>(cursor.sp + to_ahead)));
    const Site* const site = sites.Find(cursor.pc - 1);
    [[maybe_unused]] const FrameCursor callee = cursor;
    if (site == nullptr || site->frame == kUnnamedSite || !site->compact.takes_compact_step() ||
        !CompactStep(site->compact, dump, cursor))
      break;
    cursor.pc &= mask;
    crossed.frames[count] = site->frame;
    crossed.rules[count] = site->rule;
    if constexpr (kKeepsCursors) crossed.walked->push_back({callee});
  }
  result = cursor;
  return count;
}

}  // namespace

StackWalk::StackWalk(WalkedCode& code, const UserState& state, UnwinderChoice unwinder,
                     std::vector<FrameId>& frames, std::vector<const FrameRule*>& skipped_rules)
    : code_(code),
      state_(state),
      architecture_(state.architecture),
      unwinder_(unwinder),
      frames_(frames),
      skipped_rules_(skipped_rules),
      registers_(state.registers),
      cursor_(FrameCursor::Of(architecture_, registers_)) {
  skipped_rules_.clear();
  if (architecture_.arch == Arch::kAarch64) return_address_mask_ = code.CodeAddressMask();
  if (architecture_.arch == Arch::kArm) return_address_mask_ = ~uint64_t{1};  // The Thumb bit.
}

// Each step waits for a site that is seldom in the CPU's cache, and only then knows where the next is. So the
// sites of all words that could be return addresses are fetched at once. That pays only near the leaf: the
// frames further out are the same few in every sample.
void StackWalk::FetchSitesAhead() const {
  const KnownSites sites = code_.known_sites();
  const StackDump dump = state_.dump;
  for (uint64_t at = dump.start; at < dump.start + kLookAheadBytes && dump.HasWord(at);
       at += dump.word_size) {
    sites.Prefetch(dump.WordAt(at) - 1);
  }
}

void StackWalk::Add(const Site& site, const FrameCursor& cursor, bool interrupted) {
  frames_.push_back(site.frame);
  if (state_.walked != nullptr)
    state_.walked->push_back({cursor, interrupted, site.is_generated, site.rule == nullptr});
}

CutReason StackWalk::Run() {
  if (code_.SiteAt(cursor_.pc) != nullptr) FetchSitesAhead();
  while (frames_.size() < kMaxWalkedFrames) {
    const Site* const found = code_.SiteAt(LookupAddress());
    if (found == nullptr) return CutReason::kNotCode;
    const Site site = *found;
    Add(site, cursor_, interrupted_);
    if (site.compact.kind == RuleKind::kRoot) {
      if (site.is_entry_point) entry_sp_ = cursor_.sp;
      return CutReason::kNotCut;
    }
    if (!Step(site)) {
      const bool whole = (site.rule == nullptr && site.starts_thread) ||
                         (stepper_outcome_ == FrameStepper::Outcome::kNotMine && ContinueOnKernelChain(site));
      return whole ? CutReason::kNotCut : WhyStuckAt(site);
    }
    cursor_.pc &= return_address_mask_;
    // Start-up code with no better way marks the root with a null return address.
    if (cursor_.pc == 0) return site.starts_thread ? CutReason::kNotCut : CutReason::kNotCode;
    if (!interrupted_ && sp_is_exact_ && unwinder_ == UnwinderChoice::kRuleCache) CrossOrdinaryFrames();
  }
  return CutReason::kMaxStack;
}

CutReason StackWalk::WhyStuckAt(const Site& site) const {
  if (stepper_outcome_ == FrameStepper::Outcome::kDumpEnded) return CutReason::kDumpEnded;
  if (stepper_outcome_ == FrameStepper::Outcome::kStuck) return CutReason::kRuleFailed;
  // Where the step would have read the return address. The general rules are not worth a second evaluation.
  const CompactRule& rule = site.compact;
  const uint64_t end = state_.dump.start + state_.dump.bytes.size();
  if (site.rule == nullptr)
    return site.keeps_frame_pointer && cursor_.fp >= end ? CutReason::kDumpEnded : CutReason::kNoUnwindData;
  constexpr uint64_t kLargestSignalFrame = 1024;
  const uint64_t base = rule.kind == RuleKind::kFromFp ? cursor_.fp : cursor_.sp;
  const uint64_t slot =
      base + (rule.takes_compact_step() ? rule.cfa_offset + rule.return_offset : kLargestSignalFrame);
  return slot + state_.dump.word_size > end || cursor_.sp < state_.dump.start ? CutReason::kDumpEnded
                                                                              : CutReason::kRuleFailed;
}

// Leaves any frame but those of the current mapping whose compact rule is already cached to Run.
void StackWalk::CrossOrdinaryFrames() {
  const bool native = state_.dump.word_size == sizeof(void*) && !state_.dump.foreign_byte_order;
  const auto cross = state_.walked != nullptr ? CrossSome<false, true>
                     : native                 ? CrossSome<true>
                                              : CrossSome<false>;
  CrossedFrames crossed;
  crossed.walked = state_.walked;
  size_t count = 0;
  do {
    count = cross(code_.known_sites(), state_.dump, return_address_mask_, cursor_, crossed);
    frames_.insert(frames_.end(), crossed.frames.begin(), crossed.frames.begin() + count);
    skipped_rules_.insert(skipped_rules_.end(), crossed.rules.begin(), crossed.rules.begin() + count);
  } while (count == crossed.frames.size());
}

bool StackWalk::Step(const Site& site) {
  if (site.rule == nullptr) return StepWithoutRule(site);
  if (site.compact.kind == RuleKind::kFromFp) FindLackingFramePointer();
  if (!sp_is_exact_ && site.compact.kind != RuleKind::kFromFp) {
    const std::optional<uint64_t> sp = StackPointerBelowRecord(site.compact, cursor_.fp);
    if (!sp) return false;
    cursor_.sp = *sp;
  }
  sp_is_exact_ = true;
  const LibunwindOutcome outcome =
      unwinder_ == UnwinderChoice::kLibunwind ? StepByLibunwind(*site.rule) : LibunwindOutcome::kUnusable;
  const bool stepped =
      outcome == LibunwindOutcome::kUnusable ? StepByRule(site) : outcome == LibunwindOutcome::kStepped;
  if (stepped) interrupted_ = site.rule->signal_frame;
  return stepped;
}

bool StackWalk::StepByRule(const Site& site) {
  if (site.compact.takes_compact_step()) {
    if (!CompactStep(site.compact, state_.dump, cursor_)) return false;
    skipped_rules_.push_back(site.rule);
    return true;
  }
  UpdateRegisters();
  if (GeneralStep(architecture_, *site.rule, state_.dump, registers_)) {
    cursor_ = FrameCursor::Of(architecture_, registers_);
    return true;
  }
  // libunwind knows operations that GeneralStep does not. It gets one step, so its cost is bounded.
  return UsesOtherOperations(*site.rule) && StepByLibunwind(*site.rule) == LibunwindOutcome::kStepped;
}

LibunwindOutcome StackWalk::StepByLibunwind(const FrameRule& rule) {
  UpdateRegisters();
  Registers caller = registers_;
  const LibunwindOutcome outcome = code_.StepByLibunwind(LookupAddress(), state_.dump, caller);
  if (outcome != LibunwindOutcome::kStepped) return outcome;
  const FrameCursor next = FrameCursor::Of(architecture_, caller);
  if (!rule.signal_frame && !next.IsFurtherOutThan(cursor_)) return LibunwindOutcome::kFailed;
  registers_ = caller;
  cursor_ = next;
  ++libunwind_steps_;
  return outcome;
}

void StackWalk::UpdateRegisters() {
  for (const FrameRule* rule : skipped_rules_) {
    if (!GeneralStep(architecture_, *rule, state_.dump, registers_)) registers_.KeepOnly(0);
  }
  skipped_rules_.clear();
  cursor_.StoreIn(architecture_, registers_);
}

void StackWalk::FindLackingFramePointer() {
  if (state_.lacks_frame_pointer && cursor_.fp == 0)
    cursor_.fp = FindFramePointer(architecture_, code_, state_.dump, LookupAddress(), cursor_.sp);
}

bool StackWalk::StepWithoutRule(const Site& site) {
  if (state_.stepper != nullptr) {
    FrameCursor caller;
    stepper_outcome_ = state_.stepper->Step(state_.walked->back(), registers_, state_.dump, caller);
    if (stepper_outcome_ == FrameStepper::Outcome::kStepped) {
      const bool moves_out = caller.IsFurtherOutThan(cursor_);
      stepper_outcome_ = moves_out ? FrameStepper::Outcome::kNotMine : FrameStepper::Outcome::kStuck;
      if (moves_out) MoveByFrameLayout(caller, /*sp_is_exact=*/true);
      return moves_out;
    }
    if (stepper_outcome_ != FrameStepper::Outcome::kNotMine) return false;
  }
  if (interrupted_ && site.leaf_shape != LeafShape::kFramed && StepOutOfFramelessLeaf(site)) return true;
  if (site.starts_thread) return false;
  FindLackingFramePointer();
  FrameCursor caller = cursor_;
  if (!FramePointerStep(architecture_, state_.dump, caller) ||
      !FollowsCall(caller.pc & return_address_mask_)) {
    return false;
  }
  MoveByFrameLayout(caller, architecture_.link_register == kNoRegister);
  return true;
}

// With no rule, nothing says where the other registers were saved.
void StackWalk::MoveByFrameLayout(const FrameCursor& caller, bool sp_is_exact) {
  cursor_ = caller;
  interrupted_ = false;
  sp_is_exact_ = sp_is_exact;
  skipped_rules_.clear();
  registers_.KeepOnly(0);
}

// A leaf that has not set up a frame would hide its caller from the frame pointer.
bool StackWalk::StepOutOfFramelessLeaf(const Site& site) {
  Registers caller = registers_;
  if (!GeneralStep(architecture_, FramelessRule(architecture_, site.leaf_shape), state_.dump, caller))
    return false;
  const FrameCursor next = FrameCursor::Of(architecture_, caller);
  const uint64_t return_address = next.pc & return_address_mask_;
  if (!FollowsCall(return_address)) return false;
  if (site.leaf_shape == LeafShape::kMaybeFrameless) {
    // The word may be stale, unless it follows a call to this very function.
    const std::optional<int64_t> target = code_.CallBefore(return_address).value_or(CallShape()).target;
    if (!target || return_address + *target != code_.FunctionStart(cursor_.pc)) return false;
  }
  registers_ = caller;
  cursor_ = next;
  interrupted_ = false;
  return true;
}

bool StackWalk::FollowsCall(uint64_t return_address) {
  const Site* const site = code_.SiteAt(return_address - 1);
  if (site == nullptr) return false;
  // Roots and signal trampolines are returned to without a call.
  if (site->starts_thread || site->compact.kind == RuleKind::kRoot ||
      (site->rule && site->rule->signal_frame))
    return true;
  // Where the code cannot be read, nothing speaks against a call.
  return code_.CallBefore(return_address).value_or(CallShape{.is_call = true}).is_call;
}

// The kernel followed the frame pointers through memory that the dump lacks. Its chain is this stack from the
// point where it passed through the last frame's own record, and for as long as each frame keeps one.
bool StackWalk::ContinueOnKernelChain(const Site& last) {
  const auto keeps_record = [this](const Site& site) {
    return site.keeps_frame_pointer || site.rule == nullptr || site.compact.KeepsFrameRecord(architecture_);
  };
  const StackDump& dump = state_.dump;
  const bool record_in_dump = dump.Word(cursor_.fp + dump.word_size).has_value();
  if (architecture_.arch == Arch::kArm || !keeps_record(last) || record_in_dump) return false;

  size_t next = 1;
  std::optional<uint64_t> record = state_.registers.Get(architecture_.frame_pointer);
  for (; record && *record != cursor_.fp && next < state_.kernel_chain.size(); ++next)
    record = dump.Word(*record);
  if (record != cursor_.fp) return false;

  for (bool called_main = false; next < state_.kernel_chain.size(); ++next) {
    const uint64_t return_address = state_.kernel_chain[next];
    if (!FollowsCall(return_address)) return false;
    const Site site = *code_.SiteAt(return_address - 1);
    // In a stripped C library, what calls main has no name to be known by.
    const bool ends =
        site.starts_thread || site.compact.kind == RuleKind::kRoot || (called_main && !keeps_record(site));
    called_main = site.is_main;
    if (!ends && !keeps_record(site)) return false;
    Add(site, {.pc = return_address}, /*interrupted=*/false);
    if (ends) return true;
  }
  return false;
}

CutReason NameChain(WalkedCode& code, std::span<const uint64_t> chain, std::vector<FrameId>& frames,
                    std::vector<WalkedFrame>* walked) {
  bool reached_start = false;
  // Without its binary, there is no telling whether a thread starts in the outermost frame.
  bool can_tell = true;
  for (size_t depth = 0; depth < chain.size(); ++depth) {
    const Site* const site = code.SiteAt(chain[depth] - (depth == 0 ? 0 : 1));
    if (site == nullptr) break;
    frames.push_back(site->frame);
    if (walked != nullptr)
      walked->push_back({{.pc = chain[depth]}, depth == 0, site->is_generated, site->rule == nullptr});
    reached_start = reached_start || site->starts_thread || site->is_main;
    if (depth == 0) {
      const KnownSites sites = code.known_sites();
      for (const uint64_t caller : chain) sites.Prefetch(caller - 1);
    }
    can_tell = !site->lacks_binary;
  }
  return reached_start || (!can_tell && chain.size() < kKernelChainLimit) ? CutReason::kNotCut
                                                                          : CutReason::kChainEnded;
}

}  // namespace ptop
