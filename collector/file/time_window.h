#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "collector/file/file_header.h"

namespace ptop {

// The parts of a recording that --time chooses.
class TimeWindow {
 public:
  // Takes `START,STOP` in seconds, with either end optional and blanks between several; or a list of `10%/2`
  // (the second tenth) and `0%-25%`, for which it asks for the recording's extent. Empty text keeps all.
  static StatusOr<TimeWindow> Parse(std::string_view text,
                                    const std::function<StatusOr<SampleTimes>()>& extent);

  bool Contains(uint64_t time) const;
  // How many nanoseconds of `times` are inside.
  uint64_t Overlap(SampleTimes times) const;

 private:
  std::vector<SampleTimes> ranges_;  // In order of their starts.
};

}  // namespace ptop
