#pragma once

#include <atomic>
#include <string>
#include <thread>

namespace ptop {

// While it lives, this process may grow by `mebibytes` of resident memory and use a minute of CPU time; past
// either it aborts. It watches rather than calls setrlimit, under which a sanitizer cannot run, and it allows
// for what a sanitizer adds.
class CostCap {
 public:
  explicit CostCap(size_t mebibytes);
  ~CostCap();

 private:
  std::atomic<bool> stop_ = false;
  std::thread watcher_;
};

// For making large inputs.
std::string Repeated(const std::string& text, size_t times);

}  // namespace ptop

#define SKIP_LARGE_INPUT_IN_GUEST() \
  if (std::getenv("PTOP_IN_GUEST") != nullptr) GTEST_SKIP() << "the input is too large for an emulator"
