// Samples get the names of the code that really ran, and notes give remedies that work.
#include <gmock/gmock.h>

#include <string>

#include "arch/architecture.h"
#include "tests/system/live_rig.h"

namespace ptop {
namespace {

using testing::HasSubstr;
using testing::Not;

class TrueNames : public LiveTargets {
 protected:
  void SetUp() override {
    if (HostArch() != Arch::kX86_64) GTEST_SKIP() << "the programs have x86-64 code";
    SKIP_WITHOUT_TOOL("cc");
    LiveTargets::SetUp();
  }

  // In the script, `build NAME FLAGS...` compiles a test program.
  Outcome Run(const std::string& script) const {
    return Script(fmt::format(
        R"sh(P='{}'; build() {{ name=$1; shift; cc -O2 -w "$P/$name.c" -o "$name" "$@"; }}; {})sh",
        SourcePath("tests/programs"), script));
  }
  static double ShareOf(const Outcome& run, std::string_view part, std::string_view among = "") {
    return FoldedSeconds(run.out, part) / FoldedSeconds(run.out, among);
  }
  static void ExpectEachCallerHasItsOwnCode(const Outcome& run) {
    for (const std::string letter : {"a", "b"}) {
      const double right = FoldedSeconds(run.out, ";main;call_" + letter + ";jit_" + letter);
      EXPECT_GT(right, 0.6 * FoldedSeconds(run.out, ";call_" + letter)) << run.out << run.err;
      EXPECT_GT(right, 0.95 * FoldedSeconds(run.out, ";call_" + letter + ";jit_")) << run.out;
    }
  }
};

TEST_F(TrueNames, ReplacedGeneratedCodeKeepsItsName) {
  ExpectEachCallerHasItsOwnCode(Run("build generated_code; $folded -- ./generated_code dump"));
}

TEST_F(TrueNames, ReplacedGeneratedCodeKeepsItsNameInARecording) {
  SKIP_WITHOUT_TOOL("perf");
  ExpectEachCallerHasItsOwnCode(Run(R"sh(build generated_code
      perf record -q -N -B --no-bpf-event -k mono -e cpu-clock -F 999 --call-graph dwarf,2048 -- ./generated_code dump >/dev/null
      ./ptop report --format folded)sh"));
}

TEST_F(TrueNames, NamesThatComeAtExitApplyToEarlierSamples) {
  const Outcome run = Run(R"sh(build generated_code
      ./ptop -e cpu-clock -s sym -o rows.txt -- ./generated_code map late > path &
      $folded -- ./generated_code dump late; wait; rm "$(cat path)"; cat rows.txt >&2)sh");
  ExpectEachCallerHasItsOwnCode(run);
  EXPECT_THAT(run.err,
              testing::AllOf(HasSubstr("] jit_a"), HasSubstr("] jit_b"), Not(HasSubstr("no names"))));
}

TEST_F(TrueNames, NamelessGeneratedCodeIsLabelledAndItsNotesCureIt) {
  const Outcome bare = Run("build generated_code; $folded -- ./generated_code frameless");
  EXPECT_GT(ShareOf(bare, ";[truncated];[unnamed JIT code]"), 0.6) << bare.out;
  EXPECT_THAT(bare.err, testing::AllOf(HasSubstr(".map or a jitdump"), HasSubstr("unwinding records")));
  const Outcome cured = Run("$folded -- ./generated_code frameless dump unwinding");
  ExpectEachCallerHasItsOwnCode(cured);
  EXPECT_THAT(cured.err, Not(HasSubstr("generated code")));
}

constexpr char kBuildMovedText[] =
    "build moved_text -DLIBRARY -shared -fPIC; mv moved_text moved_text.so; build moved_text;";

TEST_F(TrueNames, TextThatMovesToAnonymousMemoryKeepsItsNames) {
  const Outcome run = Run(std::string(kBuildMovedText) +
                          "$folded -- sh -c 'for text in program library; do ./moved_text $text; done'");
  EXPECT_GT(ShareOf(run, ";main;hot "), 0.3) << run.out;
  EXPECT_GT(ShareOf(run, ";main;hot_in_library "), 0.3) << run.out;
  const Outcome attached = Run(R"sh(rm moved; ./moved_text program forever & target=$!; await '[ -e moved ]'
      $folded -p $target & ptop=$!; sampling $ptop; busy $target 15; kill -INT $ptop; wait $ptop; kill $target)sh");
  EXPECT_GT(ShareOf(attached, ";main;hot "), 0.6) << attached.out << attached.err;
}

TEST_F(TrueNames, GeneratedCodeDoesNotInheritTheNamesOfAnUnloadedLibrary) {
  const Outcome run = Run(std::string(kBuildMovedText) + "$folded -- ./moved_text reuse");
  EXPECT_GT(ShareOf(run, ";main;[unnamed JIT code]"), 0.6) << run.out;
  EXPECT_THAT(run.out, Not(HasSubstr("hot_in_library")));
}

// A program that spins for 10 ms in a function of that name.
std::string BriefProgram(const std::string& function) {
  return fmt::format(R"sh(echo '#include <time.h>
      __attribute__((noipa)) void {0}(void) {{ while (clock() < 10000) for (volatile int i = 0; i < 99999; ++i); }}
      int main(void) {{ {0}(); return 0; }}' | cc -O2 -x c - -o {0}
      )sh",
                     function);
}

TEST_F(TrueNames, AShortContainerIsNamedFromItsOwnFiles) {
  folder_.Write("box.sh", "mount -t tmpfs image app; cp really_ran app/program; exec app/program");
  folder_.Write("host.sh", R"sh(mount -t tmpfs host app || exit 77; cp never_ran app/program
      $1 -- sh -c 'for turn in $(seq 20); do unshare -m sh box.sh; done')sh");
  const Outcome run = Run(BriefProgram("really_ran") + BriefProgram("never_ran") +
                          R"(mkdir app; unshare -m sh host.sh "$folded")");
  if (run.status == 77) GTEST_SKIP() << run.err;
  EXPECT_THAT(run.out, Not(HasSubstr("never_ran")));
  EXPECT_GT(FoldedSeconds(run.out, ";main;really_ran"), 4 * FoldedSeconds(run.out, ";program+0x")) << run.out;
}

TEST_F(TrueNames, ARecordingTakesNoFileThatReusesTheInode) {
  SKIP_WITHOUT_TOOL("perf");
  const Outcome run = Run(BriefProgram("really_ran") + BriefProgram("never_ran") + R"sh(cp really_ran program
      perf record -q -N -B --no-bpf-event -e cpu-clock -F 2000 -- sh -c './program; rm program; cp -p never_ran program'
      ./ptop report --format folded; mkdir -p copies$PWD; cp really_ran copies$PWD/program
      ./ptop report --format folded --symfs copies >&2)sh");
  EXPECT_THAT(run.out, testing::AllOf(HasSubstr(";program+0x"), Not(HasSubstr("never_ran"))));
  EXPECT_THAT(run.err, testing::AllOf(HasSubstr("is not the one that ran"), HasSubstr("--symfs"),
                                      HasSubstr(";really_ran")));
}

constexpr char kBuildPlugins[] = R"sh(for each in one two; do
    build reloaded_plugin -DPLUGIN=plugin_$each -shared -fPIC; mv reloaded_plugin $each.so; done; build reloaded_plugin
    )sh";

TEST_F(TrueNames, AnOverwrittenPluginKeepsItsNames) {
  const Outcome run = Run(std::string(kBuildPlugins) +
                          "$folded -- ./reloaded_plugin 'cp one.so plugin.so' 'cp two.so plugin.so'");
  EXPECT_GT(ShareOf(run, ";plugin_one"), 0.25) << run.out;
  EXPECT_GT(ShareOf(run, ";plugin_two"), 0.25) << run.out;
  EXPECT_THAT(run.err, Not(testing::AnyOf(HasSubstr("stripped"), HasSubstr("unwind data"))));
}

TEST_F(TrueNames, ADeletedLibrarysNoteAsksOnlyAUserToBeRoot) {
  if (ReadFile("/proc/sys/kernel/perf_event_paranoid").value_or("") != "2\n")
    GTEST_SKIP() << "needs paranoid 2";
  const Outcome run =
      Run(R"sh(build reloaded_plugin -DPLUGIN=in_library -shared -fPIC; mv reloaded_plugin gone.so
      echo 'void entry(void); int main(void) { for (;;) entry(); }' | cc -x c - -x none $PWD/gone.so -o program
      $stranger ./program & target=$!; busy $target 2; rm gone.so
      for user in "$stranger" ''; do
        $user $folded -p $target 2>&1 & ptop=$!; sampling $ptop; busy $target 20; kill -INT $ptop; wait $ptop; echo NEXT
      done; kill $target)sh");
  const size_t next = run.out.find("NEXT");
  EXPECT_THAT(run.out.substr(0, next),
              testing::ContainsRegex("gone.so.* has no names: .*; run ptop with sudo"));
  EXPECT_THAT(run.out.substr(next), testing::AllOf(HasSubstr(";in_library"), Not(HasSubstr("sudo"))));
}

TEST_F(TrueNames, APrecompiledAssemblyIsOneRow) {
  // Code in a file that is no ELF file, as .NET maps it.
  const Outcome run = Run(R"sh(printf '\125\110\211\345\110\377\317\220\220\165\371\135\303' > Library.dll
      echo '#include <fcntl.h>
      #include <sys/mman.h>
      #include <time.h>
      int main(void) {
        void (*code)(long) = mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("Library.dll", O_RDONLY), 0);
        while (clock() < 100000) code(500000);
      }' | cc -x c - -o program; $folded -- ./program)sh");
  EXPECT_GT(ShareOf(run, ";main;Library.dll "), 0.6) << run.out;
  EXPECT_THAT(run.err, testing::AllOf(HasSubstr("DOTNET_ReadyToRun=0"), Not(HasSubstr("root"))));
}

TEST_F(TrueNames, OverloadsDifferInEveryFormat) {
  folder_.Write("overloads.cc", R"(#include <ctime>
      #define SPIN for (volatile int i = 0; i < 99999; i = i + 1)
      __attribute__((noipa)) void work(int) { SPIN; }
      __attribute__((noipa)) void work(bool) { SPIN; }
      int main() { while (clock() < 100000) work(1), work(true); })");
  const Outcome run = Run(R"sh(c++ -O2 overloads.cc -o program
      ./ptop -g -e cpu-clock -o p.txt -o p.json -o p.folded -o p.pb.gz -- ./program; gunzip p.pb.gz
      ./ptop diff p.pb p.pb -o diff.txt
      grep -laF 'work(int)' p.* diff.txt | xargs grep -laF 'work(bool)')sh");
  EXPECT_THAT(Split(run.out, '\n'),
              testing::UnorderedElementsAre("p.txt", "p.json", "p.folded", "p.pb", "diff.txt"))
      << run.err;
}

}  // namespace
}  // namespace ptop
