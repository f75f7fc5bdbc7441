// Profiles programs whose right stacks are known. tests/programs says what makes each one hard.
#include <gmock/gmock.h>
#include <regex.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "arch/architecture.h"
#include "base/files.h"
#include "base/safe_text.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

struct HardCase {
  std::string name;
  // A shell script. It runs in an empty folder, with the programs in $P. By default: `name`, for a second.
  std::string script;
  // The least share of the period whose `ROOT;…;LEAF`, less kernel and inlined frames, matches each pattern.
  std::map<std::string, double> shares;
  // If set, ptop attaches to the script once this other script, given its id as $1, succeeds.
  std::string attach_when;
  std::vector<std::string> options;
  std::string program;  // If set, it must have been built, unless it is for another architecture.
  bool needs_root = false;
};

void PrintTo(const HardCase& hard_case, std::ostream* out) { *out << hard_case.name; }

#if defined(__arm__)
constexpr bool kIsArm32 = true;
#else
constexpr bool kIsArm32 = false;
#endif
const bool kEmulated = std::getenv("PTOP_IN_GUEST") != nullptr;
// Debian's C library for 32-bit ARM has no unwind data for most of its code.
const std::string kAnyRoot = kIsArm32 ? "" : "^[^[].*";
const std::string kChain = kAnyRoot + ";main;outer;middle;spin$";
// On ARM the link register still holds one caller that the dump does not.
const std::string kCutCallers = "^\\[truncated\\](;outer)?";

HardCase Plain(const std::string& name, const std::string& command, const std::string& pattern,
               double least = 0.95) {
  return {.name = name,
          .script = "exec $P/" + command,
          .shares = {{pattern, least}},
          .program = command.substr(0, command.find(' '))};
}

HardCase WithOptions(HardCase hard_case, std::vector<std::string> options) {
  hard_case.options = std::move(options);
  return hard_case;
}

HardCase Attached(const std::string& name, const std::string& script, const std::string& when,
                  const std::string& pattern, double least = 0.95) {
  return {.name = name, .script = script, .shares = {{pattern, least}}, .attach_when = when};
}

HardCase AsRoot(HardCase hard_case) {
  hard_case.needs_root = true;
  return hard_case;
}

// Beyond the kernel's dump. The stack is cut until the BPF program has been attached, and without it.
HardCase Copied(const std::string& name, const std::string& command, const std::string& whole,
                const std::string& cut) {
  HardCase hard_case = Plain(name, command, fmt::format("({}|{})", whole, cut));
  if (geteuid() == 0 && !kIsArm32) hard_case.shares[kAnyRoot + whole] = 0.5;
  return hard_case;
}

std::vector<HardCase> UnwindingCases() {
  const std::string plt = ";main;call_stubs(;[^;]*(labs|strlen|libc\\.so\\.6\\+0x)[^;]*)?$";
  const std::string prologue = ";main(;driver(;saves_registers(;leaf)?)?)?$";
  const std::string signal = ";faulting;([^;]+;)?handler;spin$";
  const std::string realigned = ";main(;driver(;variable_frame(;realigned(;leaf)?)?)?)?$";
  const std::string cut_frame = "^\\[truncated\\];big_frame;spin$";
  const std::vector<std::string> libunwind = {"--unwinder", "libunwind"};
  std::vector<HardCase> cases = {
      {.name = "split",
       .script = "exec $P/split 1",
       .shares = {{";main;parse;spin$", 0.5}, {";main;render;spin$", 0.2}, {";main;flush;spin$", 0.04}}},
      Plain("mutual_recursion", "mutual_recursion 1", ";main(;ping;pong){20};spin$"),
      Plain("deep_300", "deep_recursion 1 300", ";main(;recurse){300};spin$"),
      Copied("deep_3000", "deep_recursion 1 3000", ";main(;recurse)+;spin$",
             "^\\[truncated\\](;recurse)+;spin$"),
      Plain("deep_5000", "deep_recursion 1 5000", "^\\[truncated\\](;recurse)+;spin$"),
      Plain("frame_16k", "large_frame 1 16", ";main;outer;big_frame;spin$"),
      Copied("frame_128k", "large_frame 1 128", ";main;outer;big_frame;spin$", cut_frame),
      Copied("frame_untouched", "large_frame 1 48 u", ";main;outer;big_frame;spin$", cut_frame),
      Plain("signal", "signal_handler 1", ";main;outer" + signal),
      Copied("altstack", "signal_handler 1 altstack", ";main;outer" + signal, kCutCallers + signal),
      Plain("plt", "plt 1", plt),
      Plain("plt_sec", "plt_sec 1", plt),
      Plain("plt_lld", "plt_lld 1", plt),
      Plain("plt_static", "plt_static 1", ";main;call_stubs(;[^;]+)?$"),
      Plain("prologue", "prologue 1", prologue),
      Plain("prologue_O0", "prologue_O0 1", prologue),
      Plain("realigned", "drap_alloca 1", realigned),
      Plain("i386", "i386 2", "^_start;start;outer;middle;spin$"),
      Plain("false_frame", "false_frame 1", kAnyRoot + ";main;no_unwind_data$"),
      Plain("stripped", "stripped 1", "(;stripped\\+0x[0-9a-f]+){3}$"),
      WithOptions(Plain("libunwind_prologue", "prologue_O0 1", prologue), libunwind),
  };
  for (const char* name :
       {"pie", "nopie", "static", "static_pie", "lld", "no_eh_frame_hdr", "no_build_id", "debug_frame",
        "debug_frame_gz", "debuglink", "debuglink_lld", "debuglink_debug_frame", "minidebuginfo",
        "signed_returns", "exidx_thumb", "exidx_arm"}) {
    cases.push_back(Plain(name, name + std::string(" 1"), kChain));
  }
  cases.push_back(Plain("arm32_process", "arm32_process 1", ";main;outer;middle;spin$"));
  if (kIsArm32) {
    cases.push_back(Plain("no_unwind_data", "frame_pointer_only 1", "^\\[truncated\\];spin$"));
    return cases;
  }
  cases.push_back(
      WithOptions(Plain("libunwind_signal", "signal_handler 1", ";main;outer" + signal), libunwind));
  cases.push_back(Plain("vdso", "vdso 1", ";main;read_clock"));
  cases.push_back(Plain("frame_pointer_only", "frame_pointer_only 1", kChain));
  cases.push_back(
      Plain("past_the_dump", "deep_with_frame_pointers 1 40", kAnyRoot + ";main(;recurse){40};spin$"));
  cases.push_back(Copied("past_the_kernel_chain", "deep_with_frame_pointers 1 200",
                         ";main(;recurse){200};spin$", "^\\[truncated\\](;recurse)+;spin$"));
  cases.push_back(
      WithOptions(Plain("kernel_chain", "frame_pointers 1", kAnyRoot + "main;outer;(middle;)?spin$"),
                  {"--call-graph", "fp"}));
  return cases;
}

std::vector<HardCase> FileCases() {
  const std::string runs_copy = "[ \"$(cat /proc/$1/comm)\" = copy ] && grep -q libc /proc/$1/maps";
  const std::string contained =
      "mkdir in out; cp $P/pie in/copy; cp $P/decoy out/copy; "
      "exec unshare -m sh -c \"mount --bind in out && exec out/copy $T\"";
  const std::string threads_at_least = "[ $(ls /proc/$1/task | wc -l) -ge ";
  return {
      {.name = "jit",
       .script = "$P/jit_map 1 & jit=$!; wait; resolved; rm /tmp/perf-$jit.map",
       .shares = {{";main;run_jitted;jit_first", 0.3}, {";main;run_jitted;jit_second", 0.3}},
       .program = "jit_map"},
      AsRoot({.name = "jit_in_container",
              .script = "cd $P; unshare -mpf sh -c 'mount -t tmpfs none /tmp && ./jit_map 1'",
              .shares = {{";main;run_jitted;jit_(first|second)", 0.9}},
              .program = "jit_map"}),
      {.name = "dlopen_reuse",
       .script = "cd $P; exec ./dlopen_reuse 2",
       .shares = {{";main;run;entry;work_a$", 0.25}, {";main;run;entry;work_b$", 0.25}}},
      Attached("deleted", "cp $P/pie copy; exec ./copy 60", runs_copy + " && rm copy", kChain),
      Attached("replaced", "cp $P/pie copy; exec ./copy 60", runs_copy + " && cp $P/decoy new && mv new copy",
               kChain),
      Attached("replaced_without_build_id", "cp $P/no_build_id copy; exec ./copy 60",
               runs_copy + " && cp $P/decoy_no_build_id new && mv new copy", kChain),
      {.name = "replaced_launch",
       .script = "cp $P/pie copy; cp $P/decoy new; ./copy 2 & opened copy; mv new copy; wait",
       .shares = {{kChain, 0.8}}},
      {.name = "overwritten_after_exit",
       .script = "cp $P/no_build_id copy; ./copy 3; resolved; cat $P/decoy_no_build_id >copy; : >copy",
       .shares = {{kChain, 0.8}}},
      AsRoot(Attached("namespace", "T=60; " + contained, runs_copy, kChain)),
      AsRoot({.name = "namespace_launch", .script = "T=1; " + contained, .shares = {{kChain, 0.8}}}),
      Plain("fork_storm", "fork_storm 2", ";main;short_job", 0.5),
      Plain("fork_no_exec", "fork_no_exec 1", ";main;daemonize;spin$"),
      // On 32-bit ARM the C library cuts the stacks in qsort, but the leaf must still have its name.
      Plain("reexec", "reexec 0.6", kIsArm32 ? ";(sort_for_a_while|compare)" : ";main;sort_for_a_while",
            kIsArm32 ? 0.1 : 0.9),
      // The same process and end of stack, but the root frame moves.
      {.name = "exec_with_less_environment",
       .script = "export LONG=$(seq 3000); exec setarch -R sh -c \"i=0; while [ \\$i -lt 100000 ]; do "
                 "i=\\$((i+1)); "
                 "done; unset LONG; exec $P/pie 1\"",
       .shares = {{kAnyRoot + ".", 0.95}, {kChain, 0.1}},
       .program = "i386"},
      Plain("thread_names", "thread_names 1", kAnyRoot + ";main;spin"),
      Attached("main_exits", "exec $P/main_thread_exits 60", "grep -q zombie /proc/$1/status",
               ";worker;spin$"),
      Attached("many_threads", "exec $P/many_threads 60", threads_at_least + "2001 ]", ";worker", 0.8),
      Attached("late_threads", "exec $P/late_threads 60", threads_at_least + "2 ]", ";worker"),
      AsRoot(
          Attached("short_threads", "exec $P/late_threads 60 500", threads_at_least + "2 ]", ";worker", 0.6)),
  };
}

bool MatchesPattern(const std::string& text, const std::string& pattern) {
  regex_t compiled;
  EXPECT_EQ(regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB), 0) << pattern;
  const bool matches = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return matches;
}

bool IsForAnotherArchitecture(const std::string& program) {
  const auto is = [&](const char* pattern) {
    return MatchesPattern(program, fmt::format("^({})$", pattern));
  };
  return (is("(debuglink_)?lld|plt.*|prologue_O0|i386|jit_map|false_frame") && HostArch() != Arch::kX86_64) ||
         (is("signed_returns|arm32_process") && HostArch() != Arch::kAarch64) ||
         (is("exidx_.*") && !kIsArm32) || (is("static_pie|prologue") && kIsArm32);
}

std::map<std::string, double> UserStackShares(const std::string& folded) {
  std::map<std::string, double> shares;
  double total = 0;
  for (const std::string_view line : Split(folded, '\n')) {
    EXPECT_EQ(SafeText(line), line);
    // Under emulation, starting a program takes a good part of its second.
    const auto has = [line](std::string_view part) { return line.find(part) != line.npos; };
    if (kEmulated && (line.starts_with("sh;") || has("_[k]") || has(";ld-linux") || has(";busybox")))
      continue;
    const size_t space = line.rfind(' ');
    const size_t root = line.find(';');
    std::string stack;
    for (const std::string_view frame : Split(line.substr(root, space - root), ';')) {
      if (!frame.ends_with("_[k]") && !frame.ends_with("_[i]"))
        stack += (stack.empty() ? "" : ";") + std::string(frame);
    }
    const auto period = static_cast<double>(ParseInteger<uint64_t>(line.substr(space + 1)).value());
    shares[stack] += period;
    total += period;
  }
  for (auto& [stack, share] : shares) share /= total;
  return shares;
}

Outcome ProfileHardCase(const HardCase& hard_case) {
  const TempDir folder;
  // Records are resolved in order, so once ptop has opened a new program it is done with all earlier samples.
  const std::string prelude = "P='" + ProgramPath("hard") + R"('
      opened() { until ls -l /proc/$PPID/fd 2>&1 | grep -q "/$1$"; do sleep 0.05; done; }
      resolved() { cp $P/nopie marker; ./marker 100 & opened marker; kill $!; }
      )";
  std::vector<std::string> arguments = {"-g", "-e", "cpu-clock", "--format", "folded"};
  arguments.insert(arguments.end(), hard_case.options.begin(), hard_case.options.end());
  if (hard_case.attach_when.empty()) {
    arguments.insert(arguments.end(), {"--", "sh", "-c", prelude + hard_case.script});
    return RunPtop(arguments, folder.path());
  }
  const Subprocess target({"sh", "-c", prelude + hard_case.script}, folder.path());
  const std::string pid = std::to_string(target.pid());
  EXPECT_TRUE(Eventually([&] {
    return RunCommand({"sh", "-c", prelude + hard_case.attach_when, "sh", pid}, folder.path()).status == 0;
  }));
  arguments.insert(arguments.end(), {"--duration", "1", "-p", pid});
  arguments.insert(arguments.begin(), {"sh", "-c", "ulimit -Sn 1024; exec \"$@\"", "sh", PtopPath()});
  return RunCommand(arguments);
}

class HardCases : public testing::TestWithParam<HardCase> {};

TEST_P(HardCases, HaveTheirKnownStacks) {
  const HardCase& hard_case = GetParam();
  if (hard_case.needs_root && geteuid() != 0) GTEST_SKIP() << "needs root";
  if (IsForAnotherArchitecture(hard_case.program)) GTEST_SKIP() << "not for this architecture";
  ASSERT_EQ(access(ProgramPath("hard/" + hard_case.program).c_str(), F_OK), 0) << "it was not built";
  const Outcome outcome = ProfileHardCase(hard_case);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  if (testing::Value(hard_case.options, testing::Contains("libunwind"))) {
    EXPECT_THAT(outcome.err, testing::ContainsRegex("libunwind took [0-9]{3,} steps"));
  }
  const std::map<std::string, double> stacks = UserStackShares(outcome.out);
  for (const auto& [stack, share] : stacks)
    EXPECT_FALSE(MatchesPattern(stack, "decoy_|never_called")) << stack;
  for (const auto& [pattern, least] : hard_case.shares) {
    double matching = 0;
    for (const auto& [stack, share] : stacks) matching += MatchesPattern(stack, pattern) ? share : 0;
    EXPECT_GE(matching, kEmulated ? least * 0.9 : least) << pattern << "\n"
                                                         << outcome.out.substr(0, 6000) << outcome.err;
  }
}

std::string HardCaseName(const testing::TestParamInfo<HardCase>& test) { return test.param.name; }

INSTANTIATE_TEST_SUITE_P(Unwinding, HardCases, testing::ValuesIn(UnwindingCases()), HardCaseName);
INSTANTIATE_TEST_SUITE_P(Files, HardCases, testing::ValuesIn(FileCases()), HardCaseName);

}  // namespace
}  // namespace ptop
