// Debian's own PHP, Ruby and Perl, which are stripped, started with no flags.
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>

#include "tests/system/live_rig.h"

namespace ptop {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

struct InterpreterCase {
  std::string language, program;
  std::string callers, parse, render;  // As they are in a folded stack.
  int parse_line, call_line;           // Of parse's loop, and of the call of parse.
  // A mode of the program, and a pattern for one of its stacks.
  std::vector<std::pair<std::string, std::string>> modes;
  std::string nap;  // A program that sleeps in a function of that name.
};

std::ostream& operator<<(std::ostream& out, const InterpreterCase& each) { return out << each.language; }

std::vector<InterpreterCase> InterpreterCases() {
  return {{"php",
           "shares.php",
           ";{main};main;serve;",
           "parse",
           "Page->render",
           7,
           29,
           {{"callback", ";main;array_map;\\{closure[^;]*;serve;Log::flush"},
            {"generator", ";main;iterator_to_array;produce;serve;parse"},
            {"fiber", "\nphp;[^[\n]*;zend_call_function;serve;parse"},
            {"compress", ";main;compress;gzdeflate;deflate"}},
           "<?php function nap() { usleep(20000); } for ($n = 0; $n < 50; $n++) nap();"},
          {"ruby",
           "shares.rb",
           "serve;",
           "parse",
           "render",
           6,
           25,
           {{"threads", "\nshares.rb[^[\n]*;block \\(2 levels\\) in main;[^;]*serve;[^;]*parse"},
            {"forks", "fork;block \\(2 levels\\) in main;[^;]*serve;[^;]*flush"},
            {"callback", "main;[^;]*sort_by;[^;]*each;block in main;[^;]*serve;[^;]*parse"},
            {"fiber", "\nruby;[^[<\n]*;block in main;[^;]*serve;[^;]*parse"},
            {"compress", "main;[^;]*compress;[^;]*deflate;(zlib[^;]*;)+deflate"}},
           "def nap = sleep(0.02)\n50.times { nap }"},
          {"perl",
           "shares.pl",
           ";(main);main::main;main::serve;",
           "main::parse",
           "Page::render",
           7,
           22,
           {{"threads", "\nperl;[^[\n]*;Perl_call_sv;main::serve;main::parse"},
            {"callback", ";main::main;([^;]*Util[^;]*;)?main::__ANON__;main::serve;Page::render"},
            {"sort", ";main::main;main::serve;main::flush"},
            {"compress", ";main::compress;Compress::Zlib::compress;[^;]*;deflate"}},
           "sub nap { select undef, undef, undef, 0.02 } nap() for 1 .. 50;"}};
}

class Languages : public LiveTargets {
 protected:
  void SetUp() override {
    for (const char* const tool : {"php", "ruby", "perl"}) SKIP_WITHOUT_TOOL(tool);
    LiveTargets::SetUp();
    if (IsSkipped()) return;
    for (const char* const name :
         {"shares.php", "shares.rb", "shares.pl", "shares.py", "known_shares.js", "Shares.java"})
      std::filesystem::copy(SourcePath("tests/programs/") + name, folder_.path());
  }
};

class OneInterpreter : public Languages, public testing::WithParamInterface<InterpreterCase> {
 protected:
  static std::string Command() { return GetParam().language + " " + GetParam().program; }
  // Of the period of the stacks in which `serve` was named, the share in a function that it calls.
  static double ShareOf(std::string_view folded, const std::string& function) {
    double of_function = 0;
    for (const std::string_view line : Split(folded, '\n')) {
      const size_t callers = line.find(GetParam().callers);
      if (callers != line.npos && line.find(function, callers) != line.npos)
        of_function += FoldedSeconds(line);
    }
    return of_function / FoldedSeconds(folded, "serve");
  }
};

TEST_P(OneInterpreter, AnAttachedProgramHasItsKnownSharesAndLines) {
  const InterpreterCase& each = GetParam();
  const Outcome run = Script(fmt::format(R"(
      mkfifo ready; {} 100 >ready & target=$!; read line <ready
      ./ptop -g -e cpu-clock -s sym,srcline -o p.pb.gz -p $target & ptop=$!
      await "ls -l /proc/$ptop/fd | grep -q bpf-prog"; busy $target 60; kill $ptop; wait $ptop; kill $target
      ./ptop report -i p.pb.gz --format folded)",
                                         Command()));
  EXPECT_NEAR(ShareOf(run.out, each.parse), 0.6, 0.15) << run.out << run.err;
  EXPECT_NEAR(ShareOf(run.out, each.render), 0.3, 0.15);
  EXPECT_GT(ShareOf(run.out, ""), 0.97);
  EXPECT_THAT(run.err, Not(HasSubstr("approximate")));
  const std::string table = Script("./ptop report -i p.pb.gz --stdio -g none -s language,sym,srcline").out;
  for (const auto& [function, line] : {std::pair("parse", each.parse_line), {"serve", each.call_line}}) {
    EXPECT_THAT(table, ContainsRegex(fmt::format("[1-9][0-9]\\.[0-9]+% [^\n]* {} +\\[\\.\\] [^ ]*{} +{}:{}\n",
                                                 each.language, function, each.program, line)));
  }
}

TEST_P(OneInterpreter, CallsThroughNativeCodeHaveWholeStacks) {
  std::string commands;
  for (const auto& [mode, stack] : GetParam().modes)
    commands += fmt::format("{} {} {} & ", Command(), mode == "forks" ? 0.1 : 0.35, mode);
  const Outcome run = Script(fmt::format("$folded -- sh -c '{} wait'", commands));
  for (const auto& [mode, stack] : GetParam().modes)
    EXPECT_THAT("\n" + run.out, ContainsRegex(stack)) << mode;
}

TEST_P(OneInterpreter, WithoutPrivilegeFramesAreReadJustAfterTheSample) {
  if (ReadFile("/proc/sys/kernel/perf_event_paranoid").value_or("") != "2\n")
    GTEST_SKIP() << "needs paranoid 2";
  // On the program's own CPU, as on a busy host.
  const Outcome run = Script(fmt::format("taskset -c 0 $stranger $folded -- {} 0.5", Command()));
  EXPECT_GT(ShareOf(run.out, GetParam().parse), 0.3) << run.out << run.err;
  EXPECT_THAT(run.err, HasSubstr("shares are approximate"));
}

INSTANTIATE_TEST_SUITE_P(Debian, OneInterpreter, testing::ValuesIn(InterpreterCases()),
                         testing::PrintToStringParamName());

TEST_F(Languages, BlockedTimeHasItsFunctions) {
  std::string commands;
  for (const InterpreterCase& each : InterpreterCases()) {
    folder_.Write("nap." + each.language, each.nap);
    commands += fmt::format("{0} nap.{0} & ", each.language);
  }
  const Outcome run = Script(fmt::format("./ptop --off-cpu -g --format folded -- sh -c '{} wait'", commands));
  for (const InterpreterCase& each : InterpreterCases())
    EXPECT_THAT("\n" + run.out,
                ContainsRegex(fmt::format("\n{};[^\n]*nap;[^\n]*(sleep|select|poll)", each.language)));
}

TEST_F(Languages, GeneratedCodeKeepsStacksWhole) {
  folder_.Write("scan.php", R"(<?php function scan($text) { preg_match_all('/\w+@\w+\.com/', $text); }
      for ($text = str_repeat('some words and a@b.com ', 9000); getrusage()['ru_utime.tv_usec'] < 4e5;) scan($text);)");
  const Outcome run = Script(R"($folded -- sh -c 'php scan.php &
      php -d opcache.enable_cli=1 -d opcache.jit=tracing -d opcache.jit_buffer_size=8M shares.php 0.4 callback &
      ruby --yjit shares.rb 0.4 callback; wait')");
  EXPECT_GT(FoldedSeconds(run.out, ";{main};scan;preg_match_all"), 0) << run.out << run.err;
  EXPECT_THAT(run.out, ContainsRegex(";main;array_map;\\{closure[^;]*;serve;Page->render"));
  EXPECT_THAT(run.out, ContainsRegex("each;block in main;[^;]*serve;[^;]*render"));
  EXPECT_LT(FoldedSeconds(run.out, "[truncated]"), 0.05 * FoldedSeconds(run.out)) << run.out;
}

TEST_F(Languages, TheWorkersOfPhpFpmShareRows) {
  SKIP_WITHOUT_TOOL("cgi-fcgi");
  const Outcome run = Script(fmt::format(R"sh(
      PTOP_FPM_LISTEN=$PWD/socket $(ls /usr/sbin/php-fpm* | tail -1) -R -y '{}' & pool=$!; await '[ -S socket ]'
      ./ptop -e cpu-clock --stdio -d 1000 -s language,sym -p $pool & ptop=$!; await "ls -l /proc/$ptop/fd | grep -q bpf-prog"
      for request in $(seq 20); do
        env -i REQUEST_METHOD=GET SCRIPT_FILENAME=$PWD/shares.php cgi-fcgi -bind -connect socket >/dev/null
      done
      kill $ptop; wait $ptop; kill $pool; wait)sh",
                                         SourcePath("tests/programs/php-fpm.conf")));
  EXPECT_THAT(run.out, ContainsRegex("[1-9][0-9]\\.[0-9]+% +php +\\[\\.\\] parse")) << run.err;
  EXPECT_EQ(run.out.find("] parse"), run.out.rfind("] parse"));
}

TEST_F(Languages, TheDaemonKeepsThemInHistory) {
  folder_.Write("ptop.conf", "freq = 499\ninterval = 0.2\n");
  const Outcome run = Script(R"(
      sh -c 'php shares.php 100 & ruby shares.rb 100 & perl shares.pl 100' >/dev/null &
      ./ptop daemon --config ptop.conf --socket $PWD/socket --state-dir $PWD/state -p $! &
      await '[ $(./ptop attach --socket socket --since 10m --stdio -s language,sym 2>&1 |
                 grep -cE " (php|ruby|perl) .*parse") = 3 ]')");
  EXPECT_EQ(run.status, 0) << run.err;
}

TEST_F(Languages, OneViewOfACgroupNamesAllSix) {
  for (const char* const tool : {"/usr/bin/python3", "node", "javac"}) SKIP_WITHOUT_TOOL(tool);
  const Outcome run = Script(std::string(kMakeCgroup) + R"(
      javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -d . Shares.java
      ./ptop -g -s language,sym -e cpu-clock --stdio -d 1000 -E 0 -G $group >out & ptop=$!; sampling $ptop
      for command in 'php shares.php 100' 'ruby shares.rb 100' 'perl shares.pl 100' '/usr/bin/python3 shares.py 100' \
                     'node known_shares.js 100' 'java -cp . com.example.Shares shares 100'; do
        sh -c "echo \$\$ >$group/inner/cgroup.procs; exec $command" >/dev/null & all="$all $!"
      done
      (await "ls -l /proc/$ptop/fd | grep -q bpf-prog"; for pid in $all; do busy $pid 30 & done; wait)
      kill $ptop; wait $ptop; kill -9 $all; wait; rmdir $group/inner $group; cat out)");
  if (run.status == 77) GTEST_SKIP() << "cannot make a cgroup";
  for (const auto& [language, function] : {std::pair("php", "Page->render"),
                                           {"ruby", "(Page#)?render"},
                                           {"perl", "Page::render"},
                                           {"python", "Page.render"},
                                           {"javascript", "total"},
                                           {"java", "com.example.Shares.main"}}) {
    EXPECT_THAT(run.out, ContainsRegex(fmt::format("% +{} +\\[\\.\\] {}", language, function))) << run.err;
  }
}

}  // namespace
}  // namespace ptop
