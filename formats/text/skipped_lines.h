#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace ptop {

// Lines that a reader cannot make sense of. A few are usual: a tool's banner or warnings, or a last line that
// was cut. More mean that the file is not what it seemed, and that its figures would be wrong.
class SkippedLines {
 public:
  void Add(size_t number, std::string_view line);
  // Adds a note if there are any, and fails if they are too many beside `good_lines`.
  Status Report(size_t good_lines, std::string_view expected, std::vector<std::string>& notes) const;

 private:
  size_t count_ = 0;
  std::string first_;
};

}  // namespace ptop
