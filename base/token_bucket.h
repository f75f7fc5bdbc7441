#pragma once

#include <algorithm>
#include <cstdint>

#include "base/clock.h"

namespace ptop {

// A rate limit: a budget that starts full and refills steadily. Spending can take it below zero.
class TokenBucket {
 public:
  TokenBucket(double burst, double per_second) : burst_(burst), per_second_(per_second), left_(burst) {}

  double LeftAt(uint64_t nanos) {
    if (nanos > filled_at_) {
      left_ = std::min(burst_, left_ + static_cast<double>(nanos - filled_at_) * (per_second_ * 1e-9));
      filled_at_ = nanos;
    }
    return left_;
  }
  void Spend(double tokens) { left_ -= tokens; }
  // Cancels the debt, and tells how long it would have taken to repay.
  uint64_t ForgiveDebt() {
    const double debt = std::max(-left_, 0.0);
    left_ += debt;
    return static_cast<uint64_t>(debt / per_second_ * kNanosPerSecond);
  }

 private:
  double burst_;
  double per_second_;
  double left_;
  uint64_t filled_at_ = 0;
};

}  // namespace ptop
