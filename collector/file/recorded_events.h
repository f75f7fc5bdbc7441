#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/byte_reader.h"
#include "collector/records/records.h"

namespace ptop {

// Of any size, older or newer than this build's. Its `size` stays as it was recorded, with zero made 64.
perf_event_attr ReadRecordedAttr(Bytes bytes, bool swap);

// Fills in what the attrs tell, and names the events that have no name.
void DescribeRecordedEvents(std::vector<RecordedEvent>& events);

// The attr's fields that are set, for --header.
std::string DescribeAttr(const perf_event_attr& attr);

bool HasBranchRecords(const perf_event_attr& attr);

}  // namespace ptop
