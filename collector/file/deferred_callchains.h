#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "collector/records/owned_sample.h"
#include "collector/records/records.h"

namespace ptop {

// Newer kernels can put off the user half of a callchain until the task leaves the kernel. This holds such
// samples until it arrives. At kMaxDeferredBytes, those that wait go on without it.
class DeferredCallchains {
 public:
  explicit DeferredCallchains(std::function<void(const SampleRecord&)> deliver)
      : deliver_(std::move(deliver)) {}

  static bool IsDeferred(const SampleRecord& sample) {
    return sample.callchain.size() >= 2 &&
           sample.callchain[sample.callchain.size() - 2] == kContextUserDeferred;
  }
  void Hold(const SampleRecord& sample);
  void Complete(uint64_t cookie, std::span<const uint64_t> user_frames);
  // For a thread that will not return to the code that it left.
  void GiveUp(int32_t tid);
  void GiveUpAll();

 private:
  std::function<void(const SampleRecord&)> deliver_;
  absl::flat_hash_map<uint64_t, std::vector<OwnedSample>> by_cookie_;
  absl::flat_hash_map<int32_t, uint64_t> cookie_of_thread_;
  size_t held_bytes_ = 0;
};

}  // namespace ptop
