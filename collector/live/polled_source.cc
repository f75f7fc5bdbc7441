#include "collector/live/polled_source.h"

#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <random>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/unique_fd.h"
#include "collector/live/live_thread.h"
#include "collector/measure/wait_poller.h"
#include "collector/proc/online_cpus.h"
#include "collector/proc/sample_clock.h"
#include "collector/runtimes/runtime_link.h"
#include "collector/target/exit_watch.h"
#include "collector/target/launched_command.h"

namespace ptop {
namespace {

constexpr std::chrono::milliseconds kPolledRefreshPatience(2000);
constexpr uint64_t kLookPauseNanos = 5 * kNanosPerMilli;
constexpr uint64_t kListingPauseNanos = 20 * kNanosPerMilli;
constexpr uint64_t kLongestPollPauseNanos = kNanosPerSecond;
// Each pause is at least this many times the CPU time of the work before it: 2% and 1% of a core.
constexpr uint64_t kLookRest = 50, kListingRest = 100;

class PolledSource : public LiveSource {
 public:
  ~PolledSource() override { Join(); }

  Status Launch(LiveOptions& options, const std::string& why) {
    const Target& target = options.target;
    if (target.all_cpus || !target.cpus.empty()) return Failure("{}", why);
    // Anyone may read any thread's states, but with no target those of one's own are what is meant.
    const KernelAccess access{.policy = PerfPolicy::OfThisProcess(options.event_directories.sysctls),
                              .whole_machine = true};
    ASSIGN_OR_RETURN(scope_, ResolveScope(target, access, OnlineCpus().Read()));
    if (scope_.kind == Scope::Kind::kMachine) {
      ASSIGN_OR_RETURN(scope_, ResolveScope({.user = geteuid()}, access, {}));
    }
    if (!target.command.empty()) {
      ASSIGN_OR_RETURN(command_,
                       LaunchedCommand::Fork(target.command, options.command_input, options.command_output));
    }
    if (scope_.kind == Scope::Kind::kCommand) scope_.pids = {command_->pid()};
    exits_.emplace(scope_, command_ ? command_->pid() : -1, command_ ? target.command[0] : "");
    // Then its descendants are listed too.
    if (scope_.kind == Scope::Kind::kCommand) scope_.kind = Scope::Kind::kTasks;

    const bool only_blocked = options.sampling.measured == Measured::kOffCpu;
    provided_ = options.resolve.needs;
    provided_.cgroups = true;
    provided_.cpus = false;
    store_.emplace(std::vector<EventDescription>{{std::string(only_blocked ? kOffCpuEvent : kWallEvent),
                                                  Unit::kElapsedNanoseconds,
                                                  options.sampling.stacks != StackCollection::kNone}},
                   options.store);
    resolver_.emplace(
        options.resolve,
        RecordOrigin{.live = true, .arch = HostArch(), .this_machine = true, .runtime_link = &runtime_link_},
        *store_);
    poller_.emplace(*resolver_, only_blocked);
    missing_ = fmt::format(
        "only /proc is read, so {}wakers are unknown, and brief threads and waits go uncounted: {}",
        only_blocked ? "" : "running threads have no stacks, ", why);
    if (command_) RETURN_IF_ERROR(command_->Run());
    counted_until_ = NowNanos();
    thread_ = StartLiveThread("ptop-resolver", [this] { Run(); });
    return OkStatus();
  }

  ProfileStore& store() override { return *store_; }
  int wake_fd() const override { return ended_.get(); }
  bool IsUpToDate() const override { return is_up_to_date_; }
  uint64_t Progress() const override { return rounds_; }
  std::optional<int> EndCommand() override {
    return command_ ? std::optional(command_->End()) : std::nullopt;
  }

  SourceState State() override {
    Resolver::Remarks remarks = resolver_->remarks();
    SourceState state{scope_.title, seen_.ending.empty(), seen_.ending, seen_.notes,
                      std::move(remarks.progress)};
    state.notes.emplace_back(missing_, Note::kWholeProfile / 2);
    state.notes.insert(state.notes.end(), scope_.notes.begin(), scope_.notes.end());
    state.notes.insert(state.notes.end(), remarks.notes.begin(), remarks.notes.end());
    return state;
  }

  Status Refresh() override {
    if (!seen_.ending.empty()) return OkStatus();
    std::unique_lock lock(mutex_);
    const uint64_t request = ++wishes_.request;
    changed_.notify_all();
    is_up_to_date_ = changed_.wait_for(lock, kPolledRefreshPatience,
                                       [&] { return answer_.request >= request || !answer_.ending.empty(); });
    seen_ = answer_;
    if (eventfd_t count = 0; !seen_.ending.empty()) eventfd_read(ended_.get(), &count);
    lock.unlock();
    if (paused_ && seen_.ending.empty()) return OkStatus();
    CountRunningTime();
    store_->EndInterval(static_cast<double>(std::exchange(interval_nanos_, 0)) / kNanosPerSecond);
    return OkStatus();
  }

  void SetPaused(bool paused) override {
    CountRunningTime();
    paused_ = paused;
    Wish([paused](Wishes& wishes) { wishes.paused = paused; });
  }

  void Stop() override {
    if (!thread_.joinable()) return;
    CountRunningTime();
    paused_ = true;
    Join();
    resolver_->Finish();
  }

 private:
  // Of the main thread.
  struct Wishes {
    uint64_t request = 0;
    bool paused = false;
    bool stop = false;
    std::optional<Needs> needs;
  };
  struct Answer {
    uint64_t request = 0;
    std::vector<Note> notes;
    std::string ending;
  };

  const Needs& provided() const override { return provided_; }

  Status Provide(const SortKey& key) override {
    Needs wanted = provided_;
    AddNeeds(key, wanted);
    if (wanted.stacks != provided_.stacks)
      return UsageError("the {} key needs stacks: sample with -g", key.Name());
    if (wanted.cpus || wanted.weights || !wanted.registers.empty())
      return UsageError("the {} key needs perf events, which the kernel refuses here", key.Name());
    provided_ = wanted;
    Wish([&](Wishes& wishes) { wishes.needs = wanted; });
    return OkStatus();
  }

  template <typename Change>
  void Wish(Change change) {
    const std::lock_guard lock(mutex_);
    change(wishes_);
    changed_.notify_all();
  }

  void Join() {
    if (!thread_.joinable()) return;
    Wish([](Wishes& wishes) { wishes.stop = true; });
    thread_.join();
  }

  void CountRunningTime() {
    const uint64_t now = NowNanos();
    if (!paused_) interval_nanos_ += now - counted_until_;
    counted_until_ = now;
  }

  // Does the work, and gives the pause that pays for it.
  template <typename Work>
  static uint64_t PauseAfter(Work work, uint64_t least, uint64_t rest) {
    const uint64_t before = NowNanos(CLOCK_THREAD_CPUTIME_ID);
    work();
    return std::max(least, rest * (NowNanos(CLOCK_THREAD_CPUTIME_ID) - before));
  }

  void Run() {
    std::minstd_rand random(NowNanos());
    Answer answer;
    Wishes wishes;
    for (uint64_t next_listing = 0; answer.ending.empty(); ++rounds_) {
      if (wishes.needs) resolver_->SetNeeds(*wishes.needs);
      if (!wishes.paused && SampleClockNanos() >= next_listing) {
        const auto list = [&] { poller_->Follow(scope_.ListTasks(), SampleClockNanos()); };
        next_listing = SampleClockNanos() + PauseAfter(list, kListingPauseNanos, kListingRest);
      }
      const uint64_t pause =
          PauseAfter([&] { poller_->Look(SampleClockNanos()); }, kLookPauseNanos, kLookRest);
      answer.ending = exits_->Ending().value_or(wishes.stop ? "stopped" : "");
      if (wishes.request != answer.request || wishes.paused || !answer.ending.empty()) {
        answer.notes = poller_->Settle(SampleClockNanos());
        if (wishes.paused) poller_->Follow({}, next_listing = SampleClockNanos());
        resolver_->Flush();
        answer.request = wishes.request;
      }
      std::unique_lock lock(mutex_);
      if (answer_.request != answer.request || !answer.ending.empty()) {
        answer_ = answer;
        if (!answer.ending.empty()) eventfd_write(ended_.get(), 1);
        changed_.notify_all();
      }
      // Out of step with the program's own timers.
      const uint64_t mean = wishes.paused ? kLongestPollPauseNanos : std::min(pause, kLongestPollPauseNanos);
      changed_.wait_for(lock, std::chrono::nanoseconds(mean / 2 + random() % mean), [&] {
        return wishes_.request != wishes.request || wishes_.paused != wishes.paused || wishes_.stop ||
               !answer.ending.empty();
      });
      wishes = wishes_;
      wishes_.needs.reset();
    }
  }

  // Set before the thread starts.
  Scope scope_;
  std::unique_ptr<LaunchedCommand> command_;
  std::optional<ProfileStore> store_;
  const UniqueFd ended_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};

  // The thread's own.
  RuntimeLink runtime_link_{[](const CopierRequest&) { return -EPERM; }};
  std::optional<Resolver> resolver_;
  std::optional<WaitPoller> poller_;
  std::optional<ExitWatch> exits_;
  std::atomic<uint64_t> rounds_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  Wishes wishes_;
  Answer answer_;

  // The main thread's own.
  std::thread thread_;
  Needs provided_;
  std::string missing_;
  Answer seen_;
  bool is_up_to_date_ = true;
  bool paused_ = false;
  uint64_t interval_nanos_ = 0;
  uint64_t counted_until_ = 0;
};

}  // namespace

std::optional<std::string> WhyWaitsMustBePolled(const LiveOptions& options) {
  const SamplingOptions& sampling = options.sampling;
  if (sampling.measured == Measured::kEvents || !sampling.events.empty()) return std::nullopt;
  // Without the scheduler's statistics there is nothing to poll. They count this thread's time at a switch.
  sched_yield();
  if (ReadSchedTimes(gettid()).value_or(SchedTimes()).running_nanos == 0) return std::nullopt;
  const StatusOr<KernelAccess> access =
      ProbeKernelAccess(options.open_event, OnlineCpus().Read().front(),
                        PerfPolicy::OfThisProcess(options.event_directories.sysctls));
  return access.ok() ? std::nullopt : std::optional(MessageOf(access.status()));
}

StatusOr<std::unique_ptr<LiveSource>> StartPolledSource(LiveOptions options, const std::string& why) {
  auto source = std::make_unique<PolledSource>();
  RETURN_IF_ERROR(source->Launch(options, why));
  return std::unique_ptr<LiveSource>(std::move(source));
}

}  // namespace ptop
