#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>

#include "collector/records/raw_record.h"
#include "collector/records/records.h"

namespace ptop {

// From perf 6.16, a sample of `perf record --off-cpu` is a BPF program's output. Its own fields are zeros or
// tell of whichever task wrote it; the wait is in its raw data. Holds an entry for each thread of a
// recording.
class OffCpuPayloads {
 public:
  static bool CarriedBy(const RecordedEvent& event);

  void NoteThread(int32_t pid, int32_t tid) { process_of_[tid] = pid; }
  // Puts the wait's thread, length, stack and cgroup in the sample's fields. False if the data is too short.
  bool Unpack(RawSample& sample, bool swap) const;

 private:
  absl::flat_hash_map<int32_t, int32_t> process_of_;
};

}  // namespace ptop
