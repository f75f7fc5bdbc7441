// ptop diff and the files that people bring, as a user types it.
#include <gmock/gmock.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "base/files.h"
#include "formats/pprof_gzip.h"
#include "symbols/binary.h"
#include "tests/support/foreign_pprof.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::HasSubstr;

class DiffCommandTest : public testing::Test {
 protected:
  Outcome Shell(const std::string& script) const {
    return RunShell(fmt::format("export ptop='{}' quarters='{}' HOME=$PWD; unset PERF_CONFIG; {}", PtopPath(),
                                ProgramPath("quarters"), script),
                    folder_.path());
  }
  nlohmann::json EventOf(const std::string& script) const {
    const Outcome outcome = Shell(script + " --format json");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out)["events"][0];
  }
  void WriteRun(const std::string& name, int parse, int render) const {
    std::filesystem::create_directories(std::filesystem::path(folder_ / name).parent_path());
    folder_.Write(name, fmt::format("main;parse {}\nmain;render {}\n", parse, render));
  }

  TempDir folder_;
};

TEST_F(DiffCommandTest, LeadsWithTheTotalAndGatesByItsStatus) {
  WriteRun("old.folded", 1000, 3000);
  WriteRun("new.folded", 1400, 3000);
  const Outcome failed = Shell("$ptop diff old.folded new.folded --fail-above 5");
  EXPECT_EQ(failed.status, 3);
  EXPECT_THAT(failed.out, testing::StartsWith("# Total folded: 4.00K → 4.40K, +10%"));
  EXPECT_THAT(failed.out, testing::ContainsRegex("\\+400\\* +\\+40% +\\[.\\] parse"));
  EXPECT_THAT(failed.err, HasSubstr("parse grew by 10.00% of the old total"));
  EXPECT_EQ(Shell("$ptop diff old.folded new.folded --fail-above 11").status, 0);
  EXPECT_EQ(Shell("$ptop diff new.folded old.folded --fail-above 0").status, 0);
  EXPECT_EQ(Shell("$ptop diff old.folded new.folded --fail-above 5% -E 1 -s comm -o diff.html").status, 3);
  EXPECT_EQ(Shell("$ptop diff old.folded new.folded --fail-above much").status, 2);
  EXPECT_EQ(Shell("$ptop diff old.folded new.folded --by rates").status, 2);
  const nlohmann::json event = EventOf("$ptop diff old.folded new.folded --no-children");
  EXPECT_EQ(event["comparison"]["basis"], "totals");
  EXPECT_EQ(event["rows"][0]["overhead_change_of_total"], 10);
  EXPECT_EQ(event["rows"][1]["overhead_significant"], false);
}

TEST_F(DiffCommandTest, TakesFoldersOfRuns) {
  int run = 0;
  for (const int parse : {1000, 2000, 600, 1500}) {
    WriteRun(fmt::format("old/{}.folded", ++run), parse, 3000);
    WriteRun(fmt::format("same/{}.folded", run), parse + 400, 3000);
    WriteRun(fmt::format("slow/{}.folded", run), parse, 3400);
  }
  folder_.Write("old/README", "From the main branch.\n");
  const Outcome same = Shell("$ptop diff old same/ --fail-above 1");
  EXPECT_EQ(same.status, 0);
  EXPECT_THAT(same.out, HasSubstr("mean totals of 4 and 4 runs"));
  EXPECT_THAT(same.err, HasSubstr("passing over a file: old/README"));
  EXPECT_THAT(Shell("$ptop diff old slow --fail-above 1").err, HasSubstr("render grew"));

  EXPECT_EQ(EventOf("$ptop report -i old")["total"], 17100);
  EXPECT_THAT(Shell("mkdir none; $ptop diff none same").err, HasSubstr("none has no profiles"));
  folder_.Write("same/9.txt", " a 1 1.0: 5 cycles: 10 f (/a)\n");
  EXPECT_THAT(Shell("$ptop diff old same").err, HasSubstr("sampled alike"));
  EXPECT_EQ(Shell(": > slow/9.folded; $ptop diff old slow --fail-above 50").status, 1);
}

TEST_F(DiffCommandTest, SavedProfilesSayWhereTheyAreFromAndNeverHoldArguments) {
  if (geteuid() != 0) GTEST_SKIP() << "sampling may need root";
  ASSERT_EQ(Shell("$ptop -o a.pb.gz -- $quarters 100 0 --password=hunter2 && "
                  "$ptop -o b.pb.gz -- $quarters 100 900 && "
                  "$ptop -o cut.pb.gz --duration 0.2 -- $quarters 1000000 && "
                  "$ptop report -i b.pb.gz --symbols parse -o kept.pb.gz")
                .status,
            0);
  EXPECT_THAT(*Gunzip(*ReadFile(folder_ / "a.pb.gz"), 1 << 20), testing::Not(HasSubstr("hunter2")));
  utsname self{};
  uname(&self);
  const nlohmann::json runs = EventOf("$ptop diff a.pb.gz b.pb.gz");
  EXPECT_EQ(runs["comparison"]["basis"], "totals");
  EXPECT_EQ(runs["baseline"]["command"], "quarters");
  EXPECT_EQ(runs["baseline"]["host"], self.nodename);
  EXPECT_THAT(runs["date"].get<std::string>(), testing::MatchesRegex("[0-9-]+T[0-9:]+Z"));
  EXPECT_EQ(runs["rows"][0]["symbol"], "parse");
  EXPECT_EQ(runs["rows"][0]["overhead_significant"], true);
  EXPECT_EQ(EventOf("$ptop diff a.pb.gz cut.pb.gz")["comparison"]["basis"], "rates");
  EXPECT_THAT(Shell("$ptop report -i kept.pb.gz").out,
              testing::ContainsRegex("# Recorded: quarters on .*filtered by --symbols parse"));
  EXPECT_THAT(Shell("$ptop diff a.pb.gz kept.pb.gz").err, HasSubstr("different filters"));
}

TEST_F(DiffCommandTest, PerfScriptsTextGivesWhatItsRecordingDoes) {
  SKIP_WITHOUT_TOOL("perf");
  if (Shell("perf record -N -q -g -e cpu-clock:u -o perf.data -- $quarters 200").status != 0)
    GTEST_SKIP() << "perf cannot record here";
  const std::string rows =
      " -q -g none --no-children -n -t , -s comm,dso,sym --symbols parse,plan,render,flush | sort";
  const std::string expected = Shell("$ptop report" + rows).out;
  EXPECT_THAT(expected, HasSubstr("quarters,quarters,[.] parse"));
  for (const char* fields : {"", "--header --ns -F +pid", "-G", "-F comm,pid,tid,ip,sym,dso"})
    EXPECT_EQ(Shell(fmt::format("perf script {} | $ptop report -i -{}", fields, rows)).out, expected)
        << fields;
  const nlohmann::json event = EventOf("$ptop diff perf.data perf.data");
  EXPECT_EQ(event["comparison"]["basis"], "totals");
  EXPECT_EQ(event["command"], "quarters");
}

TEST_F(DiffCommandTest, BareAddressesAreNamedOnlyFromTheBinaryThatRan) {
  const std::string path = ProgramPath("quarters");
  const std::shared_ptr<const TargetRoot> root = TargetRoot::Open("/").value();
  const std::shared_ptr<Binary> binary = Binary::Open(TargetFile::Open(root.get(), path).value(), {}).value();
  const AddressRange parse = binary->RangeOfSymbol("parse").value(),
                     caller = binary->RangeOfSymbol("main").value();
  // Where the file's first byte would lie, if it were mapped in one piece with its code.
  const uint64_t start = 0x10000000, bias = start - binary->AddressOf(FileOffset{0}).value().value;
  const auto report = [&](const std::string& at, const std::string& build_id, bool mapped,
                          const std::string& options = "") {
    ForeignPprof pprof(std::vector<ForeignPprof::ValueType>{{"samples", "count"}});
    const uint64_t mapping = pprof.Mapping(at, build_id, start, 2 * start), shift = mapped ? bias : 0;
    // A call at the very end of a function returns to just past it.
    pprof.Sample({pprof.Address(mapping, parse.start.value + shift),
                  pprof.Address(mapping, caller.end().value + shift)},
                 {9});
    folder_.Write("bare.pb", pprof.bytes());
    return Shell("$ptop report -i bare.pb --format folded " + options);
  };
  constexpr char kNamed[] = "quarters;main;parse 9\n";
  EXPECT_EQ(report(path, binary->build_id(), true).out, kNamed);
  EXPECT_EQ(report(path, binary->build_id(), false).out, kNamed);
  EXPECT_EQ(report(path, "", true, "--symfs /").out, kNamed);
  ASSERT_EQ(Shell("mkdir copies; cp $quarters copies").status, 0);
  EXPECT_EQ(report("/srv/quarters", binary->build_id(), true, "--symfs copies").out, kNamed);
  EXPECT_THAT(Shell("$ptop report -i bare.pb --symfs copies -s srcline").out, HasSubstr("quarters.c:"));

  const Outcome rebuilt = report(path, "0123456789abcdef", true, "--symfs /");
  EXPECT_THAT(rebuilt.out, testing::StartsWith("quarters;quarters+0x"));
  EXPECT_THAT(rebuilt.err, HasSubstr("is not the one that ran"));
  const Outcome unchecked = report(path, "", true);
  EXPECT_THAT(unchecked.out, testing::StartsWith("quarters;quarters+0x"));
  EXPECT_THAT(unchecked.err, HasSubstr("no build id"));
}

}  // namespace
}  // namespace ptop
