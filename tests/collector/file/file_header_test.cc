#include "collector/file/file_header.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "collector/file/header_text.h"
#include "tests/collector/file/walked_recording.h"
#include "tests/support/perf_data_builder.h"

namespace ptop {
namespace {

TEST(FileHeader, IsTheSameInEveryFormatByteOrderWordSizeAndAttrSize) {
  for (int variant = 0; variant < 16; ++variant) {
    for (const uint32_t attr_size : {64, 112, 136, 256}) {
      SCOPED_TRACE(fmt::format("variant {}, attr size {}", variant, attr_size));
      perf_event_attr attr = FakeAttr();
      attr.precise_ip = 1;
      attr.freq = 1;
      const PerfDataBuilder file{.events = {{"first", attr}, {"second", FakeAttr()}},
                                 .big_endian = (variant & 1) != 0,
                                 .pipe = (variant & 2) != 0,
                                 .one_group = true,
                                 .attr_size = attr_size,
                                 .long_size = variant & 4 ? 4U : 8U,
                                 .magic = variant & 8 ? "PERFFILE" : "PERFILE2"};
      const WalkedRecording got =
          WalkBytes(file.Build(file.Records().Sample({.time = 9}) + file.Records(1).Sample({.time = 8})));
      ASSERT_TRUE(got.status.ok()) << got.status;
      EXPECT_THAT(got.sample_times, testing::ElementsAre(8, 9));
      EXPECT_THAT(got.warnings, testing::IsEmpty());
      EXPECT_EQ(got.header.host_name, "elsewhere");
      ASSERT_EQ(got.header.events.size(), 2U);
      EXPECT_TRUE(got.header.events[0].attr.precise_ip == 1 && got.header.events[0].attr.sample_id_all);
      EXPECT_EQ(got.header.events[0].description.frequency, 1000U);
      EXPECT_EQ(got.header.events[1].description.name, "second");
      EXPECT_EQ(got.header.events[1].description.group, 0);
    }
  }
}

TEST(FileHeader, NamesEventsFromTheirAttrsWhereItMust) {
  PerfDataBuilder file{.events = {3, {"", FakeAttr()}}};
  file.events[1].attr.type = PERF_TYPE_HARDWARE;
  file.events[1].attr.exclude_kernel = file.events[1].attr.exclude_hv = 1;
  file.events[1].attr.precise_ip = 2;
  file.events[2].attr.type = PERF_TYPE_HW_CACHE;
  file.events[2].attr.config = PERF_COUNT_HW_CACHE_LL | PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
  std::vector<std::string> names;
  for (const RecordedEvent& event : WalkBytes(file.Build("")).header.events)
    names.push_back(event.description.name);
  EXPECT_THAT(names, testing::ElementsAre("cpu-clock", "cycles:upp", "LLC-load-misses"));
}

TEST(FileHeader, ReadsBuildIdsOfAnyLengthButNotAGuests) {
  PerfDataBuilder file;
  const RecordBuilder make = file.Records();
  const auto entry = [&](uint16_t misc, std::string id, size_t size, const std::string& path) {
    id.resize(20);
    return make.Bare(0, make.Body().U32(-1).Raw(id).U32(size).Text(path).bytes(), misc);
  };
  file.more_features[2] = entry(PERF_RECORD_MISC_USER | 1 << 15, "AB", 3, "/sized") +
                          entry(PERF_RECORD_MISC_USER, "ABCDEFGH", 0, "/padded") +
                          entry(PERF_RECORD_MISC_GUEST_KERNEL, "ABCD", 0, "[guest.kernel.kallsyms]");
  EXPECT_THAT(
      WalkBytes(file.Build(make.FinishedRound())).header.build_ids,
      testing::ElementsAre(testing::Pair("/padded", "4142434445464748"), testing::Pair("/sized", "414200")));
}

TEST(FileHeader, IsDescribedInSafeText) {
  const PerfDataBuilder file{.events = {{"ev\x1b[2Jent", FakeAttr()}}, .host_name = "ho\nst\x07"};
  const std::string text = DescribeHeader(WalkBytes(file.Build(file.Records().FinishedRound())).header);
  EXPECT_THAT(text, testing::HasSubstr("# hostname : ho\\x0ast\\x07\n"));
  EXPECT_THAT(text, testing::HasSubstr("name = ev\\x1b[2Jent"));
  EXPECT_THAT(text, testing::HasSubstr("sample_type = IP|TID|TIME|CPU|PERIOD|IDENTIFIER"));
}

TEST(FileHeader, SaysWhatIsWrongAndWhere) {
  const auto error = [](const std::string& bytes) { return MessageOf(WalkBytes(bytes).status); };
  const std::string good = PerfDataBuilder().Build("");
  EXPECT_THAT(error(""), testing::HasSubstr("it is empty"));
  EXPECT_THAT(error("#!/bin/sh\necho hello\n"), testing::HasSubstr("not a perf.data file"));
  EXPECT_THAT(error(good.substr(0, 120)), testing::HasSubstr("offset 0x70: it ends before its event attrs"));
  EXPECT_THAT(error(std::string(good).replace(16, 1, 1, '\0')), testing::HasSubstr("offset 0x10: its attrs"));
}

}  // namespace
}  // namespace ptop
