#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "collector/records/records.h"

namespace ptop {

// How much time a stack stands for is known only later than the stack. So it is named at once, while its
// process and code are there, and held until time is credited to it.

inline constexpr std::string_view kStackNotSampled = "[stack not sampled]";
inline constexpr std::string_view kWakerNotSampled = "[not sampled]";

// As in EventCounts.
struct StackFlaws {
  bool trimmed = false;
  bool unverified = false;
};

// Any thread may pass it around. Only the resolver thread looks at more than the first member.
struct HeldStack {
  // It was shortened under overload, or lacks a language's frames, so another would be better.
  std::atomic<bool> is_poor = false;
  std::shared_ptr<const Names> names;  // Of the ids below. Null until the stack has been named.
  ContextId context{};
  std::vector<FrameId> frames;
  ElfAddress instruction;
  StackFlaws flaws;
};

// Only the resolver thread looks inside.
struct HeldWaker {
  std::string name;
  std::string stack;  // As Wait::waker_stack.
};

// Some time of one thread in one state.
struct TimeCredit {
  int32_t pid = -1;
  int32_t tid = -1;
  uint64_t end = 0;
  uint64_t nanos = 0;
  SampledWait wait;
  std::shared_ptr<HeldStack> stack;  // Null where none was taken.
  std::shared_ptr<HeldWaker> waker;  // If there is one, it takes the place of `wait.waker`.
  size_t event = 0;
};

class ElapsedTimeSink : public RecordSink {
 public:
  // The sample has a `wait`, of which the state and the lock count.
  virtual void Hold(const SampleRecord& sample, HeldStack& stack) = 0;
  // The sample is of a thread that wakes another, or of an interrupt that does.
  virtual void HoldWaker(const SampleRecord& sample, HeldWaker& waker) = 0;
  virtual void Credit(const TimeCredit& credit) = 0;
};

}  // namespace ptop
