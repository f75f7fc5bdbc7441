#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <vector>

#include "hists/profile_store.h"

namespace ptop {

inline constexpr std::string_view kStallEvent = "stalls";

// One thread's time in a query's window, by state.
struct ThreadTimes {
  double In(ThreadState state) const { return nanos[IndexOf(state)]; }
  double awake() const { return In(ThreadState::kRunning) + In(ThreadState::kRunnable); }
  double total() const { return awake() + In(ThreadState::kBlocked); }

  int tid = -1;
  Zoom zoom;  // Into it. The label is its number and name.
  std::array<double, kThreadStateNames.size()> nanos{};
  // One wait filled the window, and not for a mutex, which no thread holds that long on purpose.
  bool is_idle = true;
};

// Whether its samples say what state their thread was in.
bool HasThreadStates(const EventDescription& event);

// Of the threads that the query's filter keeps, those that were awake the longest first.
std::vector<ThreadTimes> TimesOfThreads(ProfileStore& store, size_t event, const Query& query);
// For Filter::idle_tids. None if all are idle, as then their waits are what there is to see.
std::vector<int> IdleThreads(ProfileStore& store, size_t event, const Query& query);

}  // namespace ptop
