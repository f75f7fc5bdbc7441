#include "collector/rings/flood_filter.h"

#include <gmock/gmock.h>

#include "collector/rings/record_reader.h"
#include "tests/support/fake_ring.h"
#include "tests/support/record_builder.h"

namespace ptop {
namespace {

using testing::ElementsAre;

class FloodFilterTest : public testing::Test, public RecordSink {
 protected:
  static constexpr int kFlooder = 100;

  // The flooder has used up its allowance.
  FloodFilterTest() {
    reader_.AddId(1, 0);
    reader_.AddRing(Ring(&samples_.control, samples_.data, RingKind::kSamples));
    reader_.AddRing(Ring(&tasks_.control, tasks_.data, RingKind::kTasks));
    reader_.FilterFloods([this](const ShedMappings& shed) {
      std::string line = fmt::format("shed {}", shed.count);
      for (const ShedMappings::Range& range : shed.ranges)
        line +=
            fmt::format(" {:x}-{:x}{}", range.start.value, range.end.value, range.anonymous ? "" : " files");
      queue_.Post([this, line] { lines_.push_back(line); });
    });
    for (size_t i = 0; i < FloodFilter::kBurstRecords; ++i) Write(build_.Comm(kFlooder, kFlooder, "", now_));
    queue_.Post([this] { lines_.clear(); });
  }

  void Write(const std::string& record) {
    tasks_.Write(record);
    reader_.Read();
  }
  void Map(uint64_t start, const std::string& path, int pid = kFlooder) {
    Write(build_.Mmap({.pid = pid, .time = now_, .start = start, .path = path}));
  }
  void Sample(int tid) {
    samples_.Write(build_.Sample({.pid = kFlooder, .tid = tid, .time = now_}));
    reader_.Read();
  }
  std::vector<std::string> Lines() {
    queue_.Close();
    RecordDecoder decoder({{.attr = FakeAttr()}});
    queue_.Consume(decoder, *this);
    return lines_;
  }

  void OnSample(const SampleRecord& sample) override {
    lines_.push_back(fmt::format("sample {}", sample.tid));
  }
  void OnMmap(const MmapRecord& mmap) override { lines_.emplace_back(mmap.path); }
  void OnComm(const CommRecord& comm) override {
    lines_.push_back(fmt::format("{} is {}", comm.tid, comm.comm));
  }
  void OnFork(const TaskRecord& task) override { lines_.push_back(fmt::format("fork {}", task.tid)); }
  void OnExit(const TaskRecord& task) override { lines_.push_back(fmt::format("exit {}", task.tid)); }

  RecordQueue queue_{8 << 20};
  RecordReader reader_{{FakeAttr()}, queue_};
  RecordBuilder build_{FakeAttr()};
  FakeRing samples_{4096}, tasks_{4096};
  uint64_t now_ = 1;
  std::vector<std::string> lines_;
};

TEST_F(FloodFilterTest, ASampleGetsTheLatestMappingsAndWhereTheOthersWere) {
  Map(0x9000000, "/early");
  for (uint64_t page = 1; page <= 1000; ++page) Map(page << 12, "//anon");
  Map(0x1000, "/of another process", 200);
  for (size_t i = 0; i < FloodFilter::kHeldMappings; ++i) Map(0x1000, fmt::format("/{}", i));
  Sample(kFlooder);
  Sample(kFlooder);
  EXPECT_THAT(Lines(), ElementsAre("/of another process", "shed 1001 9000000-9001000 files 1000-3e9000", "/0",
                                   "/1", "/2", "/3", "/4", "/5", "/6", "/7", "sample 100", "sample 100"));
}

TEST_F(FloodFilterTest, ASampleGetsItsThreadsBirthAndLatestName) {
  for (int tid = 101; tid <= 1100; ++tid) {
    Write(build_.Fork(kFlooder, tid, kFlooder, now_));
    for (const char* name : {"first", "last"}) Write(build_.Comm(kFlooder, tid, name, now_));
    Write(build_.Exit(kFlooder, tid, now_));
  }
  Sample(1099);
  EXPECT_THAT(Lines(), ElementsAre("fork 1099", "1099 is last", "exit 1099", "sample 1099"));
}

TEST_F(FloodFilterTest, AForkInheritsWhatWasHeldAndAPauseEndsTheFlood) {
  Map(0x1000, "/inherited");
  Write(build_.Fork(101, 101, kFlooder, now_));
  Map(0x1000, "/held");
  now_ += 2 * kNanosPerSecond;
  Map(0x1000, "/at once");
  EXPECT_THAT(Lines(), ElementsAre("/inherited", "fork 101", "/held", "/at once"));
}

}  // namespace
}  // namespace ptop
