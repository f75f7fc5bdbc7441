#include "hists/thread_times.h"

#include <algorithm>
#include <map>
#include <string>

#include "base/clock.h"

namespace ptop {
namespace {

// A wait is counted from a moment after sampling begins.
constexpr double kShareOfWholeWindow = 0.9;

}  // namespace

bool HasThreadStates(const EventDescription& event) {
  return event.name == kWallEvent || event.name == kOffCpuEvent || event.name == kStallEvent;
}

std::vector<ThreadTimes> TimesOfThreads(ProfileStore& store, size_t event, const Query& query) {
  using enum SortKey::Kind;
  const SortKey by_thread{.kind = kTid}, by_call{.kind = kSymbol};
  Query split{.keys = {by_thread, {.kind = kState}, {.kind = kWaker}, by_call},
              .fields = {Field{}},
              .order = {Field{}},
              .side_by_side = false,
              .window = query.window};
  const Filter& filter = query.filter;
  split.filter = {.comms = filter.comms, .pids = filter.pids, .tids = filter.tids, .zooms = filter.zooms};
  const Table table = store.Snapshot(event, split);
  const Names& names = *table.names;
  std::map<int, ThreadTimes> threads;
  for (const Row& row : table.rows) {
    const Context& context = names[row.context];
    const double nanos = table.FiguresOf(row).period;
    if (nanos == 0) continue;  // Only the baseline has it.
    const auto [entry, is_new] = threads.try_emplace(context.tid);
    ThreadTimes& thread = entry->second;
    if (is_new)
      thread = {context.tid, {by_thread, table.ValueOf(row, by_thread), table.Cell(row, by_thread)}};
    thread.nanos[IndexOf(context.wait.state)] += nanos;
    thread.is_idle = thread.is_idle && names[context.wait.waker] == kStillWaiting &&
                     names[names.FunctionOf(row.frame).symbol].find("mutex_lock") == std::string::npos;
  }
  std::vector<ThreadTimes> ranked;
  for (auto& [tid, thread] : threads) {
    thread.is_idle &=
        tid > 0 && thread.total() >= kShareOfWholeWindow * table.events[0].seconds * kNanosPerSecond;
    ranked.push_back(std::move(thread));
  }
  std::ranges::stable_sort(ranked, std::greater(), &ThreadTimes::awake);
  return ranked;
}

std::vector<int> IdleThreads(ProfileStore& store, size_t event, const Query& query) {
  const std::vector<ThreadTimes> threads = TimesOfThreads(store, event, query);
  std::vector<int> tids;
  for (const ThreadTimes& thread : threads) {
    if (thread.is_idle) tids.push_back(thread.tid);
  }
  if (tids.size() == threads.size()) tids.clear();
  std::ranges::sort(tids);
  return tids;
}

}  // namespace ptop
