#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/byte_reader.h"
#include "base/status.h"
#include "collector/records/records.h"

namespace ptop {

// Adds events to a header, up to the limits.
class RecordedEventList {
 public:
  RecordedEventList(std::vector<RecordedEvent>& events, bool swap) : events_(events), swap_(swap) {}

  Status Add(const perf_event_attr& attr, Bytes ids);

 private:
  std::vector<RecordedEvent>& events_;
  bool swap_;
  uint64_t id_count_ = 0;
};

// An event's or a group's name, as safe text of bounded length.
std::string RecordedName(std::string_view text);

// Of any size, older or newer than this build's. Its `size` stays as it was recorded, with zero made 64.
perf_event_attr ReadRecordedAttr(Bytes bytes, bool swap);

// Fills in what the attrs tell, and names the events that have no name.
void DescribeRecordedEvents(std::vector<RecordedEvent>& events);

// One of a list of names with blanks between them, or `unknown-INDEX`.
std::string WordAt(std::string_view words, uint64_t index);

bool HasBranchRecords(const perf_event_attr& attr);

}  // namespace ptop
