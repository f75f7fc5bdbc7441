#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/support/record_builder.h"

namespace ptop {

// Makes a perf.data file around some records. Event N has the id N + 1.
struct PerfDataBuilder {
  struct Event {
    std::string name;  // Without one, the file has no EVENT_DESC.
    perf_event_attr attr{};
  };

  std::vector<Event> events = {{"cpu-clock", FakeAttr()}};
  bool big_endian = false;
  bool pipe = false;
  bool one_group = false;
  uint32_t attr_size = PERF_ATTR_SIZE_VER7;
  size_t long_size = 8;
  std::string magic = "PERFILE2";
  std::string host_name = "elsewhere";
  std::string machine = "x86_64";
  std::map<uint32_t, std::string> more_features;

  RecordBuilder Records(size_t event = 0) const {
    return RecordBuilder(events[event].attr, event + 1, big_endian);
  }
  std::string Build(const std::string& records) const;
};

}  // namespace ptop
