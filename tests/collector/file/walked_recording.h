#pragma once

#include <fcntl.h>

#include <string>
#include <vector>

#include "collector/file/file_header.h"
#include "collector/file/record_walk.h"
#include "collector/records/raw_record.h"
#include "tests/support/paths.h"

namespace ptop {

// What a walk over a recording gave.
struct WalkedRecording {
  Status status;
  FileHeader header;
  std::vector<uint64_t> sample_times;
  std::vector<std::string> warnings;
};

inline Status WalkInto(UniqueFd fd, WalkedRecording& walked, const std::function<void()>& at_each_sample) {
  ASSIGN_OR_RETURN(RecordingFiles files, RecordingFiles::Open(std::move(fd), "", "perf.data"));
  ASSIGN_OR_RETURN(walked.header, ReadFileHeader(files));
  const auto visit = [&](const TimedRecord& record) {
    if (HeaderOf(record.bytes, walked.header.swap).type != PERF_RECORD_SAMPLE) return OkStatus();
    walked.sample_times.push_back(
        StampOf(record.bytes, walked.header.events[0].attr, walked.header.swap).time);
    if (at_each_sample) at_each_sample();
    return OkStatus();
  };
  ASSIGN_OR_RETURN(walked.warnings, WalkRecords(files, walked.header, {.visit = visit}));
  return OkStatus();
}

inline WalkedRecording WalkDescriptor(int fd, const std::function<void()>& at_each_sample = nullptr) {
  WalkedRecording walked;
  walked.status = WalkInto(UniqueFd(fd), walked, at_each_sample);
  return walked;
}

inline WalkedRecording WalkBytes(const std::string& bytes) {
  const TempDir directory;
  return WalkDescriptor(open(directory.Write("perf.data", bytes).c_str(), O_RDONLY));
}

}  // namespace ptop
