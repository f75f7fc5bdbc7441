#pragma once

#include <unistd.h>

#include <cstdint>
#include <string_view>

#include "base/clock.h"

namespace ptop {

// A line on the terminal, from the moment that a step turns out to be long until it ends.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine();

  bool due() const { return on_terminal_ && NowNanos() >= next_nanos_; }
  // Does nothing unless it is due.
  void Show(std::string_view text);

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  uint64_t next_nanos_ = NowNanos() + 500 * kNanosPerMilli;
  bool shown_ = false;
};

}  // namespace ptop
