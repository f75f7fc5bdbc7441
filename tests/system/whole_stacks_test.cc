// Stacks through code with no unwind data or with wrong data, and across switches of stacks.
#include <gmock/gmock.h>

#include "arch/architecture.h"
#include "tests/system/live_rig.h"

namespace ptop {
namespace {

// Of the folded stacks that match `among`, the share of the period of those that also match `pattern`.
double ShareOfStacks(std::string_view folded, const std::string& pattern, const std::string& among = ".") {
  const auto lines_matching = [](std::string_view text, const std::string& expression) {
    const testing::Matcher<const std::string&> matcher = testing::ContainsRegex(expression);
    std::string kept;
    for (const std::string_view line : Split(text, '\n')) {
      if (matcher.Matches(std::string(line))) kept += fmt::format("{}\n", line);
    }
    return kept;
  };
  const std::string all = lines_matching(folded, among);
  EXPECT_GT(FoldedSeconds(all), 0.02) << among << "\n" << folded;
  return FoldedSeconds(lines_matching(all, pattern)) / FoldedSeconds(all);
}

class WholeStacks : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_TOOL("cc");
    if (sizeof(void*) != 8) GTEST_SKIP() << "rules are derived for x86-64 and aarch64";
  }

  void Build(const std::string& compiler, const std::string& source, const std::string& libraries = "") {
    const Outcome built = RunShell(
        fmt::format("{} -o program '{}' {}", compiler, SourcePath("tests/programs/" + source), libraries),
        folder_.path());
    ASSERT_EQ(built.status, 0) << built.err;
  }
  std::string Profile(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"-g", "-e", "cpu-clock", "--format", "folded", "--", "./program"});
    const Outcome outcome = RunPtop(arguments, folder_.path());
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, testing::Not(testing::HasSubstr("unwind data")));
    return outcome.out;
  }
  void ExpectWholeLibraryWork() {
    const std::string folded = Profile({"0.4"});
    EXPECT_GE(ShareOfStacks(folded, "^program;[^[].*;(main|second_thread);(work|[^;]*clock)"), 0.95)
        << folded;
    EXPECT_GE(ShareOfStacks(folded, "^program;[^[]", ";second_thread;"), 0.99) << folded;
  }

  const std::string with_frame_pointers_ =
      "cc -O2 -fno-optimize-sibling-calls -fno-omit-frame-pointer -Wl,-z,now";
  TempDir folder_;
};

TEST_F(WholeStacks, OfAssemblyWhateverItsUnwindDataSays) {
  if (HostArch() != Arch::kX86_64) GTEST_SKIP() << "it is x86-64 assembly";
  Build(with_frame_pointers_, "hand_written.c");
  const std::string folded = Profile({});
  for (const std::string leaf :
       {"in_scratch;count_down", "no_unwind_data", "silent_unwind_data", "wrong_unwind_data"})
    EXPECT_EQ(
        ShareOfStacks(folded, "^program;_start;.*;main;driver;" + leaf, leaf.substr(leaf.find(';') + 1)), 1)
        << folded;
  EXPECT_THAT(folded, testing::Not(testing::HasSubstr("decoy_caller;")));
}

TEST_F(WholeStacks, InGmp) {
  Build("cc -O2 -pthread -DWITH_GMP", "library_work.c", "-lgmp");
  ExpectWholeLibraryWork();
}

TEST_F(WholeStacks, OnMusl) {
  SKIP_WITHOUT_TOOL("musl-gcc");
  Build("musl-gcc -O2", "library_work.c");
  ExpectWholeLibraryWork();
}

TEST_F(WholeStacks, OfAStaticProgramWithNoUnwindDataAtAll) {
  SKIP_WITHOUT_TOOL("musl-gcc");
  Build("musl-gcc -O2 -static -fno-asynchronous-unwind-tables -Wl,--strip-debug", "library_work.c");
  ExpectWholeLibraryWork();
}

TEST_F(WholeStacks, OfFibersStartAtTheirOwnFirstFunction) {
  Build(with_frame_pointers_, "fibers.c");
  for (const std::string start : {"ucontext", "null", "planted", "trampoline"}) {
    const std::string folded = Profile({"0.1", start});
    EXPECT_EQ(
        ShareOfStacks(folded, "^program;([^;[]*(start_trampoline|start_?context|libc)[^;]*;)?fiber;spin",
                      ";spin[; ]"),
        1)
        << start << "\n"
        << folded;
  }
}

// Until the copier has been attached, stacks are cut, but never wrong.
TEST_F(WholeStacks, FromGoIntoCAndBack) {
  SKIP_WITHOUT_TOOL("go");
  if (geteuid() != 0) GTEST_SKIP() << "BPF needs root";
  if (HostArch() != Arch::kX86_64) GTEST_SKIP() << "only newer Go keeps the frame pointer across the switch";
  Build("CGO_ENABLED=1 go build", "cgo_calls.go");
  const std::string folded = Profile({"1000"});
  const std::string into_c =
      "^program;runtime.goexit[^;]*;runtime.main;main.main;main.callC;[^;]*c_entry[^;]*;runtime.cgocall;"
      "(runtime.asmcgocall[^;]*;)+(_cgo_[^;]*;)?c_entry;";
  for (const std::string leaf : {"c_spin", "calledBack;crosscall2;.*;main.calledBack[^;]*;main.goSpin"}) {
    const std::string among = leaf.substr(leaf.rfind(';') + 1);
    EXPECT_GE(ShareOfStacks(folded, into_c + leaf, among), 0.5) << folded;
    EXPECT_EQ(ShareOfStacks(folded, into_c + leaf + "|^program;\\[truncated\\]", among), 1) << folded;
  }
}

TEST_F(UnprivilegedLiveTargets, ACutStackHasItsTrueReasonAndItsCure) {
  if (sizeof(void*) != 8) GTEST_SKIP() << "the copier is for 64-bit hosts";
  const Outcome outcome = Script(fmt::format(R"(
      for program in large_frame signal_handler deep_recursion; do cp '{}'/$program .; done
      json='./ptop -g -e cpu-clock --format json'
      $stranger $json -- ./large_frame 1 48 untouched >hole 2>&1 &
      $stranger $json -- ./signal_handler 1 altstack >other 2>&1 &
      $stranger $json -- ./deep_recursion 1 3000 >long 2>&1 &
      $json -- ./large_frame 1 2000 >deep 2>&1
      wait)",
                                             ProgramPath("hard")));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  for (const auto& [file, reason] : {std::pair("hole", "stack_hole"),
                                     {"other", "other_stack"},
                                     {"long", "dump_ended"},
                                     {"deep", "too_deep"}}) {
    const std::string json = ReadFile(folder_ / file).value();
    EXPECT_THAT(json, testing::ContainsRegex(fmt::format("\"{}\": [0-9]{{2}}", reason)));
    EXPECT_EQ(json.find("with sudo to copy the rest") != json.npos, file != std::string("deep")) << json;
  }
}

}  // namespace
}  // namespace ptop
