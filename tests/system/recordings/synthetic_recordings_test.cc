#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/paths.h"
#include "tests/support/perf_data_builder.h"
#include "tests/support/subprocess.h"
#include "tests/system/recordings/report_rows.h"

namespace ptop {
namespace {

// What this machine cannot record. Each test runs in both byte orders.
class SyntheticRecording : public testing::TestWithParam<bool> {
 protected:
  using Samples = std::map<std::string, uint64_t>;
  static constexpr uint64_t kInApp = 0x400100, kInLibrary = 0x700100;

  perf_event_attr& attr() { return file_.events[0].attr; }
  void Add(FakeSample sample) {
    sample.time = time_ += 1'000'000'000;
    records_ += file_.Records().Sample(sample);
  }
  std::string Save() const {
    const RecordBuilder make = file_.Records();
    return directory_.Write(
        "perf.data",
        file_.Build(make.Comm(100, 100, "app") + make.Mmap({.start = 0x400000, .path = "/opt/app"}) +
                    make.Mmap({.start = 0x700000, .path = "/opt/libx.so"}) + records_));
  }
  Outcome Report(std::vector<std::string> options) const {
    options.insert(options.begin(), {"report", "-i", Save()});
    return RunPtop(options);
  }

  PerfDataBuilder file_{.big_endian = GetParam()};
  std::string records_;
  uint64_t time_ = 0;
  TempDir directory_;
};
INSTANTIATE_TEST_SUITE_P(ByteOrders, SyntheticRecording, testing::Bool());

TEST_P(SyntheticRecording, CallchainsGiveChildrenEvenWhenDeferred) {
  attr() = FakeAttr(PERF_SAMPLE_CALLCHAIN);
  const RecordBuilder make = file_.Records();
  constexpr uint64_t kInKernel = 0xffffffff81000100, kDeferred = -640, kCookie = 77;
  Add({.ip = kInLibrary, .callchain = {PERF_CONTEXT_USER, kInLibrary, kInApp}});
  Add({.cpu_mode = PERF_RECORD_MISC_KERNEL,
       .ip = kInKernel,
       .callchain = {PERF_CONTEXT_KERNEL, kInKernel, kDeferred, kCookie}});
  records_ += make.Stamped(22, make.Body().Words({kCookie, 1, kInApp}), 100, 100, time_ + 1);
  ReportedRows rows = RowsByPtop(Save(), "dso", "--children").at(0);
  EXPECT_EQ(rows["app"], (ReportedRow{0, 0, 100}));
  EXPECT_EQ(rows["libx.so"], (ReportedRow{1, 1, 50}));
}

TEST_P(SyntheticRecording, GuestSamplesHaveRowsOnlyWithAGuestField) {
  Add({.ip = kInApp, .period = 50});
  Add({.cpu_mode = PERF_RECORD_MISC_GUEST_KERNEL, .ip = 0xffffffff81000000, .period = 30});
  Add({.cpu_mode = PERF_RECORD_MISC_GUEST_USER, .ip = kInApp, .period = 20});
  EXPECT_EQ(RowsByPtop(Save(), "dso").at(0), (ReportedRows{{"app", {1, 50}}}));
  EXPECT_THAT(Report({"-q", "-F", "overhead_us,overhead_guest_sys,overhead_guest_us,comm"}).out,
              testing::ContainsRegex("50.00% +30.00% +20.00% +app"));
}

TEST_P(SyntheticRecording, BranchStacksTurnOnBranchMode) {
  attr() = FakeAttr(PERF_SAMPLE_BRANCH_STACK);
  attr().branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
  Add({.ip = kInApp,
       .branches = {
           {kInApp, kInLibrary, true}, {kInLibrary, kInApp, false, true}, {kInApp, kInLibrary, true}}});
  EXPECT_EQ(SamplesOfRows(RowsByPtop(Save(), "dso_from,dso_to,mispredict", "").at(0)),
            (Samples{{"app|libx.so|Y", 2}, {"libx.so|app|N", 1}}));
  // perf's agreement shows that the file is what such a machine would write.
  const std::string options = "-b --no-children";
  EXPECT_EQ(RowsByPerf(Save(), "dso_from,mispredict", options),
            RowsByPtop(Save(), "dso_from,mispredict", options));
  EXPECT_EQ(SamplesOfRows(RowsByPtop(Save(), "dso", "--no-branch-stack").at(0)), (Samples{{"app", 1}}));
}

TEST_P(SyntheticRecording, MemoryRowsAreSharesOfTheWeight) {
  attr() = FakeAttr(PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC);
  Add({.ip = kInApp,
       .address = kInLibrary,
       .weight = 10,
       .data_source = PERF_MEM_S(LVL, L1) | PERF_MEM_S(LVL, HIT)});
  Add({.ip = kInApp,
       .address = kInApp,
       .weight = 90,
       .data_source = PERF_MEM_S(LVL, L3) | PERF_MEM_S(LVL, MISS)});
  EXPECT_THAT(Report({"-q", "--mem-mode", "-s", "mem,dso_daddr"}).out,
              testing::ContainsRegex("90.00%.* L3 miss +app *\n *10.00%.* L1 hit +libx.so"));
}

TEST_P(SyntheticRecording, RegistersGoByTheFilesArchitecture) {
  file_.machine = "armv7l";
  attr() = FakeAttr(PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
  attr().sample_regs_user = 1 << 13 | 1 << 15;
  attr().sample_regs_intr = 1 << 2 | 1 << 14;
  attr().sample_stack_user = 64;
  Add({.ip = kInApp,
       .user_registers = {0x7ff0, kInApp},
       .stack = ByteWriter(GetParam()).U64(0x1122).bytes(),
       .interrupt_registers = {0x2a, 0x99}});
  EXPECT_THAT(Report({"-D"}).out, testing::HasSubstr("... user regs: mask 0xa000 ABI 64-bit\n"
                                                     ".... sp    0x0000000000007ff0\n"
                                                     ".... pc    0x0000000000400100\n"
                                                     "... intr regs: mask 0x4004 ABI 64-bit\n"
                                                     ".... r2    0x000000000000002a\n"
                                                     ".... lr    0x0000000000000099\n"
                                                     "... ustack: size 8, offset 0x50\n"
                                                     "..... sp+0000: 0000000000001122\n"));
  EXPECT_EQ(SamplesOfRows(RowsByPtop(Save(), "reg.lr").at(0)), (Samples{{"0x99", 1}}));
  EXPECT_THAT(Report({"-s", "reg.r3"}).err, testing::HasSubstr("--intr-regs=r3"));
  EXPECT_THAT(Report({"-s", "reg.dx"}).err, testing::HasSubstr("arm, has no register dx"));
}

TEST_P(SyntheticRecording, ATimeWindowNeedsNoHelpFromTheHeader) {
  for (const uint64_t ip : {kInApp, kInApp, kInLibrary, kInLibrary, kInLibrary}) Add({.ip = ip});
  EXPECT_EQ(SamplesOfRows(RowsByPtop(Save(), "dso", "--time 2,3.5").at(0)),
            (Samples{{"app", 1}, {"libx.so", 1}}));
  EXPECT_EQ(SamplesOfRows(RowsByPtop(Save(), "dso", "--time 50%/2").at(0)), (Samples{{"libx.so", 3}}));
}

TEST_P(SyntheticRecording, CountsAndDumpsRecordsInSafeText) {
  Add({.ip = kInApp});
  records_ += file_.Records().Comm(100, 100, "a\x1b[2J", time_) + file_.Records().Lost(7, time_);
  EXPECT_THAT(
      Report({"--stats"}).out,
      testing::ContainsRegex("TOTAL events: +6\n.*MMAP2 events: +2 .*cpu-clock stats:\n +SAMPLE events: +1\n"
                             " +LOST_SAMPLES events: +7\n"));
  EXPECT_THAT(Report({"-D"}).out, testing::HasSubstr("PERF_RECORD_COMM: a\\x1b[2J:100/100"));
}

TEST_P(SyntheticRecording, SaysHowToRecordWhatIsMissing) {
  Add({.ip = kInApp});
  EXPECT_THAT(Report({"-b"}).err, testing::HasSubstr("perf record -b"));
  EXPECT_THAT(Report({"--mem-mode"}).err, testing::HasSubstr("perf mem record"));
  EXPECT_THAT(Report({"-s", "reg.dx"}).err, testing::HasSubstr("perf record -I"));
}

}  // namespace
}  // namespace ptop
