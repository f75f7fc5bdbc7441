#include <fcntl.h>
#include <gmock/gmock.h>

#include "base/clock.h"
#include "collector/file/recording_source.h"
#include "tests/support/paths.h"
#include "tests/support/perf_data_builder.h"

namespace ptop {
namespace {

// As perf 6.16 writes it.
class OffCpuRecording : public testing::TestWithParam<bool> {
 protected:
  OffCpuRecording() {
    perf_event_attr attr = FakeAttr(PERF_SAMPLE_RAW);
    attr.config = PERF_COUNT_SW_BPF_OUTPUT;
    attr.sample_period = 1;
    file_ = {.events = {{"offcpu-time", attr}}, .big_endian = GetParam()};
  }

  std::string Payload(uint64_t low, uint64_t high, uint64_t nanos) const {
    return file_.Records()
        .Body()
        .Words({high << 32 | low, nanos, 3, PERF_CONTEXT_USER, 0x1010, 0x1021, 0})
        .U32(0)
        .bytes();
  }

  StatusOr<std::unique_ptr<ProfileSource>> Read(const std::string& records) {
    ReadOptions options{.resolve = {.needs = {.stacks = true}}};
    RETURN_IF_ERROR(ChooseColumns({.sort = "tid"}, options.store.query));
    query_ = options.store.query;
    UniqueFd fd(open(folder_.Write("perf.data", file_.Build(records)).c_str(), O_RDONLY));
    ASSIGN_OR_RETURN(recording_, Recording::Open(std::move(fd), "", "perf.data"));
    return recording_->Read(std::move(options));
  }

  TempDir folder_;
  PerfDataBuilder file_;
  Query query_;
  std::unique_ptr<Recording> recording_;
};

TEST_P(OffCpuRecording, WaitsHaveTheirThreadLengthAndStack) {
  const RecordBuilder make = file_.Records();
  const std::string records =
      make.Comm(100, 100, "server", 1) + make.Mmap({.time = 2, .start = 0x1000, .path = "/none/server"}) +
      make.Fork(100, 101, 100, 3) +
      // A long wait is written at once, by the task that gives way, and may have its thread first.
      make.Sample(
          {.cpu_mode = PERF_RECORD_MISC_KERNEL, .pid = 0, .time = 4, .raw = Payload(101, 100, 3000)}) +
      make.Sample(
          {.cpu_mode = PERF_RECORD_MISC_KERNEL, .pid = 0, .time = 5, .raw = Payload(100, 101, 2000)}) +
      make.Exit(100, 101, 6) + make.Exit(100, 100, 7) + make.Exit(9, 9, 60 * kNanosPerSecond) +
      // The sums of short ones come last.
      make.Sample({.pid = 0, .time = UINT64_MAX << 32, .period = 0, .raw = Payload(100, 100, 600)});
  const StatusOr<std::unique_ptr<ProfileSource>> source = Read(records);
  ASSERT_TRUE(source.ok()) << source.status();
  const Profile profile = (*source)->store().Export(query_);
  const Names& names = *profile.names;
  std::map<std::string, uint64_t> waits;
  for (const Profile::Stack& stack : profile.events[0].stacks) {
    std::string text = fmt::format("{}/{}", names[stack.context].pid, names[stack.context].tid);
    for (const FrameId frame : profile.events[0].FramesOf(stack))
      text += " " + FunctionName(names, names[frame].function);
    waits[text] += stack.period;
  }
  EXPECT_THAT(waits, testing::ElementsAre(testing::Pair("100/100 server+0x10 server+0x20", 600),
                                          testing::Pair("100/101 server+0x10 server+0x20", 5000)));
}

TEST_P(OffCpuRecording, AShortPayloadIsDamage) {
  EXPECT_THAT(MessageOf(Read(file_.Records().Sample({.raw = Payload(1, 1, 1).substr(0, 28)})).status()),
              testing::HasSubstr("off-CPU sample is shorter"));
}

INSTANTIATE_TEST_SUITE_P(BigEndian, OffCpuRecording, testing::Bool());

}  // namespace
}  // namespace ptop
