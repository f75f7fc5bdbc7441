#include "collector/rings/record_reader.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <deque>
#include <map>
#include <random>

#include "base/clock.h"
#include "collector/proc/sample_clock.h"
#include "tests/support/fake_ring.h"
#include "tests/support/record_builder.h"

namespace ptop {
namespace {

using testing::ElementsAre;

struct RingTranscript : RecordSink {
  void OnSample(const SampleRecord& sample) override {
    lines.push_back(fmt::format("sample {}", sample.tid));
    times.push_back(sample.time);
    stacks.emplace_back(AsText(sample.user_stack));
    trimmed += sample.trimmed;
    leaves += sample.callchain.empty();
  }
  void OnMmap(const MmapRecord& mmap) override { lines.push_back(fmt::format("mmap {}", mmap.pid)); }
  void OnComm(const CommRecord& comm) override { lines.push_back(fmt::format("exec {}", comm.tid)); }
  void OnFork(const TaskRecord& task) override { lines.push_back(fmt::format("fork {}", task.tid)); }
  void OnExit(const TaskRecord& task) override { lines.push_back(fmt::format("exit {}", task.tid)); }

  std::vector<std::string> lines;
  std::vector<uint64_t> times;
  std::vector<std::string> stacks;
  size_t trimmed = 0;
  size_t leaves = 0;
};

class RecordReaderTest : public testing::Test {
 protected:
  static perf_event_attr StackAttr() {
    perf_event_attr attr = FakeAttr(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
    attr.sample_stack_user = 8192;
    return attr;
  }

  RecordReaderTest() { reader_.AddId(1, 0); }

  FakeRing& NewRing(RingKind kind) {
    FakeRing& ring = rings_.emplace_back(128 << 10);
    reader_.AddRing(Ring(&ring.control, ring.data, kind));
    return ring;
  }
  void Sample(int pid, int tid = 0) {
    samples_.Write(build_.Sample({.pid = pid, .tid = tid, .time = ++now_}));
  }

  RingTranscript Finish() {
    reader_.Read();
    queue_.Close();
    RecordDecoder decoder({{.attr = StackAttr()}});
    RingTranscript transcript;
    queue_.Consume(decoder, transcript);
    return transcript;
  }

  RecordQueue queue_{1 << 20};
  RecordReader reader_{{StackAttr()}, queue_};
  RecordBuilder build_{StackAttr()};
  std::deque<FakeRing> rings_;
  FakeRing& samples_ = NewRing(RingKind::kSamples);
  FakeRing& tasks_ = NewRing(RingKind::kTasks);
  uint64_t now_ = 0;
};

TEST_F(RecordReaderTest, MergesRingsByTimeAcrossTheirEnds) {
  std::vector<FakeRing*> cpus = {&samples_, &NewRing(RingKind::kSamples), &NewRing(RingKind::kSamples)};
  std::mt19937 random(3);
  std::vector<std::string> stacks;
  while (stacks.size() < 300) {
    for (int count = random() % 12; count > 0; --count) {
      stacks.emplace_back(8 * (1 + random() % 100), 'a' + now_ % 26);
      cpus[random() % cpus.size()]->Write(build_.Sample(
          {.time = ++now_, .callchain = std::vector<uint64_t>(random() % 9), .stack = stacks.back()}));
    }
    ASSERT_TRUE(reader_.Read().complete);
    for (const FakeRing* ring : cpus) ASSERT_EQ(ring->control.data_tail, ring->control.data_head);
  }
  EXPECT_GT(samples_.control.data_head, 4 * samples_.data.size());
  const RingTranscript transcript = Finish();
  EXPECT_TRUE(std::is_sorted(transcript.times.begin(), transcript.times.end()));
  EXPECT_EQ(transcript.stacks, stacks);
}

TEST_F(RecordReaderTest, AMappingPrecedesTheSampleThatFollowsItOnAnotherCpu) {
  Sample(100);
  tasks_.Write(build_.Mmap({.time = ++now_, .path = "/lib/a.so"}));
  Sample(100);
  EXPECT_TRUE(reader_.Read().saw_mappings);
  EXPECT_THAT(Finish().lines, ElementsAre("sample 100", "mmap 100", "sample 100"));
}

TEST_F(RecordReaderTest, OverloadTrimsThenStripsThenDropsButKeepsEveryMapping) {
  constexpr size_t kSamples = 3000;
  const std::string sample = build_.Sample({.callchain = {1, 2}, .stack = std::string(8192, 's')});
  for (size_t count = 0; count < kSamples; ++count) {
    samples_.Write(sample);
    if (count % 100 == 0) tasks_.Write(build_.Mmap({.path = "/lib/a.so"}));
    ASSERT_TRUE(reader_.Read().complete);
  }
  const RingTranscript transcript = Finish();
  const ReadTally tally = reader_.tallies()[0];
  EXPECT_EQ(tally.admitted, kSamples);
  EXPECT_GT(tally.dropped, 0U);
  EXPECT_EQ(transcript.stacks.size() + tally.dropped, kSamples);
  EXPECT_EQ(std::count(transcript.lines.begin(), transcript.lines.end(), "mmap 100"), 30);
  std::vector<size_t> sizes;
  for (const std::string& stack : transcript.stacks) sizes.push_back(stack.size());
  EXPECT_EQ(transcript.trimmed, sizes.size() - std::count(sizes.begin(), sizes.end(), 8192));
  EXPECT_EQ(transcript.leaves, static_cast<size_t>(std::count(sizes.begin(), sizes.end(), 0)));
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  EXPECT_THAT(sizes, ElementsAre(8192, 4096, 0));
}

TEST_F(RecordReaderTest, MappingsWaitInTheirRingOnceTheQueueIsPastFull) {
  const std::string mmap = build_.Mmap({.path = std::string(4000, 'p')});
  do {
    tasks_.Write(mmap);
  } while (reader_.Read().complete);
  EXPECT_EQ(tasks_.control.data_head - tasks_.control.data_tail, mmap.size());
}

TEST_F(RecordReaderTest, LostSamplesAndLostMappingsAreCountedApart) {
  samples_.Write(build_.Lost(5, 1));
  tasks_.Write(build_.Lost(2, 2));
  reader_.Read();
  EXPECT_EQ(reader_.tallies()[0].reported_lost, 5U);
  EXPECT_EQ(reader_.lost_records(RingKind::kTasks), 2U);
  EXPECT_TRUE(reader_.TakeLossSuspected());
  EXPECT_FALSE(reader_.TakeLossSuspected());
}

TEST_F(RecordReaderTest, AMalformedRecordDoesNotStopTheRing) {
  samples_.Write(std::string(64, '\0'));
  EXPECT_TRUE(reader_.Read().complete);
  Sample(100);
  EXPECT_THAT(Finish().lines, ElementsAre("sample 100"));
}

TEST_F(RecordReaderTest, OnlyOneOfTwoOverlappingEventsCountsAtATime) {
  const RecordBuilder replacement(StackAttr(), 2);
  for (const int moment : {1, 2}) {
    Sample(100, 100 + moment);
    samples_.Write(replacement.Sample({.tid = 200 + moment, .time = ++now_}));
    reader_.Read();
    reader_.RemoveId(1);
    reader_.AddId(2, 0);
  }
  EXPECT_THAT(Finish().lines, ElementsAre("sample 101", "sample 202"));
}

TEST_F(RecordReaderTest, AThreadWithTwoEventsIsCountedOnce) {
  const RecordBuilder twin(StackAttr(), 2);
  reader_.AddId(2, 0);
  reader_.ExpectTwins();
  Sample(100, 101);
  samples_.Write(twin.Sample({.tid = 101, .time = ++now_}));
  samples_.Write(twin.Sample({.tid = 102, .time = ++now_}));
  tasks_.Write(build_.Fork(100, 101, 100, ++now_));
  tasks_.Write(twin.Fork(100, 101, 100, ++now_));
  samples_.Write(twin.Sample({.tid = 101, .time = ++now_}));
  EXPECT_THAT(Finish().lines, ElementsAre("sample 101", "sample 102", "fork 101", "sample 101"));
}

TEST_F(RecordReaderTest, FollowsDescendantsThroughExecButNotAReusedPid) {
  FollowedTasks followed(true);
  followed.Add({100, 100}, true);
  followed.Screen();
  reader_.SetFilter([&](const RingRecord& record) { return followed.Admits(record); });
  tasks_.Write(build_.Fork(200, 200, 100, ++now_));
  tasks_.Write(build_.Fork(200, 201, 200, ++now_));
  tasks_.Write(build_.Fork(300, 300, 1, ++now_));
  tasks_.Write(build_.Mmap({.pid = 300, .time = ++now_, .path = "/other"}));
  Sample(300);
  // The second thread calls exec, and takes the first one's number.
  tasks_.Write(build_.Exit(200, 200, ++now_));
  tasks_.Write(build_.Comm(200, 200, "next", ++now_, true));
  now_ += kNanosPerSecond;
  Sample(200);
  tasks_.Write(build_.Exit(200, 200, ++now_));
  Sample(200);
  tasks_.Write(build_.Fork(200, 200, 1, ++now_));
  Sample(200);
  EXPECT_THAT(Finish().lines, ElementsAre("fork 200", "fork 201", "exit 200", "exec 200", "sample 200",
                                          "exit 200", "sample 200"));
  EXPECT_THAT(followed.Living(), ElementsAre(TaskId{100, 100}));
}

TEST_F(RecordReaderTest, OneThreadIsFollowedWithoutItsSiblingsAndForgottenAfterItsExit) {
  FollowedTasks followed(true);
  followed.Add({100, 101}, false);
  followed.Screen();
  reader_.SetFilter([&](const RingRecord& record) { return followed.Admits(record); });
  Sample(100, 100);
  Sample(100, 101);
  tasks_.Write(build_.Exit(100, 101, ++now_));
  now_ += kNanosPerSecond;
  Sample(100, 101);
  EXPECT_THAT(Finish().lines, ElementsAre("sample 101", "exit 101"));
  EXPECT_FALSE(followed.HasProcess(100));
}

TEST_F(RecordReaderTest, TasksWhoseExitsWereLostAreForgotten) {
  constexpr int kBeyondAnyPid = 5'000'000;
  FollowedTasks followed(true);
  followed.Add({getpid(), getpid()}, true);
  for (int pid = kBeyondAnyPid; pid < kBeyondAnyPid + 20'000; ++pid) followed.Add({pid, pid}, true);
  followed.Screen();
  reader_.SetFilter([&](const RingRecord& record) { return followed.Admits(record); });
  Sample(kBeyondAnyPid);
  now_ = SampleClockNanos() + 60 * kNanosPerSecond;
  Sample(kBeyondAnyPid + 1);
  EXPECT_THAT(Finish().lines, ElementsAre("sample 5000000"));
  EXPECT_THAT(followed.Processes(), ElementsAre(getpid()));
}

TEST_F(RecordReaderTest, AUsersProcessesAreFoundAtExecAndByDescent) {
  std::map<int, uid_t> owners = {{100, 0}, {200, 1000}};
  UserFilter filter(
      1000, [&](int pid) { return owners.contains(pid) ? std::optional(owners[pid]) : std::nullopt; });
  reader_.SetFilter([&](const RingRecord& record) { return filter.Admits(record); });
  Sample(100);
  tasks_.Write(build_.Fork(201, 201, 200, ++now_));
  Sample(201);  // It is gone by the time that we ask.
  reader_.Read();
  owners[100] = 1000;
  tasks_.Write(build_.Comm(100, 100, "shell", ++now_, true));
  Sample(100);
  EXPECT_THAT(Finish().lines, ElementsAre("fork 201", "sample 201", "exec 100", "sample 100"));
}

}  // namespace
}  // namespace ptop
