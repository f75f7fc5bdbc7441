#include "collector/runtimes/process_runtime.h"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "base/privilege_advice.h"
#include "collector/proc/sample_clock.h"
#include "collector/proc/task_status.h"
#include "collector/proc/thread_wait.h"
#include "collector/runtimes/copy/list_reader.h"
#include "collector/runtimes/source_inspector.h"

namespace ptop {
namespace {

constexpr int64_t kReadsForEachSample = 100;
// A thread has moved on to other work by then.
constexpr uint64_t kOldestSampleToCopyLate = 5 * kNanosPerMilli;
constexpr size_t kMostKnownThreads = 4096;

class MappedImage final : public RuntimeImage {
 public:
  MappedImage(Binary& binary, const Mapping& mapping, ElfAddress start)
      : binary_(binary), mapping_(mapping), bias_(mapping.start.value - start.value) {}

  std::optional<ProcessRange> Symbol(std::string_view name) override {
    std::optional<ProcessRange> found;
    VisitSymbols(name, [&](std::string_view other, ProcessRange range) {
      if (other == name) found = range;
    });
    return found;
  }
  std::optional<ProcessRange> AnySymbol(std::string_view name) override {
    const std::optional<AddressRange> range = binary_.RangeOfSymbol(name);
    return range ? std::optional(Mapped(*range)) : std::nullopt;
  }
  ProcessRange ColdPartOf(ProcessRange function) override {
    return Mapped(binary_.ColdPartOf({{function.start - bias_}, function.size}).value_or(AddressRange{}));
  }
  ProcessRange FunctionAround(uint64_t address) override {
    const FunctionRange function = binary_.FunctionAt({address - bias_});
    return Mapped({function.start, function.size});
  }
  void VisitSymbols(std::string_view prefix,
                    const std::function<void(std::string_view, ProcessRange)>& visit) override {
    binary_.VisitExportedSymbols(
        prefix, [&](std::string_view name, AddressRange range) { visit(name, Mapped(range)); });
  }
  std::string BytesAt(uint64_t address, size_t size) override {
    return binary_.CodeAt({address - bias_}, size);
  }
  ProcessRange code() const override { return {mapping_.start.value, mapping_.end - mapping_.start}; }
  std::string_view path() const override { return mapping_.file->path; }
  Arch arch() const { return binary_.arch(); }

 private:
  ProcessRange Mapped(AddressRange linked) const { return {linked.start.value + bias_, linked.size}; }

  Binary& binary_;
  const Mapping& mapping_;
  const uint64_t bias_;
};

// It goes by the middle, as the first and last pages may be shared with other segments.
std::optional<ElfAddress> LinkedStartOf(const Binary& binary, const Mapping& mapping) {
  const uint64_t middle = (mapping.end - mapping.start) / 2;
  const std::optional<ElfAddress> linked = binary.AddressOf(mapping.offset + middle);
  return linked ? std::optional(*linked - middle) : std::nullopt;
}

std::optional<MappedImage> ImageOf(Process& process, ModuleCatalog& catalog, const Mapping& mapping) {
  FileModule* const file = catalog.ModuleOf(process, mapping);
  Binary* const binary = file != nullptr ? file->binary() : nullptr;
  const std::optional<ElfAddress> start = binary != nullptr ? LinkedStartOf(*binary, mapping) : std::nullopt;
  if (!start) return std::nullopt;
  return MappedImage(*binary, mapping, *start);
}

}  // namespace

void ProcessRuntime::Refuse(const Process& process, const std::string& why) {
  state_ = State::kRefused;
  note_ = fmt::format("the {} functions of {} are not shown: {}", kind_.language, process.name.text(), why);
  runtime_.reset();
  memory_ = {};
}

void ProcessRuntime::Examine(Process& process, ModuleCatalog& catalog) {
  state_ = State::kAbsent;
  std::optional<MappedImage> image = ImageOf(process, catalog, mapping_);
  if (!image) return;
  if (image->arch() != HostArch() || sizeof(void*) != 8)
    return Refuse(process, "only 64-bit x86 and ARM are supported");

  const int error = memory_.Open(process.proc_tid);
  const bool has_gone = !ReadAddressSpaceMarks(process.proc_tid);
  StatusOr<std::unique_ptr<Runtime>> made = kind_.make(*this, *image);
  if (made.ok() && *made == nullptr) {
    memory_ = {};
  } else if (error == EACCES || error == EPERM) {
    Refuse(process, "its memory may not be read; " + HowToGetPrivilege("CAP_SYS_PTRACE"));
  } else if (error != 0 || has_gone) {
    state_ = State::kGone;
  } else if (!made.ok()) {
    Refuse(process, MessageOf(made.status()));
  } else {
    runtime_ = *std::move(made);
    origin_.sources = sources_ = MakeSourceInspector(process.proc_tid);
    state_ = State::kStarting;
  }
}

void ProcessRuntime::Advance(Process& process, ModuleCatalog& catalog, uint64_t time) {
  if (state_ == State::kUnexamined) Examine(process, catalog);
  if (state_ != State::kStarting || time < next_try_) return;
  // A runtime may never start, as when a program only loads the library. So the pause between tries grows.
  next_try_ = time + std::min(++tries_ * kNanosPerMilli, kNanosPerSecond);
  if (!key_) {
    // The program's own mapping is announced before its exec has set these.
    const AddressSpaceMarks marks = ReadAddressSpaceMarks(process.proc_tid).value_or(AddressSpaceMarks());
    if (marks.start_code == 0 || marks.end_code == 0) return;
    key_ = {marks.start_stack, marks.start_code, marks.end_code};
  }
  const StatusOr<bool> started = runtime_->Start();
  if (!started.ok()) return Refuse(process, MessageOf(started.status()));
  if (!*started) return;
  if (std::optional<MappedImage> image = ImageOf(process, catalog, mapping_)) runtime_->Revisit(*image);
  state_ = State::kRunning;
}

void ProcessRuntime::BeginSample(const SampleRecord& sample, bool is_instant) {
  ++samples_;
  sample_tid_ = sample.tid;
  sample_time_ = sample.time;
  sample_is_instant_ = is_instant;
  sample_blocked_turn_ = sample.blocked_turn;
  memory_.Earn(kReadsForEachSample);
}

bool ProcessRuntime::CopyAtEachSample(const CopyPlan& plan) {
  plan_ = link_.SetPlan(key_.value_or(AddressSpaceKey{}), plan);
  return plan_ != nullptr;
}

uint64_t ProcessRuntime::sample_age() const {
  const uint64_t now = SampleClockNanos();
  return now - std::min(now, sample_time_);
}

int ProcessRuntime::inner_tid() {
  if (inner_tids_.size() > kMostKnownThreads) inner_tids_.clear();
  const auto [inner, is_new] = inner_tids_.try_emplace(sample_tid_);
  if (is_new) inner->second = ReadTaskStatus(sample_tid_).value_or(TaskStatus()).inner_tid;
  return inner->second;
}

// glibc gives the kernel the head of each thread's list of robust mutexes.
std::optional<uint64_t> ProcessRuntime::PthreadAnchor(bool of_first_thread) {
  uintptr_t head = 0;
  size_t size = 0;
  if (syscall(SYS_get_robust_list, of_first_thread ? pid_ : sample_tid_, &head, &size) != 0)
    return std::nullopt;
  return head;
}

const CopiedLists* ProcessRuntime::CopyNow(const CopyPlan& plan, uint64_t thread_pointer) {
  if (sample_blocked_turn_ != 0) {
    // A blocked thread's frames stand still, so they are exact for as long as it has not run.
    late_lists_ = ReadLists(memory_, plan, thread_pointer, late_nodes_);
    return ReadSchedTimes(sample_tid_).value_or(SchedTimes()).turns == sample_blocked_turn_ ? &late_lists_
                                                                                            : nullptr;
  }
  if (note_.empty()) {
    const int error = link_.copier_error();
    note_ = fmt::format(
        "{} frames are read just after each sample, so short functions' shares are approximate: {}",
        kind_.language,
        error == EPERM ? HowToGetPrivilege("CAP_BPF") + " for exact ones"
                       : "BPF cannot be used here: " + ErrnoText(error));
  }
  if (!sample_is_instant_) return nullptr;
  copied_late_at_ = SampleClockNanos();
  link_.SetWakeAtEachSample(true);
  if (copied_late_at_ > sample_time_ + kOldestSampleToCopyLate) return nullptr;
  late_lists_ = ReadLists(memory_, plan, thread_pointer, late_nodes_);
  return &late_lists_;
}

}  // namespace ptop
