#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "collector/records/elapsed_time.h"
#include "collector/records/owned_sample.h"
#include "collector/rings/record_queue.h"

namespace ptop {

// Has the resolver thread name stacks and credit time to them, on behalf of the reader thread. All of it
// takes effect in order with the queue.
class StackHandover : public ForwardingSink {
 public:
  // On the resolver thread, which gives it the queue's records.
  explicit StackHandover(ElapsedTimeSink& resolver) : ForwardingSink(resolver), resolver_(resolver) {}

  void OnSample(const SampleRecord& sample) override {
    if (expected_) Hold(sample, expected_wait_, *std::exchange(expected_, nullptr));
  }
  // The profile has one event, whichever of the plan's this is.
  void OnThrottle(size_t /*event*/) override { resolver_.OnThrottle(0); }

  // The reader thread's end.
  class Sender {
   public:
    // `receiver` is set before the resolver thread takes anything from the queue.
    Sender(RecordQueue& queue, std::optional<StackHandover>& receiver) : queue_(queue), receiver_(receiver) {}

    // For the sample that is queued next.
    std::shared_ptr<HeldStack> Expect(ThreadState state);
    std::shared_ptr<HeldStack> Send(const SampleRecord& sample, SampledWait wait);
    void SendWaker(const SampleRecord& sample, std::shared_ptr<HeldWaker> waker);
    void Send(std::vector<TimeCredit> credits);

   private:
    RecordQueue& queue_;
    std::optional<StackHandover>& receiver_;
  };

 private:
  void Hold(SampleRecord sample, const SampledWait& wait, HeldStack& stack);

  ElapsedTimeSink& resolver_;
  std::shared_ptr<HeldStack> expected_;
  SampledWait expected_wait_;
};

}  // namespace ptop
