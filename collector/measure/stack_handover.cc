#include "collector/measure/stack_handover.h"

#include <utility>

namespace ptop {

void StackHandover::Hold(SampleRecord sample, const SampledWait& wait, HeldStack& stack) {
  sample.event = 0;
  sample.wait = &wait;
  resolver_.Hold(sample, stack);
}

std::shared_ptr<HeldStack> StackHandover::Sender::Expect(ThreadState state) {
  auto stack = std::make_shared<HeldStack>();
  queue_.Post([&receiver = receiver_, stack, state] {
    receiver->expected_ = stack;
    receiver->expected_wait_ = {.state = state};
  });
  return stack;
}

std::shared_ptr<HeldStack> StackHandover::Sender::Send(const SampleRecord& sample, SampledWait wait) {
  auto stack = std::make_shared<HeldStack>();
  const auto owned = std::make_shared<OwnedSample>(sample);
  queue_.Post([&receiver = receiver_, owned, wait, stack] { receiver->Hold(owned->record(), wait, *stack); },
              owned->bytes());
  return stack;
}

void StackHandover::Sender::SendWaker(const SampleRecord& sample, std::shared_ptr<HeldWaker> waker) {
  const auto owned = std::make_shared<OwnedSample>(sample);
  queue_.Post([&receiver = receiver_, owned,
               waker = std::move(waker)] { receiver->resolver_.HoldWaker(owned->record(), *waker); },
              owned->bytes());
}

void StackHandover::Sender::Send(std::vector<TimeCredit> credits) {
  if (credits.empty()) return;
  const size_t bytes = credits.size() * sizeof(TimeCredit);
  queue_.Post(
      [&receiver = receiver_, credits = std::move(credits)] {
        for (const TimeCredit& credit : credits) receiver->resolver_.Credit(credit);
      },
      bytes);
}

}  // namespace ptop
