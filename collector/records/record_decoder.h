#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/byte_reader.h"
#include "base/status.h"
#include "collector/records/records.h"

namespace ptop {

// Turns the kernel's raw records, from a ring or a file, into calls on a sink. One thread at a time.
class RecordDecoder {
 public:
  explicit RecordDecoder(std::vector<RecordedEvent> events, bool foreign_byte_order = false);

  // For a descriptor that was opened later.
  void AddId(uint64_t id, size_t event);
  // `record` starts at its header. A sample that read a group becomes one for each member that counted.
  // Unknown types are skipped. With `trimmed`, its samples are marked so.
  Status Decode(Bytes record, RecordSink& sink, bool trimmed = false);
  // Zero for a record that has none.
  uint64_t TimeOf(Bytes record) const;
};

}  // namespace ptop
