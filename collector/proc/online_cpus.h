#pragma once

#include <vector>

#include "base/unique_fd.h"

namespace ptop {

// Keeps the kernel's list open, so that each look is one read.
class OnlineCpus {
 public:
  OnlineCpus();

  // Ascending, and never empty.
  std::vector<int> Read() const;

 private:
  UniqueFd list_;
};

}  // namespace ptop
