#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/paths.h"
#include "tests/support/perf_data_builder.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

// Each report runs with 256 MiB of heap and a minute of CPU time.
class RecordingLimits : public testing::Test {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a sanitizer needs more address space than the cap leaves";
#endif
  }

  // Pipes in the header, and then the records again and again.
  Outcome ReportOnStream(const PerfDataBuilder& file, const std::string& records, int times) const {
    std::string block;
    for (int copy = 0; copy < 100; ++copy) block += records;
    directory_.Write("header", file.Build(""));
    directory_.Write("block", block);
    return RunShell(fmt::format("ulimit -d 262144; ulimit -t 60; cat header $(yes block | head -n {}) | "
                                "'{}' report -i - --format json -s dso",
                                times / 100, PtopPath()),
                    directory_.path());
  }

  TempDir directory_;
};

TEST_F(RecordingLimits, AStreamThatNeverEndsARoundIsReadInBoundedMemory) {
  PerfDataBuilder file{.events = {{"cpu-clock", FakeAttr(PERF_SAMPLE_STACK_USER)}}, .pipe = true};
  file.events[0].attr.sample_stack_user = 60000;
  const Outcome outcome =
      ReportOnStream(file, file.Records().Sample({.time = 1, .stack = std::string(60000, 's')}), 6000);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, testing::ContainsRegex("\"samples\": ?6000,"));
}

TEST_F(RecordingLimits, AStreamThatNeverEndsItsHeaderIsRefused) {
  const PerfDataBuilder file{.pipe = true};
  const Outcome outcome = ReportOnStream(file, file.Records().Bare(999, std::string(60000, 'x')), 6000);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::HasSubstr("a pipe may send 64 MiB before its first sample"));
}

}  // namespace
}  // namespace ptop
