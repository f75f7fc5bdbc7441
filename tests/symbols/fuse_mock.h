#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "base/unique_fd.h"
#include "tests/support/paths.h"

namespace ptop {

// A FUSE mount, in a mount namespace of the test's own, in which every name is one file. Its server can take
// requests and leave them unanswered, which is the kind of wait that no signal ends.
class FuseMock {
 public:
  explicit FuseMock(std::string content);
  ~FuseMock();

  bool mounted() const { return server_.joinable(); }
  std::string operator/(const std::string& name) const { return folder_ / name; }

  std::atomic<bool> stalled = false;
  std::atomic<int> delay_millis = 0;
  std::atomic<int> unanswered = 0;

 private:
  void Serve();
  void Answer(const std::string& request) const;

  std::string content_;
  TempDir folder_;
  UniqueFd device_;
  std::atomic<bool> stopping_ = false;
  std::thread server_;
};

}  // namespace ptop
