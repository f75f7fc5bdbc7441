#include "collector/file/record_walk.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "base/files.h"
#include "collector/file/record_types.h"
#include "collector/file/recording_source.h"
#include "tests/collector/file/walked_recording.h"
#include "tests/support/compressed_records.h"
#include "tests/support/perf_data_builder.h"

namespace ptop {
namespace {

std::string SamplesAtTimes(const std::vector<uint64_t>& times) {
  std::string records;
  for (const uint64_t time : times) records += RecordBuilder(FakeAttr()).Sample({.time = time});
  return records;
}

std::vector<uint64_t> TimesFromOne(size_t count) {
  std::vector<uint64_t> times(count);
  std::iota(times.begin(), times.end(), 1);
  return times;
}

TEST(RecordWalk, HoldsARecordBackUntilTheRoundAfterItsOwn) {
  const std::string round = RecordBuilder(FakeAttr()).FinishedRound();
  const std::string records =
      SamplesAtTimes({1, 4, 2}) + round + SamplesAtTimes({3, 7, 5}) + round + SamplesAtTimes({8, 6}) + round;
  EXPECT_EQ(WalkBytes(PerfDataBuilder().Build(records)).sample_times, TimesFromOne(8));
}

TEST(RecordWalk, SortsAFileWithNoRounds) {
  std::vector<uint64_t> times = TimesFromOne(2000);
  std::shuffle(times.begin(), times.end(), std::mt19937(1));
  EXPECT_EQ(WalkBytes(PerfDataBuilder().Build(SamplesAtTimes(times))).sample_times, TimesFromOne(2000));
}

TEST(TimeOrder, KeepsEqualTimesInOrderAndLetsTheOlderHalfGoAtItsLimit) {
  std::vector<uint64_t> offsets;
  TimeOrder order(4000, [&](const TimedRecord& record, bool /*borrowed*/) {
    offsets.push_back(record.offset);
    return OkStatus();
  });
  for (uint64_t offset = 1; offset <= 1000; ++offset) {
    ASSERT_TRUE(order.Add({.time = 1 + offset / 50, .offset = offset}).ok());
    ASSERT_LT(offset - offsets.size(), 200U);
  }
  EXPECT_TRUE(order.Missed(1));
  EXPECT_FALSE(order.Missed(21));
  ASSERT_TRUE(order.Finish().ok());
  EXPECT_EQ(offsets, TimesFromOne(1000));
}

TEST(RecordWalk, ReadsBothKindsOfCompressionWhereRecordsSpanPieces) {
  for (const uint32_t type : {kRecordCompressed, kRecordCompressed2}) {
    for (const size_t piece_size : {7, 60000}) {
      const std::string records = CompressedRecords(SamplesAtTimes(TimesFromOne(9000)), type, piece_size);
      const WalkedRecording got = WalkBytes(PerfDataBuilder().Build(records));
      EXPECT_EQ(got.sample_times, TimesFromOne(9000)) << got.status;
      EXPECT_THAT(got.warnings, testing::IsEmpty());
    }
  }
}

TEST(RecordWalk, RefusesCompressionThatIsNestedOrDamaged) {
  const auto error = [](const std::string& records) {
    return MessageOf(WalkBytes(PerfDataBuilder().Build(records)).status);
  };
  const RecordBuilder make(FakeAttr());
  const std::string once = CompressedRecords(SamplesAtTimes({1}), kRecordCompressed);
  EXPECT_THAT(error(CompressedRecords(once, kRecordCompressed)), testing::HasSubstr("holds compressed data"));
  EXPECT_THAT(error(make.Bare(kRecordCompressed, "not zstd at all!")),
              testing::HasSubstr("cannot decompress"));
}

TEST(RecordWalk, SkipsUnknownRecordsAndPayloadsThatFollowARecord) {
  const RecordBuilder make(FakeAttr());
  const std::string payload(300000, '\0');
  const std::string records = SamplesAtTimes({1}) + make.Bare(32769, "private!") +
                              make.Bare(kRecordTracingData, make.Body().U32(payload.size()).bytes()) +
                              payload + make.Bare(kRecordAuxTrace, make.Body().U64(payload.size()).bytes()) +
                              payload + SamplesAtTimes({2});
  const WalkedRecording got = WalkBytes(PerfDataBuilder{.pipe = true}.Build(records));
  EXPECT_EQ(got.sample_times, TimesFromOne(2));
  EXPECT_THAT(got.warnings, testing::ElementsAre(testing::HasSubstr("hardware trace")));
}

TEST(RecordWalk, ReadsEitherFormatFromAPipe) {
  for (const bool pipe_format : {false, true}) {
    int ends[2];
    ASSERT_EQ(pipe(ends), 0);
    ASSERT_TRUE(WriteAll(ends[1], PerfDataBuilder{.pipe = pipe_format}.Build(SamplesAtTimes({2, 1}))).ok());
    close(ends[1]);
    const WalkedRecording got = WalkDescriptor(ends[0]);
    EXPECT_EQ(got.sample_times, TimesFromOne(2)) << got.status;
    EXPECT_EQ(got.header.machine, "x86_64");
  }
}

TEST(RecordWalk, MergesTheFilesOfADirectory) {
  const TempDir directory;
  const PerfDataBuilder file{.more_features = {{24, ByteWriter(false).U64(1).bytes()}}};
  directory.Write("data", file.Build(SamplesAtTimes({3})));
  directory.Write("data.0", SamplesAtTimes({1, 5, 6}));
  directory.Write("data.1", "");
  directory.Write("data.2", CompressedRecords(SamplesAtTimes({2, 4}), kRecordCompressed));
  EXPECT_EQ(WalkDescriptor(open(directory.path().c_str(), O_RDONLY)).sample_times, TimesFromOne(6));
}

TEST(RecordWalk, AFileCutAnywhereGivesItsWholeRecordsAndAWarning) {
  const std::string records = SamplesAtTimes({1, 2, 3});
  const std::string whole = PerfDataBuilder().Build(records);
  const size_t start = whole.find(records);
  for (size_t size = start; size < whole.size(); size += 5) {
    const WalkedRecording got = WalkBytes(whole.substr(0, size));
    EXPECT_EQ(got.sample_times.size(), std::min<size_t>(3, (size - start) / (records.size() / 3)))
        << got.status;
    EXPECT_THAT(got.warnings, testing::ElementsAre(testing::HasSubstr("cut short"))) << size;
  }
}

TEST(RecordWalk, AnUnfinishedFileIsReadToItsEnd) {
  const std::string records = SamplesAtTimes({1, 2});
  std::string bytes = PerfDataBuilder().Build(records).replace(48, 8, 8, '\0');
  bytes.resize(bytes.find(records) + records.size());
  const WalkedRecording got = WalkBytes(bytes + std::string(64, '\0'));
  EXPECT_EQ(got.sample_times, TimesFromOne(2));
  EXPECT_THAT(got.warnings, testing::ElementsAre(testing::HasSubstr("unfinished")));
}

TEST(RecordWalk, DamageGetsAnErrorWithItsOffset) {
  for (const std::string& damage : {std::string(8, '\0'), SamplesAtTimes({2}).substr(0, 16)}) {
    const WalkedRecording got = WalkBytes(PerfDataBuilder().Build(SamplesAtTimes({1}) + damage));
    EXPECT_THAT(MessageOf(got.status), testing::HasSubstr("perf.data at offset 0x138: a record"));
  }
}

TEST(RecordWalk, AFileThatShrinksMeanwhileIsAnErrorAndNoCrash) {
  const TempDir directory;
  const std::string path =
      directory.Write("perf.data", PerfDataBuilder().Build(SamplesAtTimes(TimesFromOne(5000))));
  const WalkedRecording got =
      WalkDescriptor(open(path.c_str(), O_RDONLY), [&] { EXPECT_EQ(truncate(path.c_str(), 0), 0); });
  EXPECT_THAT(MessageOf(got.status), testing::HasSubstr("shrank"));
}

TEST(RecordWalk, RandomDamageGivesADumpOrAnErrorWithAnOffset) {
  std::mt19937 random(7);
  const TempDir directory;
  for (int trial = 0; trial < 300; ++trial) {
    const PerfDataBuilder file{.events = {2, {"event", FakeAttr(PERF_SAMPLE_CALLCHAIN)}},
                               .pipe = trial % 2 == 0};
    const RecordBuilder make = file.Records();
    const std::string records = make.Mmap({.path = "/a"}) + make.Sample({.time = 1, .callchain = {1, 2}});
    std::string bytes = file.Build(records + CompressedRecords(records, kRecordCompressed2));
    for (int flip = 0; flip < 4; ++flip) bytes[random() % bytes.size()] = static_cast<char>(random());
    auto recording = Recording::Open(UniqueFd(open(directory.Write("x", bytes).c_str(), O_RDONLY)), "", "x");
    const Status status =
        recording.ok() ? (*recording)->Dump([](std::string_view) { return OkStatus(); }) : recording.status();
    EXPECT_TRUE(status.ok() || MessageOf(status).starts_with("cannot read x at offset")) << status;
  }
}

}  // namespace
}  // namespace ptop
