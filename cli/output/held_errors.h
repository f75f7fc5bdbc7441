#pragma once

#include <cstdint>
#include <string>
#include <thread>

#include "base/unique_fd.h"

namespace ptop {

// While it lives, what ptop and the programs that it starts write to standard error is kept off the
// terminal; it is all written there at the end. Does nothing if standard error is not a terminal.
// A thread of its own moves the bytes to a file. Past 256 MiB it keeps only the last 64 KiB, and says so.
class HeldErrors {
 public:
  HeldErrors();
  HeldErrors(const HeldErrors&) = delete;
  ~HeldErrors();

 private:
  void Collect();
  void Keep(std::string_view bytes);
  void Replay();

  UniqueFd terminal_;
  UniqueFd pipe_;
  UniqueFd stop_;
  UniqueFd file_;
  uint64_t filed_bytes_ = 0;
  std::string tail_;
  uint64_t skipped_bytes_ = 0;
  std::thread thread_;
};

}  // namespace ptop
