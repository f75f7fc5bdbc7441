#pragma once

#include <algorithm>
#include <utility>

#include "hists/names/names.h"
#include "hists/stacks/tally.h"

namespace ptop {

// How many waits a row has had, and the longest, in every window.
class WaitTally {
 public:
  void Add(const Wait& wait, const Weight& weight) { pending_.Add(wait, weight); }
  void Add(const Wait& wait, const Tally& tally) {
    pending_.Add(wait, tally.pending);
    last_.Add(wait, tally.last);
    decayed_.Add(wait, tally.decayed);
    total_.Add(wait, tally.total);
  }
  WaitTally& operator+=(const WaitTally& other) {
    pending_ += other.pending_;
    last_ += other.last_;
    decayed_ += other.decayed_;
    total_ += other.total_;
    return *this;
  }
  void EndInterval(double decay) {
    last_ = std::exchange(pending_, {});
    decayed_.count *= decay;
    decayed_.weight_of_longest *= decay;
    if (decayed_.weight_of_longest < kFaintestWait) decayed_.longest_micros = 0;
    if (decayed_.count < kFaintestWait) decayed_.count = 0;
    decayed_ += last_;
    total_ += last_;
  }

  double count(Window window) const { return In(window).count; }
  double longest_nanos(Window window) const { return In(window).longest_micros * 1e3; }

 private:
  // A wait that has decayed to less than this is forgotten.
  static constexpr float kFaintestWait = 1.0F / 64;

  struct Figures {
    double count = 0;
    uint32_t longest_micros = 0;
    float weight_of_longest = 0;

    void Add(const Wait& wait, const Weight& weight) {
      if (weight.samples < kFaintestWait) return;
      *this += {weight.samples * wait.count, wait.micros, static_cast<float>(weight.samples)};
    }
    Figures& operator+=(const Figures& other) {
      count += other.count;
      if (other.longest_micros < longest_micros) return *this;
      longest_micros = other.longest_micros;
      weight_of_longest = std::min(other.weight_of_longest, 1.0F);
      return *this;
    }
  };

  const Figures& In(Window window) const {
    if (window == Window::kDecayed) return decayed_;
    return window == Window::kLastInterval ? last_ : total_;
  }

  Figures pending_, last_, decayed_, total_;
};

}  // namespace ptop
