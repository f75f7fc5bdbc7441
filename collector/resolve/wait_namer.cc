#include "collector/resolve/wait_namer.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <initializer_list>

#include "arch/architecture.h"
#include "base/demangle.h"
#include "base/hash.h"
#include "collector/modules/file_module.h"
#include "hists/names/identity.h"
#include "hists/query/blocking_call.h"

namespace ptop {
namespace {

constexpr std::string_view kWokenByExit = "[exit]";

std::string_view SymbolOfFrame(const Names& names, FrameId frame) {
  return names[names.FunctionOf(frame).symbol];
}

bool AnyFrameStartsWith(const Names& names, std::span<const FrameId> frames,
                        std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(frames, [&](FrameId frame) {
    const std::string_view symbol = SymbolOfFrame(names, frame);
    return std::ranges::any_of(starts,
                               [symbol](std::string_view start) { return symbol.starts_with(start); });
  });
}

// Every wait and every wake-up has these at its leaf, so they tell nothing.
std::span<const FrameId> WithoutScheduler(const Names& names, std::span<const FrameId> frames) {
  while (frames.size() > 1 && names.FunctionOf(frames[0]).level == Level::kKernel &&
         AnyFrameStartsWith(names, frames.first(1),
                            {"schedule", "__schedule", "preempt_schedule", "__switch_to", "perf_", "__perf_",
                             "__traceiter_", "try_to_wake_up"})) {
    frames = frames.subspan(1);
  }
  return frames;
}

// A thread's registers stay as they were at its system call.
RuntimeAddress FutexIn(const SampleRecord& record, Arch arch, const Names& names,
                       std::span<const FrameId> frames) {
  frames = frames.first(FirstUserFrame(names, frames));
  const SampledRegisters& sampled = record.user_registers;
  if (sampled.values.empty() ||
      !AnyFrameStartsWith(names, frames, {"futex_wait", "futex_lock_pi", "do_futex"}) ||
      AnyFrameStartsWith(names, frames, {"futex_wait_multiple"}))
    return {};
  const Architecture& kernel = ArchitectureOf(arch);
  const bool is_32_bit = sampled.abi == PERF_SAMPLE_REGS_ABI_32;
  const bool is_x86 = kernel.PerfRegisterNamed("di").has_value();
  const int first_argument = is_x86 ? *kernel.PerfRegisterNamed(is_32_bit ? "bx" : "di") : 0;
  const uint64_t bit = uint64_t{1} << first_argument;
  const size_t place = std::popcount(sampled.mask & (bit - 1));
  return {(sampled.mask & bit) != 0 && place < sampled.values.size() ? sampled.values[place] : 0};
}

uint64_t HashOfFrames(uint64_t seed, std::span<const FrameId> frames) {
  for (const FrameId frame : frames) seed = Mix(seed, frame);
  return seed;
}

std::string FoldedWaker(std::string_view thread, const Names& names, std::span<const FrameId> frames) {
  std::string text;
  const auto add = [&text](std::string name) {
    std::ranges::replace(name, ';', ':');
    text += (text.empty() ? "" : ";") + name;
  };
  add(std::string(thread));
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
    add(FunctionName(names, names[*frame].function));
  return text;
}

}  // namespace

// A variable lies after its binary's code, at the distance that it was linked with.
std::string WaitNamer::LockName(Process& process, RuntimeAddress address) {
  const auto [code, is_new] = code_.try_emplace(process.pid);
  if (is_new) {
    code->second = process.maps().mappings();
    std::erase_if(code->second,
                  [](const Mapping& each) { return !each.file->executable || each.file->generated; });
  }
  const auto after = std::ranges::upper_bound(code->second, address.value, {},
                                              [](const Mapping& each) { return each.start.value; });
  if (after != code->second.begin()) {
    const Mapping& mapping = *std::prev(after);
    FileModule* const file = catalog_.ModuleOf(process, mapping);
    if (Binary* const binary = file != nullptr ? file->binary() : nullptr) {
      const uint64_t middle = (mapping.end - mapping.start) / 2;
      const ElfAddress linked =
          file->InstructionAt(mapping.offset.value + middle) + (address - mapping.start - middle);
      if (const std::optional<FunctionRange> variable = binary->DataAt(linked)) {
        const std::string name = DisplayName(variable->symbol, NameStyle::kPlain);
        return linked == variable->start ? name : fmt::format("{}+{:#x}", name, linked - variable->start);
      }
    }
  }
  return fmt::format("{:#x}", address.value);
}

void WaitNamer::Hold(const SampleRecord& record, Process& process, const Sample& sample, HeldStack& held) {
  Names& names = store_.names();
  Context context = sample.context;
  std::span<const FrameId> frames = sample.stack;
  if (record.wait->state == ThreadState::kRunning) {
    held.instruction = sample.instruction;
  } else {
    RuntimeAddress lock = record.wait->lock;
    if (lock.value == 0) lock = FutexIn(record, arch_, names, frames);
    if (lock.value != 0) context.wait.lock = names.Intern(LockName(process, lock));
    frames = WithoutScheduler(names, frames);
    held.is_poor = held.flaws.unverified || (held.flaws.trimmed && context.cut != CutReason::kNotCut);
    // It is on no CPU, and in no code.
    context.cpu = -1;
    context.level = Level::kUser;
  }
  held.names = store_.shared_names();
  held.context = names.Intern(context);
  held.frames.assign(frames.begin(), frames.end());
}

void WaitNamer::MoveToPresentNames(HeldStack& held) {
  if (held.names.get() == &store_.names()) return;
  if (copied_from_ != held.names) {
    copier_.emplace(*held.names, store_.names());
    copied_from_ = held.names;
  }
  copier_->Copy(held.frames, frames_);
  held.frames = frames_;
  held.context = copier_->Copy(held.context);
  held.names = store_.shared_names();
}

// Each distinct length splits a stack in the store, and only the longest is ever shown.
bool WaitNamer::IsLongestYet(const Sample& sample, uint32_t micros) {
  const Wait& wait = sample.context.wait;
  uint32_t& longest = longest_[HashOfFrames(
      Mix(0, sample.context.tid, wait.lock, wait.waker_stack, wait.waker), sample.stack)];
  if (micros <= longest) return false;
  longest = micros;
  return true;
}

Sample WaitNamer::SampleOf(HeldStack& held, const SampledWait& wait, const HeldWaker* waker,
                           bool with_callers) {
  MoveToPresentNames(held);
  Names& names = store_.names();
  Sample sample{.context = names[held.context], .instruction = held.instruction};
  Wait& named = sample.context.wait;
  named.state = wait.state;
  named.count = wait.count;
  std::span<const FrameId> frames = held.frames;
  if (wait.state == ThreadState::kRunnable) {
    const Function cause{.module = names.Intern(Module{.name = "[scheduler]"}),
                         .symbol = names.Intern(wait.held_by_quota ? kHeldByQuota : kWaitingForCpu)};
    frames = frames.subspan(FirstUserFrame(names, frames));
    frames_.assign(1, names.Intern(Frame{.function = names.Intern(cause)}));
    frames_.insert(frames_.end(), frames.begin(), frames.end());
    frames = frames_;
    named.lock = {};
  } else if (wait.state == ThreadState::kBlocked) {
    const bool has_waker = waker != nullptr && !waker->name.empty();
    named.waker = names.Intern(has_waker ? waker->name : wait.waker);
    if (has_waker) named.waker_stack = names.Intern(waker->stack);
    if (!with_callers) frames = frames.subspan(BlockingFrame(names, frames));
  }
  if (!with_callers) sample.context.cut = CutReason::kNotCut;
  sample.stack = CallStack(with_callers ? frames : frames.first(1));
  if (const uint32_t micros = RoundedWaitMicros(wait.nanos); micros != 0 && IsLongestYet(sample, micros))
    named.micros = micros;
  return sample;
}

bool WaitNamer::NameKernelWaker(const SampleRecord& record, HeldWaker& waker) {
  const Names& names = store_.names();
  frames_.clear();
  for (const uint64_t address : record.callchain) {
    if (address == PERF_CONTEXT_USER) break;
    if (address < PERF_CONTEXT_MAX) frames_.push_back(kernel_.SiteAt(address - !frames_.empty()).frame);
  }
  const auto has = [&](std::initializer_list<std::string_view> starts) {
    return AnyFrameStartsWith(names, frames_, starts);
  };
  if (has({"hrtimer_wakeup", "__hrtimer_run_queues", "hrtimer_interrupt", "call_timer_fn",
           "process_timeout"})) {
    waker.name = kWokenByTimer;
  } else if (record.pid == 0 || has({"asm_sysvec_", "asm_common_interrupt", "asm_fred_entrypoint", "irq_exit",
                                     "el1h_64_irq", "el0t_64_irq", "gic_handle_irq", "kthread"})) {
    waker.name = kWokenByDevice;
    // What it interrupted has nothing to do with it.
    const auto entry = std::ranges::find_if(frames_, [&](FrameId frame) {
      return AnyFrameStartsWith(names, {&frame, 1}, {"asm_", "el1h_64_irq", "el0t_64_irq"});
    });
    frames_.erase(entry, frames_.end());
    waker.stack = FoldedWaker(kWokenByDevice, names, WithoutScheduler(names, frames_));
  } else if (has({"do_exit"})) {
    waker.name = kWokenByExit;
  }
  return !waker.name.empty();
}

void WaitNamer::NameWaker(std::string_view thread, std::span<const FrameId> frames, HeldWaker& waker) {
  const Names& names = store_.names();
  const auto [known, is_new] = wakers_.try_emplace(HashOfFrames(HashText(thread), frames));
  if (is_new) {
    frames = WithoutScheduler(names, frames);
    const size_t place = FirstProgramFrame(names, frames);
    const bool has_function = place < frames.size() && names.FunctionOf(frames[place]).module != ModuleId{} &&
                              frames[place] > kPrunedFrame;
    known->second = {has_function ? FunctionName(names, names[frames[place]].function)
                                  : fmt::format("[unknown in {}]", thread),
                     FoldedWaker(thread, names, frames)};
  }
  waker = known->second;
}

void WaitNamer::Forget() {
  copier_.reset();
  copied_from_.reset();
  code_.clear();
  wakers_.clear();
  longest_.clear();
}

}  // namespace ptop
