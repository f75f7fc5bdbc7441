#pragma once

#include <functional>
#include <string>

#include "tests/support/made_up_samples.h"

namespace ptop {

// A source with a log, which tests fill with one sample in each millisecond of CPU time.
class TimedRun : public MadeUpSamples {
 public:
  static constexpr int64_t kStart = 1000 * kNanosPerSecond;  // As a recording counts.

  explicit TimedRun(StoreOptions options = {.log_bytes = kLiveLogBytes})
      : MadeUpSamples(std::move(options)) {}

  static TimeRange Millis(int64_t begin, int64_t end) {
    constexpr int64_t kMilli = kNanosPerMilli;
    return {kStart + begin * kMilli, kStart + end * kMilli};
  }

  // `stack_at` gives each millisecond's `ROOT;…;LEAF`, or nothing for one in which the thread slept.
  void Run(int64_t begin, int64_t end, const std::function<std::string(int64_t)>& stack_at,
           const std::string& comm = "demo", int pid = 7, int tid = 7) {
    for (int64_t milli = begin; milli < end; ++milli) {
      const std::string stack = stack_at(milli);
      if (stack.empty()) continue;
      std::vector<FrameId> frames;
      for (const std::string_view frame : Split(stack, ';')) frames.insert(frames.begin(), FrameOf(frame));
      const StringId name = store().names().Intern(comm);
      const Sample sample{.context = {.pid = pid, .tid = tid, .comm = name, .process = name},
                          .stack = {frames},
                          .period = kNanosPerMilli,
                          .time = Millis(milli, milli + 1).end_epoch_nanos};
      std::ignore = store().Add(std::span(&sample, 1));
    }
    store().EndInterval(static_cast<double>(end - begin) / 1000);
  }
  static std::function<std::string(int64_t)> Always(const std::string& stack) {
    return [stack](int64_t /*milli*/) { return stack; };
  }
};

}  // namespace ptop
