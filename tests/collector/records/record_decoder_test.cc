#include "collector/records/record_decoder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "tests/support/record_builder.h"

namespace ptop {
namespace {

// Writes down each call as a line.
class TranscriptSink : public RecordSink {
 public:
  void OnSample(const SampleRecord& sample) override {
    lines.push_back(fmt::format("sample event {} period {}", sample.event, sample.period));
    if (inspect) inspect(sample);
  }
  void OnMmap(const MmapRecord& mmap) override {
    lines.push_back(fmt::format("mmap {} @{} {:x}+{:x} {:x} {} {} {}", mmap.pid, mmap.time, mmap.start.value,
                                mmap.length, mmap.offset.value, mmap.path, HexOf(mmap.build_id),
                                mmap.executable));
  }
  void OnComm(const CommRecord& comm) override {
    lines.push_back(fmt::format("comm {}/{} @{} {} {}", comm.pid, comm.tid, comm.time, comm.comm, comm.exec));
  }
  void OnFork(const TaskRecord& task) override {
    lines.push_back(fmt::format("fork {}/{} of {} @{}", task.pid, task.tid, task.parent_pid, task.time));
  }
  void OnSwitch(const SwitchRecord& change) override {
    lines.push_back(fmt::format("switch {} @{} {}", change.tid, change.time, change.out));
  }
  void OnLost(size_t /*event*/, uint64_t count) override { lines.push_back(fmt::format("lost {}", count)); }

  std::vector<std::string> Feed(RecordDecoder& decoder, const std::vector<std::string>& records) {
    for (const std::string& record : records) EXPECT_TRUE(decoder.Decode(AsBytes(record), *this).ok());
    return std::exchange(lines, {});
  }

  std::function<void(const SampleRecord&)> inspect;
  std::vector<std::string> lines;
};

perf_event_attr AttrWithEveryField() {
  perf_event_attr attr = FakeAttr(((PERF_SAMPLE_PHYS_ADDR << 1) - 1) | PERF_SAMPLE_CGROUP);
  attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_LOST;
  attr.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX;
  attr.sample_regs_user = 0x5;
  attr.sample_regs_intr = 0x8;
  attr.sample_stack_user = 64;
  return attr;
}

FakeSample SampleWithEveryField() {
  return {.ip = 0x401000,
          .pid = 7,
          .tid = 8,
          .time = 99,
          .address = 0xdada,
          .cpu = 3,
          .period = 500,
          .counters = {{1, 77}},
          .callchain = {PERF_CONTEXT_USER, 0x401000},
          .branches = {{0x10, 0x20, true, false, 300}},
          .user_registers = {1, 2},
          .stack = "twenty bytes of this",
          .weight = 42,
          .data_source = 0x142,
          .interrupt_registers = {9},
          .cgroup_id = 1234};
}

class RecordDecoderInEitherOrder : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(ByteOrders, RecordDecoderInEitherOrder, testing::Bool());

TEST_P(RecordDecoderInEitherOrder, ReadsEveryFieldOfASampleAlignedOrNot) {
  RecordDecoder decoder({{.attr = AttrWithEveryField()}}, GetParam());
  const std::string record =
      RecordBuilder(AttrWithEveryField(), 1, GetParam()).Sample(SampleWithEveryField());
  TranscriptSink sink;
  sink.inspect = [](const SampleRecord& got) {
    EXPECT_EQ(std::tuple(got.ip.value, got.pid, got.tid, got.time, got.address.value, got.cpu, got.period),
              std::tuple(0x401000U, 7, 8, 99U, 0xdadaU, 3, 500U));
    EXPECT_EQ(std::tuple(got.weight, got.data_source, got.cgroup_id), std::tuple(42U, 0x142U, 1234U));
    EXPECT_EQ(std::tuple(got.callchain.size(), got.callchain[0]), std::tuple(2U, PERF_CONTEXT_USER));
    EXPECT_EQ(std::tuple(got.user_registers.values[1], got.interrupt_registers.values[0]),
              std::tuple(2U, 9U));
    EXPECT_EQ(AsText(got.user_stack), "twenty bytes of this");
    ASSERT_EQ(got.branches.size(), 1U);
    const perf_branch_entry branch = got.branches[0];
    EXPECT_TRUE(branch.to == 0x20 && branch.mispred && !branch.predicted && branch.cycles == 300);
  };
  const std::string shifted = "x" + record;
  EXPECT_TRUE(decoder.Decode(AsBytes(shifted).subspan(1), sink).ok());
  EXPECT_EQ(sink.Feed(decoder, {record}).size(), 2U);
  EXPECT_EQ(decoder.TimeOf(AsBytes(record)), 99U);
  EXPECT_EQ(StampOf(AsBytes(record), AttrWithEveryField(), GetParam()).cpu, 3);
}

TEST_P(RecordDecoderInEitherOrder, ReadsSideBandRecords) {
  perf_event_attr attr = FakeAttr();
  attr.build_id = 1;
  RecordDecoder decoder({{.attr = attr}}, GetParam());
  const RecordBuilder make(FakeAttr(), 1, GetParam());
  EXPECT_THAT(
      TranscriptSink().Feed(
          decoder,
          {make.Mmap({.pid = 5, .time = 1, .start = 0x7000, .offset = 0x20, .path = "/a", .build_id = "AB"}),
           make.Comm(5, 6, "worker", 2, true), make.Fork(7, 8, 5, 3), make.Bare(999, "unknown!"),
           make.Stamped(PERF_RECORD_SWITCH, make.Body(), 5, 6, 4, PERF_RECORD_MISC_SWITCH_OUT)}),
      testing::ElementsAre("mmap 5 @1 7000+1000 20 /a 4142 true", "comm 5/6 @2 worker true",
                           "fork 7/8 of 5 @3", "switch 6 @4 true"));
}

TEST(RecordDecoder, IgnoresABuildIdFlagThatLeakedFromAnotherProfiler) {
  RecordDecoder decoder({{.attr = FakeAttr()}});
  const RecordBuilder make(FakeAttr());
  // Its length, 8, is where a device's major number would be.
  const std::string leaked = make.Mmap({.path = "/a", .build_id = "12345678"});
  const std::string injected = make.Mmap({.path = "/b", .build_id = std::string(20, 'A')});
  EXPECT_THAT(TranscriptSink().Feed(decoder, {leaked, injected}),
              testing::ElementsAre(testing::EndsWith("/a  true"), testing::EndsWith("4141 true")));
}

TEST(RecordDecoder, FindsEachSamplesEventByIdAndCountsOrphans) {
  const perf_event_attr other = FakeAttr(PERF_SAMPLE_ADDR);
  RecordDecoder decoder({{.attr = FakeAttr(), .ids = {1}}, {.attr = other, .ids = {2}}});
  const std::string late = RecordBuilder(other, 3).Sample({.period = 6});
  EXPECT_THAT(TranscriptSink().Feed(decoder, {RecordBuilder(other, 2).Sample({.period = 5}), late}),
              testing::ElementsAre("sample event 1 period 5"));
  EXPECT_EQ(decoder.orphan_samples(), 1U);
  decoder.AddId(3, 1);
  EXPECT_THAT(TranscriptSink().Feed(decoder, {late}), testing::ElementsAre("sample event 1 period 6"));
}

TEST(RecordDecoder, GivesEachGroupMemberItsChangeAndInheritedCountersOnePerThread) {
  for (const bool inherit : {false, true}) {
    perf_event_attr attr = FakeAttr(PERF_SAMPLE_READ);
    attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_LOST | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.inherit = inherit;
    RecordDecoder decoder({{.attr = attr, .ids = {1}}, {.attr = attr, .ids = {2}}});
    const RecordBuilder make(attr);
    EXPECT_THAT(TranscriptSink().Feed(decoder, {make.Sample({.tid = 1, .counters = {{1, 100}, {2, 7}}}),
                                                make.Sample({.tid = 1, .counters = {{1, 250}, {2, 7}}}),
                                                make.Sample({.tid = 2, .counters = {{1, 260}}})}),
                testing::ElementsAre("sample event 0 period 100", "sample event 1 period 7",
                                     "sample event 0 period 150",
                                     inherit ? "sample event 0 period 260" : "sample event 0 period 10"));
  }
}

TEST(RecordDecoder, CountsALossOnceThoughPerfRepeatsItInItsTotals) {
  perf_event_attr attr = FakeAttr();
  attr.read_format = PERF_FORMAT_LOST;
  RecordDecoder decoder({{.attr = attr, .ids = {1}}});
  const RecordBuilder make(attr);
  const auto lost_samples = [&](uint64_t count, uint64_t time) {
    return make.Stamped(PERF_RECORD_LOST_SAMPLES, make.Body().U64(count), 0, 0, time);
  };
  EXPECT_THAT(TranscriptSink().Feed(
                  decoder, {make.Lost(10, 5), lost_samples(4, 6), lost_samples(13, 0), make.Lost(2, 7)}),
              testing::ElementsAre("lost 10", "lost 4", "lost 3"));
}

TEST(RecordDecoder, ACompactCopyDecodesWithAShorterStackAndAllElse) {
  const std::string record = RecordBuilder(AttrWithEveryField()).Sample(SampleWithEveryField());
  RawSample raw, copied;
  ASSERT_TRUE(ParseSample(AsBytes(record), AttrWithEveryField(), raw));
  for (const auto& [limit, kept] : {std::pair(999, "twenty bytes of this"), {12, "twenty b"}, {0, ""}}) {
    std::vector<std::byte> copy(CompactSize(AsBytes(record), raw, limit));
    CopyCompact(AsBytes(record), raw, copy.data(), limit);
    ASSERT_TRUE(ParseSample(copy, AttrWithEveryField(), copied));
    EXPECT_LT(copy.size(), record.size());
    EXPECT_EQ(HeaderOf(copy).size, copy.size());
    EXPECT_EQ(AsText(copied.stack), kept);
    EXPECT_EQ(copied.cgroup_id, 1234U);
  }
}

TEST(RecordDecoder, RefusesEveryShortenedSample) {
  RecordDecoder decoder({{.attr = AttrWithEveryField()}});
  const RecordBuilder make(AttrWithEveryField());
  const std::string body = make.Sample(SampleWithEveryField()).substr(8);
  TranscriptSink sink;
  for (size_t size = 0; size < body.size(); ++size) {
    EXPECT_FALSE(decoder.Decode(AsBytes(make.Bare(PERF_RECORD_SAMPLE, body.substr(0, size))), sink).ok())
        << size;
  }
  EXPECT_THAT(sink.lines, testing::IsEmpty());
}

}  // namespace
}  // namespace ptop
