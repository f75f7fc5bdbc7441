#include "collector/file/file_limits.h"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collector/file/deferred_callchains.h"
#include "tests/collector/file/walked_recording.h"
#include "tests/support/compressed_records.h"
#include "tests/support/cost_cap.h"
#include "tests/support/perf_data_builder.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::HasSubstr;

class FileLimits : public testing::Test {
 protected:
  static std::string ErrorOf(const std::string& bytes) { return MessageOf(WalkBytes(bytes).status); }

  // Pipes in the header, and then the records 6,000 times.
  WalkedRecording WalkStream(const PerfDataBuilder& file, const std::string& records) const {
    folder_.Write("header", file.Build(""));
    folder_.Write("block", Repeated(records, 100));
    mkfifo((folder_ / "pipe").c_str(), 0600);
    const Subprocess writer({"sh", "-c", "exec >pipe; cat header $(yes block | head -n 60)"}, folder_.path());
    return WalkDescriptor(open((folder_ / "pipe").c_str(), O_RDONLY | O_CLOEXEC));
  }

  // A directory of empty files, but for the first.
  std::string ErrorOfDirectory(size_t files, const std::string& first) const {
    folder_.Write("data", PerfDataBuilder{.more_features = {{24, make_.Body().U64(1).bytes()}}}.Build(
                              make_.FinishedRound()));
    for (size_t file = 0; file < files; ++file)
      folder_.Write(fmt::format("data.{}", file), file == 0 ? first : "");
    return MessageOf(WalkDescriptor(open(folder_.path().c_str(), O_RDONLY | O_CLOEXEC)).status);
  }

  // An empty zstd frame that asks for a window of this size.
  std::string PieceWithWindow(int log) const {
    return make_.Bare(kRecordCompressed,
                      make_.Body().U32(ZSTD_MAGICNUMBER).U16((log - 10) << 11).Number(1, 3).bytes());
  }

  const RecordBuilder make_{FakeAttr()};
  const TempDir folder_;
  const CostCap cap_{256};
};

TEST_F(FileLimits, EventsAndIds) {
  PerfDataBuilder file{.events = {kMaxRecordedEvents, {"", FakeAttr()}}, .pipe = true};
  EXPECT_EQ(ErrorOf(file.Build("")), "");
  file.events.emplace_back();
  EXPECT_THAT(ErrorOf(file.Build("")), HasSubstr("limit of 4096 events"));

  SKIP_LARGE_INPUT_IN_GUEST();
  const std::string attr_with_ids = CompressedRecords(make_.Bare(kRecordAttr, std::string(65000, '\0')));
  EXPECT_THAT(ErrorOf(PerfDataBuilder{.pipe = true}.Build(Repeated(attr_with_ids, 600))),
              HasSubstr("or 4194304 ids"));
}

TEST_F(FileLimits, AHeaderSection) {
  const std::string size = make_.Body().U64(kMaxHeaderBytes + 1).bytes();
  const std::string path = folder_.Write("perf.data", PerfDataBuilder().Build("").replace(32, 8, size));
  ASSERT_EQ(truncate(path.c_str(), 2 * kMaxHeaderBytes), 0);
  EXPECT_THAT(MessageOf(WalkDescriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)).status),
              HasSubstr("its event attrs pass the limit of 64 MiB"));
}

TEST_F(FileLimits, CompressedBuildIds) {
  SKIP_LARGE_INPUT_IN_GUEST();
  const std::string entry = CompressedRecords(make_.Bare(kRecordBuildId, std::string(65000, 'x')));
  EXPECT_THAT(ErrorOf(PerfDataBuilder{.pipe = true}.Build(Repeated(entry, 20'000))),
              HasSubstr("its build ids pass the limit of 64 MiB"));
}

TEST_F(FileLimits, AStreamThatNeverEndsItsHeaderIsRefused) {
  SKIP_LARGE_INPUT_IN_GUEST();
  EXPECT_THAT(MessageOf(WalkStream({.pipe = true}, make_.Bare(999, std::string(60000, 'x'))).status),
              HasSubstr("a pipe may send 64 MiB before its first sample"));
}

TEST_F(FileLimits, AStreamThatNeverEndsARoundIsReadWhole) {
  SKIP_LARGE_INPUT_IN_GUEST();
  PerfDataBuilder file{.events = {{"cpu-clock", FakeAttr(PERF_SAMPLE_STACK_USER)}}, .pipe = true};
  file.events[0].attr.sample_stack_user = 60000;
  const WalkedRecording got =
      WalkStream(file, file.Records().Sample({.time = 1, .stack = std::string(60000, 's')}));
  EXPECT_EQ(got.sample_times.size(), 6000U) << got.status;
}

TEST_F(FileLimits, Expansion) {
  EXPECT_THAT(ErrorOf(PerfDataBuilder().Build(CompressedRecords(Repeated(make_.Bare(999, ""), 1 << 20)))),
              HasSubstr("more than the limit of 16384 to 1"));
  // Any run of this byte is a run of records, which zstd writes as four bytes for each 128 KiB.
  EXPECT_THAT(ErrorOf(PerfDataBuilder().Build(CompressedRecords(std::string(16 << 20, '\x7f')))),
              HasSubstr("more than the limit of 16384 to 1"));
}

TEST_F(FileLimits, WindowsOfZstd) {
  EXPECT_EQ(ErrorOf(PerfDataBuilder().Build(PieceWithWindow(27))), "");
  EXPECT_THAT(ErrorOf(PerfDataBuilder().Build(PieceWithWindow(28))), HasSubstr("a lower level of -z"));
  EXPECT_THAT(ErrorOfDirectory(40, PieceWithWindow(27)), HasSubstr("a lower level of -z"));
}

TEST_F(FileLimits, FilesInADirectory) {
  SKIP_LARGE_INPUT_IN_GUEST();
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = std::max<rlim_t>(descriptors.rlim_cur, 2 * kMaxDirectoryFiles);
  if (setrlimit(RLIMIT_NOFILE, &descriptors) != 0) GTEST_SKIP() << "the hard limit of descriptors is too low";
  EXPECT_EQ(ErrorOfDirectory(kMaxDirectoryFiles, ""), "");
  folder_.Write(fmt::format("data.{}", kMaxDirectoryFiles), "");
  EXPECT_THAT(ErrorOfDirectory(0, ""), HasSubstr("limit of 4096 data files"));
}

TEST_F(FileLimits, SamplesWhoseCallchainsNeverComeAreAllCounted) {
  SKIP_LARGE_INPUT_IN_GUEST();
  size_t delivered = 0;
  DeferredCallchains deferred([&](const SampleRecord& /*sample*/) { ++delivered; });
  const std::vector<std::byte> stack(60000);
  const std::vector<uint64_t> chain = {kContextUserDeferred, 1};
  for (int sample = 0; sample < 6000; ++sample) deferred.Hold({.callchain = chain, .user_stack = stack});
  EXPECT_GE(delivered, 6000 - kMaxDeferredBytes / stack.size());
  deferred.GiveUpAll();
  EXPECT_EQ(delivered, 6000U);
}

}  // namespace
}  // namespace ptop
