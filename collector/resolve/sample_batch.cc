#include "collector/resolve/sample_batch.h"

#include <utility>

namespace ptop {

void SampleBatch::Add(const Sample& sample) {
  samples_.push_back(sample);
  frames_.insert(frames_.end(), sample.stack.begin(), sample.stack.end());
  branches_.insert(branches_.end(), sample.branches.begin(), sample.branches.end());
}

FeederIds SampleBatch::HandOver(ProfileStore& store) {
  // The copies may have moved as they grew, so only now do the samples point at them.
  const FrameId* frames = frames_.data();
  const Branch* branches = branches_.data();
  for (Sample& sample : samples_) {
    sample.stack = CallStack({frames, sample.stack.size()});
    sample.branches = {branches, sample.branches.size()};
    frames += sample.stack.size();
    branches += sample.branches.size();
  }
  const FeederIds ids = store.Add(samples_);
  for (const auto& [event, counts] : std::exchange(uncounted_, {})) store.AddCounts(event, counts);
  samples_.clear();
  frames_.clear();
  branches_.clear();
  return ids;
}

}  // namespace ptop
