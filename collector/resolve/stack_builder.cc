#include "collector/resolve/stack_builder.h"

#include <algorithm>
#include <utility>

#include "collector/runtimes/copy/list_reader.h"
#include "collector/unwind/stack_walk.h"

namespace ptop {
namespace {

constexpr uint64_t kSmallestPage = 4096;
constexpr uint64_t kKeptAboveEntry = 64;
// Each frame of a new stack takes memory in the store, and runaway recursion makes a new one at every sample.
constexpr size_t kDefaultMaxStack = 4096;

// The addresses between a context marker and the next.
std::span<const uint64_t> ChainPart(std::span<const uint64_t> chain, uint64_t marker) {
  const auto first = std::find(chain.begin(), chain.end(), marker);
  if (first == chain.end()) return {};
  return {first + 1,
          std::find_if(first + 1, chain.end(), [](uint64_t entry) { return entry >= PERF_CONTEXT_MAX; })};
}

}  // namespace

Level LevelOf(uint16_t cpu_mode) {
  switch (cpu_mode) {
    case PERF_RECORD_MISC_USER:
      return Level::kUser;
    case PERF_RECORD_MISC_KERNEL:
      return Level::kKernel;
    case PERF_RECORD_MISC_HYPERVISOR:
      return Level::kHypervisor;
    case PERF_RECORD_MISC_GUEST_USER:
      return Level::kGuestUser;
    case PERF_RECORD_MISC_GUEST_KERNEL:
      return Level::kGuestKernel;
    default:
      return Level::kUnknown;
  }
}

StackBuilder::StackBuilder(const ModuleEnvironment& environment, const ResolveOptions& options,
                           const RecordOrigin& origin, KernelModule& kernel, Runtimes& runtimes)
    : environment_(environment), options_(options), origin_(origin), kernel_(kernel), runtimes_(runtimes) {
  for (int level = 0; level <= static_cast<int>(Level::kUnknown); ++level) {
    unknown_.emplace_back(environment, static_cast<Level>(level));
  }
}

StackBuilder::Stack StackBuilder::Build(const SampleRecord& sample, Process& process, CodeMap& code) {
  frames_.clear();
  Stack stack{.instruction = AddLeaf(sample, process, code)};
  runtime_ = runtimes_.Of(process, sample.time);
  if (runtime_ != nullptr) {
    runtime_->BeginSample(sample, sample.wait != nullptr ? sample.wait->state == ThreadState::kRunning
                                                         : environment_.store.events()[sample.event].unit !=
                                                               Unit::kElapsedNanoseconds);
    walked_.clear();
    dump_ = {};
    registers_.KeepOnly(0);
  }
  const Level level = LevelOf(sample.cpu_mode);
  // The call in which a thread waits, or wakes another, lies some way from the leaf.
  const bool waits = sample.wait != nullptr && sample.wait->state != ThreadState::kRunning;
  const bool wants_callers =
      waits || (options_.needs.stacks && environment_.store.events()[sample.event].has_stacks);
  if (wants_callers && (level == Level::kUser || level == Level::kKernel)) {
    const std::span<const uint64_t> chain = ChainPart(sample.callchain, PERF_CONTEXT_USER);
    stack.cut = level == Level::kUser || AddKernelStack(sample, code) ? AddUserStack(sample, chain, code)
                                                                      : CutReason::kSkid;
    if (level == Level::kUser && HasSkid(sample, chain) && !UndoSkid(sample, code))
      stack.cut = CutReason::kSkid;
    if (stack.cut != CutReason::kNotCut && sample.trimmed) stack.cut = CutReason::kOverload;
    if (runtime_ != nullptr && (!walked_.empty() || WalkLeafAlone(sample, code))) {
      AddRuntimeFrames(sample, process, stack);
    } else if (level == Level::kUser) {
      JoinLeafToUserStack();
    }
    const size_t most_frames = options_.max_stack != 0 ? options_.max_stack : kDefaultMaxStack;
    if (frames_.size() > most_frames) {
      frames_.resize(most_frames);
      stack.cut = CutReason::kMaxStack;
    }
    if (stack.cut != CutReason::kNotCut) frames_.push_back(kTruncatedFrame);
  } else if (runtime_ != nullptr && WalkLeafAlone(sample, code)) {
    const FrameId native_leaf = frames_.front();
    AddRuntimeFrames(sample, process, stack);
    stack.unverified &= frames_.front() != native_leaf;
    frames_.resize(1);
    stack.cut = CutReason::kNotCut;
  }
  if (nameless_leaf_in_ != nullptr) ++std::exchange(nameless_leaf_in_, nullptr)->advice_counts().nameless;
  if (ruleless_root_in_ != nullptr) ++std::exchange(ruleless_root_in_, nullptr)->advice_counts().without_rule;
  stack.frames = {frames_};
  return stack;
}

bool StackBuilder::WalkLeafAlone(const SampleRecord& sample, CodeMap& code) {
  const Site* const leaf = LevelOf(sample.cpu_mode) == Level::kUser ? code.SiteAt(sample.ip.value) : nullptr;
  if (leaf == nullptr) return false;
  frames_.resize(1);
  frames_.push_back(leaf->frame);
  walked_.push_back(
      {{.pc = sample.ip.value}, /*interrupted=*/true, leaf->is_generated, leaf->rule == nullptr});
  return true;
}

void StackBuilder::AddRuntimeFrames(const SampleRecord& sample, const Process& process, Stack& stack) {
  const std::optional<CopiedLists> copied = ParseCopiedLists(sample.copied);
  const std::span<const FrameId> native = std::span(frames_).last(walked_.size());
  const bool is_whole = stack.cut == CutReason::kNotCut && options_.needs.stacks &&
                        environment_.store.events()[sample.event].has_stacks;
  const MergedStack::Result merged = runtimes_.stack().Merge(
      *runtime_->runtime(), runtime_->origin(),
      {native, walked_, dump_, is_whole, copied ? &*copied : nullptr, &process.maps(), &registers_});
  const bool leaf_is_user = LevelOf(sample.cpu_mode) == Level::kUser;
  // A line stands for the instruction in a language's function.
  if (leaf_is_user && merged.frames.front() != frames_.front()) {
    stack.instruction = {merged.leaf_line};
    nameless_leaf_in_ = nullptr;
  }
  frames_.resize(leaf_is_user ? 0 : frames_.size() - native.size());
  frames_.insert(frames_.end(), merged.frames.begin(), merged.frames.end());
  stack.unverified = merged.has_unknown;
  if (merged.is_whole && stack.cut != CutReason::kSkid) {
    stack.cut = CutReason::kNotCut;
    ruleless_root_in_ = nullptr;
  }
  if (merged.is_cut) stack.cut = CutReason::kMaxStack;
}

ElfAddress StackBuilder::AddLeaf(const SampleRecord& sample, Process& process, CodeMap& code) {
  const Level level = LevelOf(sample.cpu_mode);
  const uint64_t ip = sample.ip.value;
  if (ip == 0 && !sample.root_label.empty()) {
    AddLabel(sample.root_label);
    return {};
  }
  if (level != Level::kKernel && (level != Level::kUser || !code.Enter(ip, /*code_only=*/false))) {
    frames_.push_back(UnknownFrame(level, ip));
    return {};
  }
  if (level == Level::kUser && !options_.needs.functions) {
    frames_.push_back(code.module().WholeFrame());
    return {};
  }
  CodeModule& module = level == Level::kKernel ? kernel_ : code.module();
  const uint64_t position = level == Level::kKernel ? ip : code.PositionOf(ip);
  const Site& site = module.SiteAt(position);
  frames_.push_back(site.frame);
  ++module.advice_counts().leaves;
  const bool runtime_names_it =
      site.is_generated && process.runtime && process.runtime->state() == ProcessRuntime::State::kRunning;
  if (site.nameless && options_.needs.functions && !runtime_names_it) nameless_leaf_in_ = &module;
  if (site.tells_of_runtime &&
      (!process.runtime || process.runtime->state() == ProcessRuntime::State::kAbsent)) {
    const Names& names = environment_.store.names();
    runtimes_.Consider(process, *process.maps().Find(sample.ip), names[names.FunctionOf(site.frame).symbol]);
  }
  return module.InstructionAt(position);
}

void StackBuilder::AddLabel(std::string_view label) {
  Names& names = environment_.store.names();
  frames_.push_back(names.Intern(Frame{.function = names.Intern(Function{.symbol = names.Intern(label)})}));
}

bool StackBuilder::AddKernelStack(const SampleRecord& sample, CodeMap& code) {
  const std::span<const uint64_t> chain = ChainPart(sample.callchain, PERF_CONTEXT_KERNEL);
  for (size_t depth = 0; depth < chain.size(); ++depth)
    frames_.push_back(kernel_.SiteAt(chain[depth] - (depth == 0 ? 0 : 1)).frame);
  const bool known = !HasSkid(sample, chain) || UndoSkid(sample, code);
  if (frames_.size() > 1 && frames_[1] == frames_[0]) frames_.erase(frames_.begin() + 1);
  return known;
}

// Replaces the frames after the leaf by the leaf's true callers, as the stack was taken some calls or returns
// later. If those are not known, it removes the frames and returns false.
bool StackBuilder::UndoSkid(const SampleRecord& sample, CodeMap& code) {
  const FrameId leaf = frames_.front();
  const std::optional<SkidCallers::Place> found =
      skid_callers_.Find(leaf, std::span(frames_).subspan(1), environment_.store.names());
  const SkidCallers::Place place = found.value_or(SkidCallers::Place{.depth = frames_.size() - 1});
  frames_.erase(frames_.begin() + 1, frames_.begin() + 1 + place.depth + place.is_leaf);
  frames_.insert(frames_.begin(), leaf);
  if (runtime_ != nullptr && !walked_.empty()) {
    walked_.erase(walked_.begin(), walked_.begin() + place.depth);
    const Site* const site = code.SiteAt(sample.ip.value);
    const WalkedFrame returned{{.pc = sample.ip.value},
                               /*interrupted=*/true,
                               site != nullptr && site->is_generated,
                               site == nullptr || site->rule == nullptr};
    if (!place.is_leaf) walked_.insert(walked_.begin(), returned);
  }
  return found.has_value();
}

CutReason StackBuilder::AddUserStack(const SampleRecord& sample, std::span<const uint64_t> chain,
                                     CodeMap& code) {
  if (!sample.root_label.empty()) {
    AddLabel(sample.root_label);
    return CutReason::kNotCut;
  }
  const SampledRegisters& sampled = sample.user_registers;
  const Architecture& kernel = ArchitectureOf(origin_.arch);
  const Architecture& architecture =
      sampled.abi == PERF_SAMPLE_REGS_ABI_32 ? ArchitectureOf(kernel.compat) : kernel;
  // A recorder that unwinds by itself writes registers and a callchain, but no stack dump. Live, an empty
  // dump only means that the page at the stack pointer was never touched.
  if (!sampled.values.empty() && (origin_.live || chain.empty() || !sample.user_stack.empty())) {
    UserState state{.architecture = architecture,
                    .registers = Registers::FromPerf(architecture, sampled.mask, sampled.values),
                    .kernel_chain = chain,
                    .lacks_frame_pointer = sample.blocked_turn != 0};
    // An arm64 kernel reports a 32-bit task's pc in its own slot, and the one that stands for R15 may be
    // stale.
    if (kernel.arch == Arch::kAarch64 && architecture.arch == Arch::kArm) {
      const std::optional<uint64_t> pc =
          Registers::FromPerf(kernel, sampled.mask, sampled.values).Get(kernel.program_counter);
      if (pc) state.registers.Set(architecture.program_counter, pc);
    }
    state.dump = {.start = state.registers.Get(architecture.stack_pointer).value_or(0),
                  .bytes = sample.user_stack,
                  .word_size = architecture.word_size,
                  .foreign_byte_order = origin_.foreign_byte_order};
    if (sample.more_stack) runtimes_.stack_planner().Join(*sample.more_stack, state.dump);
    if (LevelOf(sample.cpu_mode) == Level::kUser && HasSkid(sample, chain))
      register_moment_.Align(code, state);
    if (runtime_ != nullptr) {
      state.stepper = runtime_->runtime();
      state.walked = &walked_;
      dump_ = state.dump;
      registers_ = state.registers;
    }
    StackWalk walk(code, state, options_.unwinder, frames_, skipped_rules_);
    const CutReason cut = walk.Run();
    libunwind_steps_ += walk.libunwind_steps();
    if (cut == CutReason::kNoUnwindData && code.SiteAt(walk.LookupAddress()))
      ruleless_root_in_ = &code.module();
    const uint64_t end = state.dump.start + state.dump.bytes.size();
    // Only a dump that ran into the end of the stack ends at the same place next time.
    if (origin_.stack_tops != nullptr && walk.entry_sp() && end % kSmallestPage == 0 &&
        end > *walk.entry_sp() + kKeptAboveEntry) {
      origin_.stack_tops->Note(sample.pid, end, end - *walk.entry_sp() - kKeptAboveEntry);
    }
    if (!StackPlanner::Concerns(sample, cut)) return cut;
    return runtimes_.stack_planner().Learn(sample,
                                           {state.dump.start, walk.outermost_sp(), walk.stack_switch(), cut});
  }
  if (sample.branches_are_callers && !sample.branches.empty()) {
    branch_callers_.assign(1, chain.empty() ? sample.branches.front().to : chain.front());
    for (const perf_branch_entry& call : sample.branches) branch_callers_.push_back(call.from + 1);
    chain = branch_callers_;
  }
  // A kernel thread has no user stack.
  if (chain.empty())
    return !sample.trimmed && LevelOf(sample.cpu_mode) == Level::kKernel ? CutReason::kNotCut
                                                                         : CutReason::kChainEnded;
  return NameChain(code, chain, frames_, runtime_ != nullptr ? &walked_ : nullptr);
}

// The user stack starts with the frame that was interrupted. That is the leaf again, unless in a recording a
// precise event's interrupt came a call or a return late.
void StackBuilder::JoinLeafToUserStack() {
  const Names& names = environment_.store.names();
  const auto is_leaf = [&](size_t depth) {
    return depth < frames_.size() &&
           (frames_[depth] == frames_[0] || names[frames_[depth]].function == names[frames_[0]].function);
  };
  const size_t repeated = is_leaf(1) ? 1 : (is_leaf(2) ? 2 : 0);
  frames_.erase(frames_.begin() + 1, frames_.begin() + 1 + repeated);
}

FrameId StackBuilder::CodeFrameAt(RuntimeAddress address, CodeMap& code) {
  if (code.Enter(address.value, /*code_only=*/false))
    return code.module().SiteAt(code.PositionOf(address.value)).frame;
  return kernel_.Holds(address) ? kernel_.SiteAt(address.value).frame
                                : UnknownFrame(Level::kUnknown, address.value);
}

FrameId StackBuilder::DataFrameAt(RuntimeAddress address, CodeMap& code) {
  if (code.Enter(address.value, /*code_only=*/false) && code.file() != nullptr) {
    return code.file()->DataFrameAt(code.PositionOf(address.value), address);
  }
  return CodeFrameAt(address, code);
}

void StackBuilder::ForgetNames() {
  for (UnknownCode& unknown : unknown_) unknown.ForgetNames();
  skid_callers_.ForgetNames();
  runtimes_.stack().ForgetNames();
}

}  // namespace ptop
