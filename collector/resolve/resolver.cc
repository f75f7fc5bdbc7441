#include "collector/resolve/resolver.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <mutex>
#include <utility>

#include "base/clock.h"
#include "base/log.h"
#include "base/plural.h"
#include "base/text.h"
#include "collector/proc/sample_clock.h"
#include "collector/records/pinned_files.h"
#include "collector/resolve/advice.h"
#include "collector/resolve/cgroup_paths.h"
#include "collector/resolve/command_lines.h"
#include "collector/resolve/sample_batch.h"
#include "collector/resolve/stack_builder.h"
#include "collector/resolve/wait_namer.h"

namespace ptop {
namespace {

// Housekeeping visits every module and process, so it does not run at every Flush.
constexpr uint64_t kHousekeepingPauseNanos = 900 * kNanosPerMilli;

bool IsJitDump(std::string_view path) {
  return BaseName(path).starts_with("jit-") && path.ends_with(".dump");
}

}  // namespace

class Resolver::State {
 public:
  State(ResolveOptions resolve_options, RecordOrigin record_origin, ProfileStore& target)
      : options(std::move(resolve_options)),
        origin(std::move(record_origin)),
        store(target),
        environment{.store = target, .needs = options.needs, .tells_of_runtime = Runtimes::IsTelltale},
        catalog(environment, options, origin),
        kernel(environment, options, origin),
        processes(
            origin.live, /*with_data=*/options.needs.mode == Mode::kMemory, catalog.budget(),
            [this](Process& process, const Mapping& mapping) { OnMapping(process, mapping); },
            [this](Process& process, const Mapping& copy, const Mapping& part) {
              return catalog.MovedText(process, copy, part);
            }),
        cgroups(origin.live),
        runtimes(target, options, options.runtimes == RuntimeFrames::kOff ? nullptr : origin.runtime_link,
                 catalog),
        stacks(environment, options, origin, kernel, runtimes),
        waits(target, catalog, kernel, origin.arch) {
    SetNeeds(options.needs);
  }

  void SetNeeds(const Needs& needs);
  void Resolve(const SampleRecord& record);
  void Hold(const SampleRecord& record, HeldStack& held);
  void HoldWaker(SampleRecord record, HeldWaker& waker);
  // `record` says when, and how much.
  void Credit(const SampleRecord& record, HeldStack& held, const HeldWaker* waker);
  void HandOver();
  void KeepHouse(bool last_call = false);
  // A process maps its libraries a little after its program.
  void ReleasePins(uint64_t time) const {
    constexpr uint64_t kPinNanos = 100 * kNanosPerMilli;
    if (origin.pinned_files != nullptr && time > kPinNanos)
      origin.pinned_files->ReleaseBefore(time - kPinNanos);
  }
  void ForgetStackTop(int pid) const {
    if (origin.stack_tops != nullptr) origin.stack_tops->Forget(pid);
  }

  ResolveOptions options;
  RecordOrigin origin;
  ProfileStore& store;
  ModuleEnvironment environment;
  ModuleCatalog catalog;
  KernelModule kernel;
  Processes processes;
  CgroupPaths cgroups;
  Runtimes runtimes;
  StackBuilder stacks;
  WaitNamer waits;
  SampleBatch batch;
  std::atomic<uint64_t> idle_samples = 0;
  uint64_t kept_house_at = 0;
  mutable std::mutex remarks_mutex;
  Remarks remarks;

 private:
  void PrepareToUnwind(const SampleRecord& record);
  // Valid until the next call.
  Sample SampleOf(const SampleRecord& record, Thread& thread, StackFlaws& flaws);
  void Count(const Sample& sample, StackFlaws flaws);
  Thread& ThreadOf(const SampleRecord& record);
  int64_t TimeOf(const SampleRecord& record) const;
  uint64_t SliceOf(const SampleRecord& record) const {
    return TimeOf(record) / options.needs.time_slice_nanos * options.needs.time_slice_nanos;
  }
  Context ContextOf(const SampleRecord& record, Thread& thread, CodeMap& code);
  std::span<const Branch> BranchesOf(const SampleRecord& record, CodeMap& code);
  void OnMapping(Process& process, const Mapping& mapping);
  bool IsIdle(const SampleRecord& record);
  void RenameEarlierSamples(bool last_call);
  // Of every module, by one of CodeModule's two ways to forget.
  void Forget(void (CodeModule::*forget)());

  std::vector<int> register_numbers;
  std::vector<Branch> branches;
  uint64_t samples = 0;
  uint64_t next_renaming = 0;
};

void Resolver::State::SetNeeds(const Needs& needs) {
  environment.needs = options.needs = needs;
  register_numbers.clear();
  for (const std::string& name : needs.registers)
    register_numbers.push_back(ArchitectureOf(origin.arch).PerfRegisterNamed(name).value_or(63));
  Forget(&CodeModule::ForgetNames);
}

void Resolver::State::OnMapping(Process& process, const Mapping& mapping) {
  MappedFile& file = *mapping.file;
  if (IsJitDump(file.path)) {
    file.executable = false;  // It is mapped so only to be noticed.
    catalog.JitOf(process).AddDump(file.path, {origin.monotonic_times, file.time});
  }
  runtimes.Consider(process, mapping);
  // A short process may be gone by the time of its samples.
  if (options.needs.command_lines && file.time != 0) LearnCommandLine(process);
  // After a live record, the process or its file may be gone by the time that a sample needs it.
  if (origin.live && file.time != 0 && file.executable) catalog.LookAhead(process, mapping);
}

// Tasks outside ptop's pid namespace have the id 0 too, so the id alone decides only if the kernel has no
// names.
bool Resolver::State::IsIdle(const SampleRecord& record) {
  if (record.pid != 0 || record.cpu_mode != PERF_RECORD_MISC_KERNEL) return false;
  const Site& leaf = kernel.SiteAt(record.ip.value);
  return leaf.is_idle ||
         (leaf.nameless && record.user_registers.values.empty() && !kernel.WhyNameless().empty());
}

void Resolver::State::Resolve(const SampleRecord& record) {
  if (!options.keep_idle && IsIdle(record)) {
    ++batch.uncounted(record.event).idle;
    idle_samples.fetch_add(1, std::memory_order_relaxed);
    return;
  }
  StackFlaws flaws;
  const Sample sample = SampleOf(record, ThreadOf(record), flaws);
  Count(sample, flaws);
}

void Resolver::State::Hold(const SampleRecord& record, HeldStack& held) {
  Thread& thread = ThreadOf(record);
  const std::shared_ptr<Process> process = thread.process;
  waits.Hold(record, *process, SampleOf(record, thread, held.flaws), held);
}

void Resolver::State::HoldWaker(SampleRecord record, HeldWaker& waker) {
  if (waits.NameKernelWaker(record, waker)) return;
  const SampledWait as_a_wait;
  record.wait = &as_a_wait;
  PrepareToUnwind(record);
  Thread& thread = ThreadOf(record);
  CodeMap code(*thread.process, catalog, record.time);
  waits.NameWaker(thread.name.text(), stacks.Build(record, *thread.process, code).frames, waker);
}

void Resolver::State::Credit(const SampleRecord& record, HeldStack& held, const HeldWaker* waker) {
  const Needs& needs = options.needs;
  Sample sample =
      waits.SampleOf(held, *record.wait, waker, needs.stacks && store.events()[record.event].has_stacks);
  sample.event = static_cast<uint32_t>(record.event);
  sample.period = record.period;
  sample.time = TimeOf(record);
  if (needs.times) sample.context.time_slice = SliceOf(record);
  Count(sample, held.flaws);
}

void Resolver::State::Count(const Sample& sample, StackFlaws flaws) {
  if (flaws.trimmed) ++batch.uncounted(sample.event).trimmed;
  if (flaws.unverified) ++batch.uncounted(sample.event).unverified;
  catalog.CountShares(sample, store.names());
  batch.Add(sample);
  if (batch.full()) HandOver();
}

void Resolver::State::PrepareToUnwind(const SampleRecord& record) {
  if (environment.unwinds || !(options.needs.stacks || record.wait != nullptr) ||
      record.user_registers.values.empty())
    return;
  environment.unwinds = true;
  Forget(&CodeModule::ForgetSites);
}

Sample Resolver::State::SampleOf(const SampleRecord& record, Thread& thread, StackFlaws& flaws) {
  PrepareToUnwind(record);
  CodeMap code(*thread.process, catalog, record.time);
  const StackBuilder::Stack stack = stacks.Build(record, *thread.process, code);
  ++samples;
  flaws = {record.trimmed, stack.unverified};
  Context context = ContextOf(record, thread, code);
  context.cut = stack.cut;
  return {.event = static_cast<uint32_t>(record.event),
          .context = context,
          .stack = stack.frames,
          .instruction = stack.instruction,
          .period = record.period,
          .branches = BranchesOf(record, code),
          .time = TimeOf(record)};
}

Thread& Resolver::State::ThreadOf(const SampleRecord& record) {
  Thread& thread = processes.ThreadOf(record.pid, record.tid, record.time);
  Process& process = *thread.process;
  // No record tells of code that mremap has moved.
  const auto is_unmapped = [&] {
    return record.cpu_mode == PERF_RECORD_MISC_USER && !process.maps().Find(record.ip);
  };
  if (origin.live && (process.maps_in_doubt || process.maps_have_holes || is_unmapped()))
    processes.RereadMaps(process, record.time);
  return thread;
}

// The samples that perf makes up have no time, or for --off-cpu one that sorts them last.
int64_t Resolver::State::TimeOf(const SampleRecord& record) const {
  constexpr uint64_t kLatest = uint64_t{1} << 62;
  const uint64_t time = record.time + origin.epoch_offset_nanos;
  return record.time == 0 || std::max(record.time, time) >= kLatest ? 0 : static_cast<int64_t>(time);
}

Context Resolver::State::ContextOf(const SampleRecord& record, Thread& thread, CodeMap& code) {
  const Needs& needs = options.needs;
  Names& names = store.names();
  Context context{.pid = thread.process->pid,
                  .tid = needs.threads ? record.tid : -1,
                  .cpu = needs.cpus ? record.cpu : -1,
                  .comm = thread.name.IdIn(names),
                  .process = thread.process->name.IdIn(names),
                  .cgroup = cgroups.PathOf(record.cgroup_id, *thread.process, names),
                  .level = LevelOf(record.cpu_mode)};
  if (needs.mode == Mode::kMemory) {
    context.data = stacks.DataFrameAt(record.address, code);
    context.data_source = record.data_source;
  }
  if (needs.mode == Mode::kMemory || needs.weights) context.weight = record.weight;
  if (needs.times) context.time_slice = SliceOf(record);
  if (needs.command_lines) context.command_line = CommandLineOf(*thread.process).IdIn(names);
  const SampledRegisters& sampled = record.interrupt_registers;
  for (size_t key = 0; key < std::min(register_numbers.size(), kMaxRegisterKeys); ++key) {
    const uint64_t bit = uint64_t{1} << register_numbers[key];
    const size_t place = std::popcount(sampled.mask & (bit - 1));
    if ((sampled.mask & bit) == 0 || place >= sampled.values.size()) continue;
    context.registers[key] = sampled.values[place];
    context.known_registers |= 1 << key;
  }
  return context;
}

std::span<const Branch> Resolver::State::BranchesOf(const SampleRecord& record, CodeMap& code) {
  if (options.needs.mode != Mode::kBranch) return {};
  branches.clear();
  for (const perf_branch_entry& entry : record.branches) {
    const Prediction predicted = entry.predicted ? Prediction::kRight : Prediction::kUnknown;
    branches.push_back({.source = stacks.CodeFrameAt({entry.from}, code),
                        .target = stacks.CodeFrameAt({entry.to}, code),
                        .prediction = entry.mispred ? Prediction::kWrong : predicted,
                        .in_transaction = entry.in_tx != 0,
                        .aborted = entry.abort != 0,
                        .cycles = static_cast<uint16_t>(entry.cycles)});
  }
  return branches;
}

void Resolver::State::HandOver() {
  if (batch.HandOver(store) == FeederIds::kVoided) Forget(&CodeModule::ForgetNames);
  runtimes.EndBatch();
  if (catalog.crowded()) catalog.RetireUnused();
}

void Resolver::State::Forget(void (CodeModule::*forget)()) {
  catalog.ForEach([&](FileModule& module) { (module.*forget)(); });
  processes.ForEach([&](Process& process) {
    if (process.jit) (*process.jit.*forget)();
  });
  (kernel.*forget)();
  stacks.ForgetNames();
  waits.Forget();
  processes.ForgetIds();
  cgroups.ForgetIds();
}

void Resolver::State::RenameEarlierSamples(bool last_call) {
  processes.ForEach([](Process& process) {
    if (!process.jit) return;
    process.jit->set_has_runtime(process.runtime &&
                                 process.runtime->state() == ProcessRuntime::State::kRunning);
    process.jit->CollectLateNames();
  });
  const uint64_t began = NowNanos();
  const bool jit_names_are_due = !catalog.jits().late_names.empty() && (last_call || began >= next_renaming);
  if (!catalog.LearnNames() && !jit_names_are_due) return;
  store.Compact(
      [this](const Module& module, const Function& function) { return catalog.NewNameOf(module, function); });
  catalog.jits().late_names = {};
  Forget(&CodeModule::ForgetNames);
  // A JIT may bring names without end, so they get a hundredth of the time.
  next_renaming = began + 100 * (NowNanos() - began);
}

void Resolver::State::KeepHouse(bool last_call) {
  HandOver();
  RenameEarlierSamples(last_call);
  waits.Forget();
  catalog.AskForDebugFiles(/*last_call=*/false);
  if (origin.live) {
    ReleasePins(SampleClockNanos() - kNanosPerSecond);
    processes.DropSilent(SampleClockNanos());
    processes.ForEach([&](Process& process) { catalog.LimitJit(process); });
    catalog.RetireUnused();
    kernel.FollowModuleChanges();
  }
  Advice advice(samples, origin.live, catalog.downloads() != nullptr);
  catalog.ForEach([&](const FileModule& module) { advice.Consider(module); });
  processes.ForEach([&](const Process& process) {
    if (process.jit) advice.Consider(process, *process.jit);
  });
  advice.Consider(kernel);
  std::vector<Note> notes = advice.Lines();
  for (Note& note : catalog.budget().Notes()) notes.push_back(std::move(note));
  for (Note& note : runtimes.KeepHouse(samples)) notes.push_back(std::move(note));
  if (options.unwinder == UnwinderChoice::kLibunwind && samples != 0)
    notes.emplace_back(fmt::format("libunwind took {}", Quantity(stacks.libunwind_steps(), "step")), 0,
                       "libunwind");
  if (std::string failure = catalog.downloads() ? catalog.downloads()->failure() : ""; !failure.empty())
    notes.emplace_back(std::move(failure), Note::kUnmeasured, "debuginfod");
  const std::lock_guard lock(remarks_mutex);
  remarks = {.notes = std::move(notes),
             .progress = catalog.downloads() ? catalog.downloads()->progress() : ""};
}

Resolver::Resolver(ResolveOptions options, RecordOrigin origin, ProfileStore& store)
    : state_(std::make_unique<State>(std::move(options), std::move(origin), store)) {}

Resolver::~Resolver() = default;

void Resolver::OnSample(const SampleRecord& sample) { state_->Resolve(sample); }

void Resolver::Hold(const SampleRecord& sample, HeldStack& stack) { state_->Hold(sample, stack); }
void Resolver::HoldWaker(const SampleRecord& sample, HeldWaker& waker) { state_->HoldWaker(sample, waker); }

void Resolver::Credit(const TimeCredit& credit) {
  const SampleRecord record{.event = credit.event,
                            .cpu_mode = PERF_RECORD_MISC_USER,
                            .pid = credit.pid,
                            .tid = credit.tid,
                            .time = credit.end,
                            .period = credit.nanos,
                            .root_label = kStackNotSampled,
                            .wait = &credit.wait};
  if (credit.stack && credit.stack->names) return state_->Credit(record, *credit.stack, credit.waker.get());
  HeldStack label;
  state_->Hold(record, label);
  label.frames.resize(1);
  state_->Credit(record, label, credit.waker.get());
}

void Resolver::OnMmap(const MmapRecord& mmap) {
  if (mmap.guest) return;
  if (mmap.kernel) return state_->kernel.OnMmap(mmap);
  state_->processes.AddMapping(*state_->processes.ThreadOf(mmap.pid, mmap.tid, mmap.time).process, mmap);
  if (state_->catalog.crowded()) state_->HandOver();
  state_->ReleasePins(mmap.time);
}

void Resolver::OnComm(const CommRecord& comm) {
  if (comm.exec) state_->ForgetStackTop(comm.pid);
  state_->processes.OnComm(comm);
}

void Resolver::OnFork(const TaskRecord& task) {
  if (task.pid == task.tid) state_->ForgetStackTop(task.pid);
  state_->processes.OnFork(task);
}

void Resolver::OnExit(const TaskRecord& task) { state_->processes.OnExit(task); }
void Resolver::OnKsymbol(const KsymbolRecord& symbol) { state_->kernel.OnKsymbol(symbol); }
void Resolver::OnCgroup(uint64_t id, std::string_view path) { state_->cgroups.Add(id, path); }
void Resolver::OnThrottle(size_t event) { ++state_->batch.uncounted(event).throttled; }

void Resolver::OnLost(size_t event, uint64_t count) {
  state_->batch.uncounted(event).lost += count;
  if (state_->origin.live) DoubtMappings();
}

void Resolver::DoubtMappings() { state_->processes.OnLost(); }
void Resolver::OnShed(const ShedMappings& shed) { state_->processes.OnShed(shed); }
void Resolver::SetNeeds(const Needs& needs) { state_->SetNeeds(needs); }
uint64_t Resolver::idle_samples() const { return state_->idle_samples; }

void Resolver::Meet(int pid) {
  Process& process = *state_->processes.ThreadOf(pid, pid, SampleClockNanos()).process;
  for (const Mapping& mapping : process.maps().mappings()) {
    if (mapping.file->executable && !state_->catalog.crowded()) state_->catalog.LookAhead(process, mapping);
  }
  state_->runtimes.EndBatch();
}

void Resolver::ReadKernelNames() { state_->kernel.ReadNames(); }

void Resolver::Flush() {
  const uint64_t now = SampleClockNanos();
  if (now < state_->kept_house_at + kHousekeepingPauseNanos) return state_->HandOver();
  state_->kept_house_at = now;
  state_->KeepHouse();
}

void Resolver::Finish() {
  state_->KeepHouse(/*last_call=*/true);
  if (!state_->catalog.downloads() || !state_->options.await_downloads) return;
  state_->catalog.AskForDebugFiles(/*last_call=*/true);
  state_->options.await_downloads(*state_->catalog.downloads());
  state_->KeepHouse();
}

Resolver::Remarks Resolver::remarks() const {
  const std::lock_guard lock(state_->remarks_mutex);
  return state_->remarks;
}

}  // namespace ptop
