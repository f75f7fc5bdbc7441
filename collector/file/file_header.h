#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/byte_reader.h"
#include "base/status.h"
#include "collector/file/recording_files.h"
#include "collector/records/records.h"

namespace ptop {

// In the clock of the samples. Both ends are inside.
struct SampleTimes {
  uint64_t first = 0;
  uint64_t last = 0;
};

// What a recording says about itself. Its text is untrusted, but for the names of events and groups.
struct FileHeader {
  enum class State {
    kWhole,
    kUnfinished,  // perf did not get to write the size of the data, or anything after it.
    kCut,
  };

  int version = 2;
  bool pipe_format = false;
  bool swap = false;
  State state = State::kWhole;
  uint64_t data_offset = 0;
  uint64_t data_size = UINT64_MAX;
  std::vector<RecordedEvent> events;

  std::string host_name;
  std::string kernel_release;
  std::string machine;
  uint32_t cpus = 0;
  bool directory_format = false;
  std::optional<SampleTimes> sample_times;
  uint64_t epoch_offset_nanos = 0;  // As RecordOrigin has it. perf record -k saves it.
  std::map<std::string, std::string, std::less<>> build_ids;
  // All that --header shows of the features, in their order.
  std::vector<std::pair<std::string, std::string>> facts;
};

// For a directory, this adds its other files to `files`.
StatusOr<FileHeader> ReadFileHeader(RecordingFiles& files);

}  // namespace ptop
