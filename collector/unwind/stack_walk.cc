#include "collector/unwind/stack_walk.h"

#include <algorithm>
#include <array>

#include "arch/dwarf_expression.h"
#include "collector/unwind/frame_pointer_search.h"

namespace ptop {
namespace {

using RuleKind = CompactRule::Kind;

// Only crafted stack switches, which may loop, and a megabyte of very small frames get here.
constexpr size_t kMaxWalkedFrames = 32768;
constexpr FrameId kUnknownSite{0};  // Every Names has [unknown] first.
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
[[gnu::noinline, gnu::flatten]] size_t CrossSome(KnownSites sites, const StackDump& part, uint64_t mask,
                                                 FrameCursor& result, CrossedFrames& crossed) {
  const StackDump dump = kNative ? StackDump{part.start, part.bytes, sizeof(void*)} : part;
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

// Each step waits for a cache miss on its site, and only then knows the next address. So this prefetches the
// sites of all stack words that could be return addresses. It does so only near the leaf, as outer frames are
// the same in every sample and stay cached.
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
  const size_t first_frame = frames_.size();
  const CutReason cut = Walk();
  const bool may_be_misled = (cut == CutReason::kNotCode || cut == CutReason::kRuleFailed) &&
                             stepped_by_unwind_data_ &&
                             (architecture_.arch == Arch::kX86_64 || architecture_.arch == Arch::kAarch64);
  if (!may_be_misled) return cut;
  Restart(first_frame);
  is_wary_ = true;
  return Walk();
}

void StackWalk::Restart(size_t first_frame) {
  if (state_.walked != nullptr) state_.walked->resize(state_.walked->size() - (frames_.size() - first_frame));
  if (state_.stepper != nullptr) state_.stepper->Rewind();
  frames_.resize(first_frame);
  skipped_rules_.clear();
  registers_ = state_.registers;
  cursor_ = FrameCursor::Of(architecture_, registers_);
  interrupted_ = sp_is_exact_ = true;
  stepped_by_unwind_data_ = false;
  stack_switch_.reset();
}

CutReason StackWalk::Walk() {
  while (frames_.size() < kMaxWalkedFrames) {
    const Site* const found = code_.SiteAt(LookupAddress());
    if (found == nullptr) return CutReason::kNotCode;
    const Site site = *found;
    // Nothing after this step would notice that it was wrong.
    if (site.rule == nullptr && stepped_by_unwind_data_ && !interrupted_ && !site.keeps_frame_pointer &&
        architecture_.arch != Arch::kArm && !FollowsCall(cursor_.pc))
      return CutReason::kRuleFailed;
    Add(site, cursor_, interrupted_);
    if (site.compact.kind == RuleKind::kRoot) {
      if (site.is_entry_point) entry_sp_ = cursor_.sp;
      return CutReason::kNotCut;
    }
    if (const Outcome outcome = Step(site); outcome != Outcome::kStepped) {
      const bool whole = outcome == Outcome::kRoot || (site.rule == nullptr && site.starts_thread) ||
                         (outcome != Outcome::kRefuted && ContinueOnKernelChain(site));
      return whole ? CutReason::kNotCut : WhyStuckAt(site, outcome);
    }
    cursor_.pc &= return_address_mask_;
    // Start-up code with no better way marks the root with a null return address.
    if (cursor_.pc == 0) return site.starts_thread ? CutReason::kNotCut : CutReason::kNotCode;
    if (!interrupted_ && sp_is_exact_ && !is_wary_ && unwinder_ == UnwinderChoice::kRuleCache)
      CrossOrdinaryFrames();
  }
  return CutReason::kMaxStack;
}

CutReason StackWalk::WhyStuckAt(const Site& site, Outcome outcome) const {
  if (outcome == Outcome::kDumpEnded) return stack_switch_ ? CutReason::kOtherStack : CutReason::kDumpEnded;
  if (stepper_outcome_ == FrameStepper::Outcome::kStuck) return CutReason::kRuleFailed;
  return site.rule == nullptr ? CutReason::kNoUnwindData : CutReason::kRuleFailed;
}

// Whether a step that failed would have read its return address from a part of the stack that was not copied.
bool StackWalk::IsPastDump(const FrameRule& rule) const {
  constexpr uint64_t kLargestSignalFrame = 1024, kLargestFrame = 256 << 20;
  const auto is_missing = [this](uint64_t address) {
    return address - cursor_.sp < kLargestFrame && !state_.dump.Word(address);
  };
  const CompactRule compact = CompactRule::Of(architecture_, rule);
  if (compact.takes_compact_step()) return is_missing(compact.ReturnSlot(cursor_));
  if (rule.signal_frame) return is_missing(cursor_.sp + kLargestSignalFrame);
  // A general step has brought the registers up to date. An expression fails where it reads a missing word.
  const std::optional<uint64_t> cfa =
      rule.cfa_expression.empty()
          ? registers_.Get(rule.cfa_register)
          : EvaluateExpression(rule.cfa_expression, registers_, state_.dump, std::nullopt);
  if (cfa)
    return is_missing(*cfa + (rule.cfa_expression.empty() ? rule.cfa_offset : 0) - architecture_.word_size);
  const std::optional<uint64_t> read = EvaluateExpression(
      std::span(rule.cfa_expression).first(std::min<size_t>(rule.cfa_expression.size(), 1)), registers_,
      state_.dump, std::nullopt);
  return read && is_missing(*read);
}

// The fast path: steps through frames that are in the current mapping and have a cached compact rule. Run
// handles all others.
void StackWalk::CrossOrdinaryFrames() {
  const bool native = state_.dump.word_size == sizeof(void*) && !state_.dump.foreign_byte_order;
  const auto cross = state_.walked != nullptr ? CrossSome<false, true>
                     : native                 ? CrossSome<true>
                                              : CrossSome<false>;
  CrossedFrames crossed;
  crossed.walked = state_.walked;
  size_t count = 0;
  do {
    count =
        cross(code_.known_sites(), state_.dump.PartWith(cursor_.sp), return_address_mask_, cursor_, crossed);
    frames_.insert(frames_.end(), crossed.frames.begin(), crossed.frames.begin() + count);
    skipped_rules_.insert(skipped_rules_.end(), crossed.rules.begin(), crossed.rules.begin() + count);
    stepped_by_unwind_data_ |= count != 0;
  } while (count == crossed.frames.size());
}

StackWalk::Outcome StackWalk::Step(const Site& site) {
  stepped_by_unwind_data_ = site.rule != nullptr;
  if (site.rule == nullptr) return StepWithoutRule(site);
  if (state_.lacks_frame_pointer && StepPastLostCaller(*site.rule)) return Outcome::kStepped;
  if (is_wary_ && !site.rule->signal_frame && !site.starts_thread) return StepWarily(site);
  if (StepByUnwindData(site)) return Outcome::kStepped;
  return IsPastDump(*site.rule) ? Outcome::kDumpEnded : Outcome::kUnknown;
}

// Gets the cursor ready for a step by this rule.
bool StackWalk::MakeSpExact(const CompactRule& rule) {
  if (rule.kind == RuleKind::kFromFp) FindLackingFramePointer();
  if (!sp_is_exact_ && rule.kind != RuleKind::kFromFp) {
    const std::optional<uint64_t> sp = StackPointerBelowRecord(rule, cursor_.fp);
    if (!sp) return false;
    cursor_.sp = *sp;
  }
  return true;
}

bool StackWalk::StepByUnwindData(const Site& site) {
  if (!MakeSpExact(site.compact)) return false;
  const uint64_t sp = cursor_.sp;
  const LibunwindOutcome outcome =
      unwinder_ == UnwinderChoice::kLibunwind ? StepByLibunwind(*site.rule) : LibunwindOutcome::kUnusable;
  if (outcome == LibunwindOutcome::kUnusable ? !StepByRule(site) : outcome != LibunwindOutcome::kStepped)
    return false;
  sp_is_exact_ = true;
  interrupted_ = site.rule->signal_frame;
  if (interrupted_) NoteSignalFrame(sp);
  return true;
}

bool StackWalk::StepByRule(const Site& site) {
  if (site.compact.takes_compact_step()) {
    if (!CompactStep(site.compact, state_.dump.PartWith(site.compact.ReturnSlot(cursor_)), cursor_))
      return false;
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

bool StackWalk::StepPastLostCaller(const FrameRule& rule) {
  if (!interrupted_ || registers_.Get(architecture_.link_register)) return false;
  const std::optional<FrameCursor> beyond =
      FrameBeyondLostCaller(architecture_, code_, state_.dump, rule, cursor_.sp);
  if (!beyond) return false;
  Add({.rule = &rule, .frame = kUnknownSite}, {.sp = cursor_.sp + rule.cfa_offset}, /*interrupted=*/false);
  MoveByFrameLayout(*beyond, /*sp_is_exact=*/false);
  return true;
}

StackWalk::Outcome StackWalk::StepWithoutRule(const Site& site) {
  if (state_.stepper != nullptr) {
    FrameCursor caller;
    stepper_outcome_ =
        state_.stepper->Step(state_.walked->back(), registers_, state_.dump.PartWith(cursor_.sp), caller);
    if (stepper_outcome_ == FrameStepper::Outcome::kStepped) {
      const bool moves_out = caller.IsFurtherOutThan(cursor_);
      stepper_outcome_ = moves_out ? FrameStepper::Outcome::kNotMine : FrameStepper::Outcome::kStuck;
      if (!moves_out) return Outcome::kRefuted;
      MoveByFrameLayout(caller, /*sp_is_exact=*/true);
      return Outcome::kStepped;
    }
    if (stepper_outcome_ == FrameStepper::Outcome::kDumpEnded) return Outcome::kDumpEnded;
    if (stepper_outcome_ == FrameStepper::Outcome::kStuck) return Outcome::kRefuted;
  }
  if (site.go_switch != GoSwitch::kNone) {
    if (const Outcome outcome = StepAcrossGoSwitch(site); outcome != Outcome::kUnknown) return outcome;
  } else if (!site.keeps_frame_pointer && !site.starts_thread &&
             (state_.stepper == nullptr || !state_.stepper->KeepsFramePointer(LookupAddress()))) {
    if (const Outcome outcome = StepByDerivedRule(); outcome != Outcome::kUnknown) return outcome;
  }
  if (interrupted_ && site.leaf_shape != LeafShape::kFramed && StepOutOfFramelessLeaf(site))
    return Outcome::kStepped;
  if (site.starts_thread) return Outcome::kRoot;
  FindLackingFramePointer();
  FrameCursor caller = cursor_;
  if (!FramePointerStep(architecture_, state_.dump, caller) ||
      !FollowsCall(caller.pc & return_address_mask_)) {
    const bool is_past_dump =
        cursor_.fp >= cursor_.sp && !state_.dump.Word(cursor_.fp + architecture_.word_size);
    return site.keeps_frame_pointer && is_past_dump ? Outcome::kDumpEnded : Outcome::kUnknown;
  }
  MoveByFrameLayout(caller, architecture_.link_register == kNoRegister);
  return Outcome::kStepped;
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

bool StackWalk::KeepsFrameRecord(const Site& site, uint64_t pc, bool interrupted) {
  if (site.keeps_frame_pointer) return true;
  if (site.rule != nullptr) return site.compact.KeepsFrameRecord(architecture_);
  const std::optional<DerivedRule> derived = code_.DerivedRuleAt(pc, interrupted);
  if (!derived || derived->rule == nullptr) return true;
  // A derived rule follows the stack pointer wherever the epilogue does, so only the layout can tell.
  const CompactRule& rule = derived->compact;
  return rule.fp_offset != 0 && rule.return_offset == rule.fp_offset + architecture_.word_size;
}

// When the dump ends, the kernel's frame-pointer chain may go further, as it read the real stack. The chain
// is joined where it passes through the last unwound frame, and followed up to the first function that was
// built without frame pointers, beyond which it would skip callers.
bool StackWalk::ContinueOnKernelChain(const Site& last) {
  const StackDump& dump = state_.dump;
  const bool record_in_dump = dump.Word(cursor_.fp + dump.word_size).has_value();
  if (architecture_.arch == Arch::kArm || stepper_outcome_ != FrameStepper::Outcome::kNotMine ||
      record_in_dump || !KeepsFrameRecord(last, cursor_.pc, interrupted_))
    return false;

  size_t next = 1;
  std::optional<uint64_t> record = state_.registers.Get(architecture_.frame_pointer);
  for (; record && *record != cursor_.fp && next < state_.kernel_chain.size(); ++next)
    record = dump.Word(*record);
  if (record != cursor_.fp) return false;

  for (bool called_main = false; next < state_.kernel_chain.size(); ++next) {
    const uint64_t return_address = state_.kernel_chain[next];
    if (!FollowsCall(return_address)) return false;
    const Site site = *code_.SiteAt(return_address - 1);
    const bool is_root = site.starts_thread || site.compact.kind == RuleKind::kRoot;
    const bool keeps_record = !is_root && KeepsFrameRecord(site, return_address, /*interrupted=*/false);
    // In a stripped C library, what calls main has no name to be known by.
    const bool ends = is_root || (called_main && !keeps_record);
    called_main = site.is_main;
    if (!ends && !keeps_record) return false;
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
