#include "collector/measure/wake_watch.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/clock.h"
#include "base/text.h"
#include "collector/proc/kernel_files.h"
#include "collector/records/raw_record.h"

namespace ptop {
namespace {

constexpr double kWakersPerSecond = 2500;
constexpr int kSpareWakers = 512;
// Enough to get out of the libraries, and for most whole stacks.
constexpr uint32_t kWakerStackBytes = 12 << 10;
constexpr uint64_t kYoungestAwaitedNanos = 500'000;
constexpr uint64_t kOldAwaitedNanos = 4 * kNanosPerMilli;
constexpr size_t kMostAwaitedSets = 4;
constexpr uint64_t kMostStrangers = 64;
constexpr uint64_t kStarvationMemoryNanos = kNanosPerSecond;

perf_event_attr WakeAttr(const WakeTracepoint& tracepoint, const perf_event_attr& like, bool with_stack) {
  perf_event_attr attr{.type = PERF_TYPE_TRACEPOINT, .size = sizeof attr, .config = tracepoint.id};
  attr.sample_period = attr.disabled = attr.sample_id_all = 1;
  attr.use_clockid = like.use_clockid;
  attr.clockid = like.clockid;
  attr.sample_type = (with_stack ? like.sample_type : kLiveSampleType) | PERF_SAMPLE_RAW;
  if (!with_stack) return attr;
  attr.sample_type &= ~uint64_t{PERF_SAMPLE_REGS_INTR};
  attr.sample_regs_user = like.sample_regs_user;
  attr.sample_stack_user = std::min(like.sample_stack_user, kWakerStackBytes);
  return attr;
}

// The last field of /proc/loadavg.
std::optional<int> NewestThreadOfMachine() {
  const std::string text = ReadKernelText("/proc/loadavg").value_or("");
  return ParseInteger<int>(std::string_view(text).substr(text.rfind(' ') + 1));
}

}  // namespace

WakeWatch::WakeWatch(WakeTracepoint tracepoint, const perf_event_attr& stack_attr, const RingSet& rings,
                     const EventOpener& open_event, const std::set<int>& cpus, bool follows_new_threads)
    : tracepoint_(tracepoint),
      stack_attr_(WakeAttr(tracepoint, stack_attr, true)),
      cpus_(cpus),
      follows_new_threads_(follows_new_threads),
      decoder_({{.attr = stack_attr_}}),
      anchor_(open_event({.attr = stack_attr_, .cpu = *cpus.begin()})),
      calm_(stack_attr_, RingKind::kSamples, rings, open_event),
      times_(WakeAttr(tracepoint, stack_attr, false), RingKind::kSwitches, rings, open_event),
      rings_(rings),
      open_event_(open_event),
      next_newest_(NewestThreadOfMachine()) {}

void WakeWatch::Review(const ThreadTracker& threads, bool starved, uint64_t now) {
  std::vector<ThreadTracker::ThreadRate> rates = threads.Rates();
  std::ranges::sort(rates, {}, &ThreadTracker::ThreadRate::sleeps_per_second);
  std::vector<int> all, calm, busy;
  double wakes_per_second = 0;
  for (const auto& [tid, sleeps_per_second] : rates) {
    wakes_per_second += sleeps_per_second;
    (wakes_per_second <= kWakersPerSecond ? calm : busy).push_back(tid);
    all.push_back(tid);
  }
  busy_ = busy;

  // Threads that are yet to be born pass the filter too, and with them those of other programs. Of the
  // threads that there were at the last review, the target's are known by now.
  const bool has_changed = std::exchange(arrivals_, threads.arrivals()) != threads.arrivals();
  if (follows_new_threads_) {
    const std::optional<int> newest = std::exchange(next_newest_, NewestThreadOfMachine());
    if (!newest_ || has_changed || strangers_ > kMostStrangers) {
      newest_ = newest;
      strangers_ = 0;
    }
  }
  const std::string calm_filter = WakeFilter(calm, busy, newest_);
  if (calm_filter != calm_.filter() || 2 * calm_.samples() >= static_cast<uint64_t>(calm_allowance_)) {
    if (std::exchange(calm_is_in_doubt_, false)) calm_.Close();
    // They may all be woken at once.
    calm_allowance_ = kSpareWakers + static_cast<int>(calm.size());
    error_ = calm_.Open(cpus_, calm_filter, calm_allowance_);
  }
  if (starved) wants_times_until_ = now + kStarvationMemoryNanos;
  const bool wants_times = now < wants_times_until_ && (!busy.empty() || wakes_per_second == 0);
  const std::string times_filter = wants_times ? WakeFilter(all, {}, newest_) : "";
  if (times_filter != times_.filter()) times_.Open(cpus_, times_filter, 0);
}

void WakeWatch::Await(const ThreadTracker& threads, uint64_t now) {
  std::vector<int> waiting, others;
  uint64_t latest = 0, earliest_new = now;
  for (const int tid : busy_) {
    const uint64_t since = threads.StartOfWait(tid).value_or(now);
    (since + kYoungestAwaitedNanos <= now ? waiting : others).push_back(tid);
    if (since + kYoungestAwaitedNanos > now) continue;
    latest = std::max(latest, since);
    if (since > awaited_since_) earliest_new = std::min(earliest_new, since);
  }
  TokenBucket& allowance =
      earliest_new + kOldAwaitedNanos <= now ? old_wait_allowance_ : young_wait_allowance_;
  if (earliest_new == now || allowance.LeftAt(now) <= 0) return;
  const uint64_t work_before = NowNanos(CLOCK_THREAD_CPUTIME_ID);
  const std::string filter = WakeFilter(waiting, others, std::nullopt);
  auto events = std::ranges::find(awaited_, filter, &WakeEvents::filter);
  if (events == awaited_.end() && awaited_.size() < kMostAwaitedSets)
    awaited_.emplace_back(stack_attr_, RingKind::kSamples, rings_, open_event_);
  if (events == awaited_.end()) --events;
  awaited_.splice(awaited_.begin(), awaited_, events);
  // The first to be woken may use up more than its share.
  awaited_.front().Open(cpus_, filter, static_cast<int>(4 * waiting.size() - 3));
  awaited_since_ = latest;
  allowance.Spend(static_cast<double>(NowNanos(CLOCK_THREAD_CPUTIME_ID) - work_before));
}

void WakeWatch::Stop() {
  calm_.Close();
  times_.Close();
  awaited_.clear();
}

void WakeWatch::OnLost() {
  calm_allowance_ = 0;
  calm_is_in_doubt_ = true;
  awaited_.clear();
  awaited_since_ = 0;
}

int WakeWatch::WokenBy(const RingRecord& record) const {
  constexpr size_t kRawStart =
      sizeof record.header + std::popcount(kLiveSampleType) * sizeof(uint64_t) + sizeof(uint32_t);
  return tracepoint_.WokenIn(record.bytes.subspan(std::min(kRawStart, record.bytes.size())));
}

std::optional<int> WakeWatch::Claim(const RingRecord& record) {
  const auto claims = [&](WakeEvents& events) { return events.Claim(record.id); };
  RawSample sample;
  if (!(claims(calm_) || std::ranges::any_of(awaited_, claims)) ||
      !ParseSample(record.bytes, stack_attr_, sample))
    return std::nullopt;
  return tracepoint_.WokenIn(sample.raw);
}

}  // namespace ptop
