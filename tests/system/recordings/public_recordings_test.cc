#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "tests/support/paths.h"
#include "tests/support/subprocess.h"
#include "tests/system/recordings/report_rows.h"

namespace ptop {
namespace {

// Recordings from other projects' test data. Their licences differ, so they are kept outside this one.
std::string PublicRecordingPath(const std::string& name) {
  return SourcePath("../shared/perfdata/" + name + ".data");
}

class PublicRecordings : public testing::Test {
 protected:
  void SetUp() override {
    const std::string path = PublicRecordingPath("x86_64-group-4.14");
    if (access(path.c_str(), R_OK) != 0) GTEST_SKIP() << "the public recordings are not there: " << path;
  }

  // perf's faults differ by version, and 6.1's are known for these files.
  static bool HasKnownPerf() { return RunShell("perf version").out.starts_with("perf version 6.1."); }
};

const std::pair<const char*, std::vector<uint64_t>> kPublicSamplesPerEvent[] = {
    {"aarch64-branch-hwindex-5.15", {5}},
    {"aarch64-pipe-zstd-6.5", {8}},
    {"aarch64-simpleperf-abi32-regs", {1}},
    {"aarch64-simpleperf-userstack", {8}},
    {"arm32-six-events-3.4", {669, 644, 633, 613, 640, 694}},
    {"i686-six-events-3.4", {147, 155, 116, 89, 95, 101}},
    {"x86_64-branch-4.14", {13}},
    {"x86_64-branch-spec-5.19", {8}},
    {"x86_64-callgraph-branch-3.8", {1856}},
    {"x86_64-dwarf-gcc-4.18", {45}},
    {"x86_64-dwarf-zstd-tracepoint-5.18", {233, 9}},
    {"x86_64-group-4.14", {7, 6}},
    {"x86_64-group-lost-samples-4.4", {97, 80, 14}},
    {"x86_64-group-read-lost-attr136", {34, 34}},
    {"x86_64-hybrid-5.15", {7}},
    {"x86_64-lbr-callstack-5.4", {29}},
    {"x86_64-mem-weight-struct-5.17", {14}},
    {"x86_64-pipe-6.12", {9}},
    {"x86_64-pipe-compressed2-6.16", {547}},
    {"x86_64-pipe-throttle-3.4", {193, 4082}},
    {"x86_64-simpleperf-branch-lost", {150}},
    {"x86_64-simpleperf-group-read", {12, 12}},
    {"x86_64-switch-namespaces-4.14", {2}},
    {"x86_64-v1-magic-3.3", {917, 917, 6, 6}},
};

TEST_F(PublicRecordings, HaveTheirKnownSamplesInPerfsRows) {
  const bool ask_perf = HasKnownPerf();
  for (const auto& [name, expected] : kPublicSamplesPerEvent) {
    SCOPED_TRACE(name);
    const std::string path = PublicRecordingPath(name), options = "--no-children --no-branch-stack";
    const std::vector<ReportedRows> ours = RowsByPtop(path, "comm,dso", options);
    std::vector<uint64_t> samples;
    samples.reserve(ours.size());
    for (const ReportedRows& rows : ours) samples.push_back(TotalOfRows(rows).samples);
    EXPECT_EQ(samples, expected);
    if (!ask_perf) continue;
    const std::vector<ReportedRows> theirs = RowsByPerf(path, "comm,dso", options + " --kallsyms /dev/null");
    if (theirs.empty()) continue;  // Too new for it.
    EXPECT_EQ(ours, theirs);
  }
}

TEST_F(PublicRecordings, HavePerfsBranchAndMemoryRows) {
  if (!HasKnownPerf()) GTEST_SKIP() << "this needs perf 6.1";
  const auto compare = [](const std::string& name, const std::string& keys, const std::string& mode) {
    const std::string path = PublicRecordingPath(name), options = "--no-children " + mode;
    const std::vector<ReportedRows> theirs = RowsByPerf(path, keys, options + " --kallsyms /dev/null");
    EXPECT_EQ(theirs.size(), 1U);
    EXPECT_EQ(RowsByPtop(path, keys, options), theirs) << name;
  };
  for (const auto& recording : kPublicSamplesPerEvent) {
    const std::string name = recording.first;
    if (name.find("branch") != std::string::npos) compare(name, "dso_from,dso_to,mispredict", "-b");
  }
  compare("x86_64-mem-weight-struct-5.17", "mem,snoop,tlb,locked,local_weight", "--mem-mode");
}

TEST_F(PublicRecordings, AreDumpedUnderTheirOwnArchitecturesRegisterNames) {
  const auto dump = [](const char* name) {
    return RunPtop({"report", "-f", "-D", "-i", PublicRecordingPath(name)}).out;
  };
  EXPECT_THAT(
      dump("aarch64-simpleperf-userstack"),
      testing::AllOf(testing::HasSubstr("user regs: mask 0x1ffffffff ABI 64-bit\n.... x0    0x"),
                     testing::HasSubstr("\n.... lr    0x"), testing::HasSubstr("\n... ustack: size ")));
  EXPECT_THAT(dump("x86_64-dwarf-gcc-4.18"), testing::HasSubstr("\n.... SP    0x00007ffd404ac008\n"));
  EXPECT_THAT(
      dump("x86_64-branch-4.14"),
      testing::HasSubstr("branch stack: nr:32\n.....  0: ffffffffb4208e16 -> ffffffffb42071e3 4 cycles  P"));
}

}  // namespace
}  // namespace ptop
