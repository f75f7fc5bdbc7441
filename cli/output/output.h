#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"

namespace ptop {

// Where results go. Main thread only.
class Output {
 public:
  virtual ~Output() = default;

  virtual Status Write(std::string_view bytes) = 0;
  // Without this call a regular file does not appear.
  virtual Status Finish() { return OkStatus(); }
};

// With `paged`, text longer than a terminal goes through $PAGER, else less, else cat.
std::unique_ptr<Output> StandardOutput(bool paged);

// Fails now if the path cannot be written. A regular file appears whole, with mode 0600, owned by the user
// who called sudo. A device or pipe is written in place. Links that others could have planted are refused.
StatusOr<std::unique_ptr<Output>> OpenOutputFile(const std::string& path);

// Prints a command's whole result, paged, and gives its exit status.
StatusOr<int> PrintText(std::string_view text);

// `name` is for the error.
Status WriteResults(int fd, std::string_view bytes, std::string_view name);
// The reader has gone, which ends ptop quietly.
bool IsClosedPipe(const Status& status);

}  // namespace ptop
