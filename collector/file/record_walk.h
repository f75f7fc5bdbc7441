#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/status.h"
#include "collector/file/file_header.h"
#include "collector/file/recording_files.h"
#include "collector/file/time_order.h"

namespace ptop {

struct WalkOptions {
  // An error ends the walk, and gets the record's offset.
  std::function<Status(const TimedRecord&)> visit;
  std::function<void(uint64_t done_bytes, uint64_t total_bytes)> progress;
  // Without it, a record from a pipe or from compressed data may lose its unused stack bytes on the way.
  bool keep_layout = false;
  bool by_time = true;  // Else all records come in the file's order, which costs less.
};

// Visits all of a recording's records: the kernel's in time order, and perf's own as they come.
// Returns warnings. A pipe can be walked once.
StatusOr<std::vector<std::string>> WalkRecords(RecordingFiles& files, const FileHeader& header,
                                               const WalkOptions& options);

}  // namespace ptop
