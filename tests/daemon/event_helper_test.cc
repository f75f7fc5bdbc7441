#include "daemon/privilege/event_helper.h"

#include <gtest/gtest.h>

#include <functional>

#include "base/files.h"
#include "base/text.h"

namespace ptop {
namespace {

OpenRequest OwnClockRequest() {
  OpenRequest request{.tid = getpid()};
  request.attr.size = sizeof request.attr;
  request.attr.type = PERF_TYPE_SOFTWARE;
  request.attr.config = PERF_COUNT_SW_TASK_CLOCK;
  request.attr.exclude_kernel = true;
  return request;
}

TEST(EventHelper, OpensEventsAndGroups) {
  const std::unique_ptr<EventHelper> helper = EventHelper::Start().value();
  OpenRequest request = OwnClockRequest();
  request.attr.read_format = PERF_FORMAT_GROUP;
  const UniqueFd leader(helper->Open(request));
  ASSERT_TRUE(leader.valid()) << leader.get();
  request.group_fd = leader.get();
  const UniqueFd member(helper->Open(request));
  std::array<uint64_t, 3> counts{};
  ASSERT_EQ(read(leader.get(), counts.data(), sizeof counts), sizeof counts);
  EXPECT_EQ(counts[0], 2);

  request = OwnClockRequest();
  request.attr.config = 12345;
  EXPECT_EQ(helper->Open(request), -ENOENT);
}

TEST(EventHelper, RefusesAllButSampling) {
  std::vector<std::function<void(perf_event_attr&)>> changes = {
      [](perf_event_attr& attr) { attr.type = PERF_TYPE_BREAKPOINT; },
      [](perf_event_attr& attr) { attr.sample_type = PERF_SAMPLE_RAW; },
      [](perf_event_attr& attr) { attr.sample_type = PERF_SAMPLE_PHYS_ADDR; },
      [](perf_event_attr& attr) { attr.sample_type = PERF_SAMPLE_REGS_INTR; },
      [](perf_event_attr& attr) { attr.sigtrap = true; },
      [](perf_event_attr& attr) { attr.size = 4096; },
  };
  if (const StatusOr<std::string> type = ReadFile("/sys/bus/event_source/devices/uprobe/type"); type.ok()) {
    changes.emplace_back(
        [type](perf_event_attr& attr) { attr.type = ParseInteger<uint32_t>(Trim(*type)).value(); });
  }
  const std::unique_ptr<EventHelper> helper = EventHelper::Start().value();
  for (const auto& change : changes) {
    OpenRequest request = OwnClockRequest();
    change(request.attr);
    EXPECT_EQ(helper->Open(request), -EPERM);
  }
}

}  // namespace
}  // namespace ptop
