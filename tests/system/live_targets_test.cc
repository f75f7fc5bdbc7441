// Whom live sampling covers, whether its totals are right, and what it says when it cannot start.
#include <gmock/gmock.h>

#include <csignal>
#include <cstdio>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "tests/support/subprocess.h"
#include "tests/system/live_rig.h"

namespace ptop {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST_F(LiveTargets, ShortProcessesAreNeitherMissedNorDoubledAndNoStrangerCreepsIn) {
  ASSERT_EQ(RunShell("bash -c :").status, 0);
  const Outcome run = Script(
      "./split 100 & $folded -F 499 -- bash -c './fork_storm 100 200 >/dev/null; times >cpu'; kill $!");
  EXPECT_THAT(run.err, HasSubstr("moved to per-CPU events"));
  EXPECT_THAT(run.out, Not(HasSubstr("split;_start")));
  double user = 0, system = 0;
  const std::string times = ReadFile(folder_ / "cpu").value_or("");
  ASSERT_EQ(std::sscanf(times.c_str(), "%*s %*s 0m%lfs 0m%lfs", &user, &system), 2) << times;
  // Missing them would give a small fraction, and doubling them two. A busy host adds stolen time.
  EXPECT_THAT(FoldedSeconds(run.out) / (user + system), AllOf(testing::Gt(0.6), testing::Lt(1.7)));
}

TEST_F(LiveTargets, ASteadyTargetStaysOnPerTaskEvents) {
  const Outcome run = Script("$folded -- ./split 1");
  EXPECT_THAT(run.out, HasSubstr(";main;parse"));
  EXPECT_THAT(run.err, Not(HasSubstr("unsampled")));
}

TEST_F(LiveTargets, ChildrenBornAfterTheAttachAreFollowedUnlessThatIsTurnedOff) {
  const std::string script = R"(
      rm -f go; mkfifo go; sh -c 'read x <go; ./fork_storm 100 10 >/dev/null; :' & target=$!
      $folded $option -p $target & sampling $!; echo >go; wait)";
  EXPECT_THAT(Script(script).out, HasSubstr(";short_job"));
  const Outcome alone = Script("option=--no-inherit" + script);
  EXPECT_THAT(alone.out, Not(HasSubstr(";short_job")));
  EXPECT_THAT(alone.err, HasSubstr("exited"));
}

TEST_F(LiveTargets, OneThreadIsSampledWithoutItsSiblings) {
  const Outcome run = Script(R"(
      ./blocking ping_pong 100 & target=$!; await "[ \$(ls /proc/$target/task | wc -l) = 2 ]"
      $folded -t $(ls /proc/$target/task | grep -vx $target) & opened $! blocking
      busy $target 15; kill $target; wait)");
  EXPECT_THAT(run.out, AllOf(HasSubstr(";answer"), Not(HasSubstr(";ask"))));
  EXPECT_THAT(run.err, HasSubstr("exited"));
}

constexpr std::string_view kLaterProcessOfAUser = R"(
    ./chain 100 & other=$!; $as $folded -u $uid & ptop=$!; sampling $ptop
    $stranger ./split 100 & own=$!; opened $ptop split; busy $own 15; kill -TERM $ptop; wait $ptop; kill $own $other)";

TEST_F(LiveTargets, AUsersLaterProcessesAreFollowed) {
  const Outcome run = Script(std::string(kLaterProcessOfAUser));
  EXPECT_THAT(run.out, AllOf(HasSubstr(";main;parse"), Not(HasSubstr("chain;_start")))) << run.err;
}

TEST_F(UnprivilegedLiveTargets, OnesOwnLaterProcessesAreFollowed) {
  const Outcome run = Script("as=$stranger" + std::string(kLaterProcessOfAUser));
  EXPECT_THAT(run.out, AllOf(HasSubstr(";main;parse"), Not(HasSubstr("chain;_start")))) << run.err;
}

TEST_F(LiveTargets, ACgroupCoversItsDescendantsAndNothingElse) {
  const Outcome run = Script(std::string(kMakeCgroup) + R"(
      ./chain 100 & other=$!
      $folded -G ptop-test-$$ -- sh -c "echo \$\$ >$group/inner/cgroup.procs; ./fork_storm 100 20 >/dev/null"
      kill $other; rmdir $group/inner $group)");
  if (run.status == 77) GTEST_SKIP() << "cannot make a cgroup";
  EXPECT_THAT(run.out, AllOf(HasSubstr(";short_job"), Not(HasSubstr("chain;_start")))) << run.err;
}

TEST_F(LiveTargets, ACgroupThatIsMadeAgainIsFollowed) {
  const Outcome run = Script(std::string(kMakeCgroup) + R"(
      ./ptop -e cpu-clock --stdio -d 0.1 -G $group >out 2>&1 & ptop=$!; sampling $ptop
      rmdir $group/inner $group; await 'grep -q "is gone" out'; mkdir $group
      sh -c "echo \$\$ >$group/cgroup.procs; exec ./split 100" & target=$!
      (await 'grep -q " spin" out'); found=$?; kill $ptop $target; wait; rmdir $group; exit $found)");
  if (run.status == 77) GTEST_SKIP() << "cannot make a cgroup";
  EXPECT_EQ(run.status, 0) << run.err;
}

TEST_F(LiveTargets, ACommandThatIsCutShortTakesItsDescendantsAlong) {
  folder_.Write("tree", R"(
      sh -c 'sleep 100 & echo $! >>pids; wait' & echo $! >>pids
      sh -c 'trap "" TERM; echo $$ >>pids; exec sleep 100' &
      sh -c 'trap "echo >asked; exit" TERM; echo $$ >>pids; sleep 100 & wait' &
      wait)");
  const Outcome run = Script(R"(
      : >pids; ./ptop -o out.json -- sh tree & await '[ $(wc -l <pids) = 4 ]'; kill $!; wait
      for pid in $(cat pids); do await "! grep -qs '^State:.[^ZX]' /proc/$pid/status"; done; ls asked)");
  EXPECT_EQ(run.status, 0) << run.err;
}

TEST_F(LiveTargets, ACommandThatEndsByItselfKeepsWhatItStarted) {
  const Outcome run = Script(R"(./ptop -o out.json -- sh -c 'sleep 100 & echo $! >pid'
      await "grep -q sleeping /proc/$(cat pid)/status")");
  EXPECT_EQ(run.status, 0) << run.err;
}

TEST_F(LiveTargets, ACommandGetsDefaultSignalsAndTheUsersOwnLimit) {
  const Outcome run = Script(R"(ulimit -Sn 200; trap '' USR1
      ./ptop -o out.json -- grep -hE '^Sig(Ign|Blk)|open files' /proc/self/status /proc/self/limits)");
  EXPECT_THAT(run.out, testing::ContainsRegex("SigBlk:\t0+\nSigIgn:\t0+\nMax open files +200 "));
}

TEST_F(LiveTargets, SamplesThatTheKernelLostAreCounted) {
  // The command stops ptop, so that a small ring overflows.
  const Outcome run = Script(R"(./ptop -e cpu-clock -F 4000 -g -m 16 --format json -- sh -c '
      kill -STOP $PPID; ./fork_storm 100 40 >/dev/null; kill -CONT $PPID')");
  EXPECT_GT(JsonEventCount(run.out, "cpu-clock", "lost"), 200) << run.out << run.err;
}

TEST_F(LiveTargets, AFixedPeriodAndLeaderSamplingCountTheSameFaults) {
  const auto faults = [&](const std::string& options) {
    return JsonEventCount(Script("./ptop --format json " + options + " -- ./fork_storm 100 20").out, "faults",
                          "period");
  };
  const int64_t each = faults("-e faults -c 1");
  ASSERT_GT(each, 500);
  EXPECT_NEAR(faults("-e faults -c 3"), each, each * 0.15);
  const Outcome grouped =
      Script("./ptop --format json -e '{minor-faults,faults}:S' -c 1 -- ./fork_storm 100 20");
  if (grouped.err.find("6.12") != std::string::npos) GTEST_SKIP() << "this kernel cannot inherit group reads";
  EXPECT_NEAR(JsonEventCount(grouped.out, "faults", "period"), each, each * 0.15) << grouped.out;
  EXPECT_EQ(JsonEventCount(grouped.out, "minor-faults", "period"),
            JsonEventCount(grouped.out, "minor-faults", "samples"));
}

TEST_F(LiveTargets, OffCpuTimeOfASleep) {
  const uint64_t start = NowNanos();
  const Outcome run = Script("./ptop --off-cpu -g --format folded -- sleep 1");
  // Time that it waits for a CPU before it blocks is not blocked time, so a busy host may take some away.
  EXPECT_GE(FoldedSeconds(run.out, "nanosleep"), 0.5) << run.out << run.err;
  EXPECT_LT(FoldedSeconds(run.out), static_cast<double>(NowNanos() - start) / kNanosPerSecond);
}

TEST_F(LiveTargets, ADeadlockNeverReadsAsEmpty) {
  const Outcome attached =
      Script(R"(./blocking deadlock >ready & await "[ -s ready ] && grep -q sleeping /proc/$!/status"
      ./ptop --off-cpu -g --format folded --duration 0.3 -p $!; kill $!)");
  EXPECT_GT(FoldedSeconds(attached.out), 0) << attached.err;
  EXPECT_EQ(FoldedSeconds(attached.out, ";main;await_byte"), FoldedSeconds(attached.out)) << attached.out;
  // 32-bit ARM kernels show no stack but the reader's own.
  if (!ReadFile(fmt::format("/proc/{}/stack", getppid())).value_or("").empty()) {
    EXPECT_THAT(attached.out, HasSubstr("pipe_read_[k]"));
  }
  const Outcome launched = Script(R"(
      ./ptop --off-cpu -g -o out.folded -- sh -c 'echo $$ >pid; exec ./blocking deadlock' >started &
      await '[ -s started ] && grep -q sleeping /proc/$(cat pid)/status'; kill $!; wait; cat out.folded)");
  EXPECT_GT(FoldedSeconds(launched.out, ";main;await_byte"), 0) << launched.out << launched.err;
}

TEST_F(LiveTargets, OffCpuNeedsNeitherStacksNorTheKernelsOwn) {
  for (const std::string options : {"--stdio", "-g --no-children --format json"}) {
    const Outcome run =
        Script(R"(sleep 100 & await "grep -q sleeping /proc/$!/status && grep -q sleep /proc/$!/comm"
        setpriv --bounding-set -sys_admin --inh-caps -sys_admin ./ptop --off-cpu --duration 0.1 -p $! )" +
               options + "; status=$?; kill $!; exit $status");
    if (run.err.find("needs privilege") != std::string::npos)
      GTEST_SKIP() << "this kernel wants CAP_SYS_ADMIN";
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.out, HasSubstr("sleep"));
  }
}

TEST_F(LiveTargets, ATimeNamespaceChangesNoNames) {
  const Outcome run = Script(
      "unshare -T --monotonic 86400 -f true || exit 77; unshare -T --monotonic 86400 -f $folded -- ./split "
      "1");
  if (run.status == 77) GTEST_SKIP() << "this kernel has no time namespaces";
  EXPECT_THAT(run.out, HasSubstr(";main;parse")) << run.err;
}

TEST_F(UnprivilegedLiveTargets, WhatWentUnsampledTravelsIntoEveryFormat) {
  const Outcome run =
      Script(R"($stranger ./ptop -g -e cpu-clock -o p.pb.gz -- ./fork_storm 100 400 >/dev/null 2>&1
      for format in text json html folded; do ./ptop report -f -i p.pb.gz --format $format >$format 2>&1; done
      gzip -d <p.pb.gz >pprof; grep -alE 'Unsampled: [1-9]|"unsampled": [1-9]' folded html json pprof text)");
  EXPECT_EQ(run.out, "folded\nhtml\njson\npprof\ntext\n") << run.err;
}

TEST_F(UnprivilegedLiveTargets, GetStacksOfTheirOwnProgramsAndHearWhatIsHidden) {
  const Outcome run = Script("ulimit -l 64; $stranger $folded -- ./fork_storm 100 20");
  EXPECT_THAT(run.out, AllOf(HasSubstr(";main;short_job"), Not(HasSubstr("_[k]"))));
  EXPECT_THAT(run.err, HasSubstr("kernel time is hidden"));
  const Outcome churning = Script(R"(
      $stranger ./late_threads 100 500 & target=$!; await "grep -q late_threads /proc/$target/comm"
      $stranger ./ptop -e cpu-clock --stdio -d 0.1 -p $target >/dev/null 2>notes &
      await 'grep -qs "go partly unsampled" notes'; kill $target; wait)");
  EXPECT_EQ(churning.status, 0) << churning.err << ReadFile(folder_ / "notes").value_or("");
  EXPECT_THAT(Script("$stranger $folded --duration 0.1").err, HasSubstr("only your own processes"));
}

TEST_F(UnprivilegedLiveTargets, AttachToMoreThreadsThanTheSoftLimitAllows) {
  const Outcome run = Script(R"(
      [ $(ulimit -Hn) -gt $((250 * $(getconf _NPROCESSORS_ONLN))) ] || exit 77
      $stranger ./many_threads 100 100 & target=$!; await "[ \$(ls /proc/$target/task | wc -l) = 101 ]"
      (ulimit -n 100; $stranger $folded -p $target)
      ulimit -Sn 100; $stranger $folded -F 4000 -p $target & opened $! many_threads
      busy $target 30; kill $target; wait)");
  if (run.status == 77) GTEST_SKIP() << "the hard limit of descriptors is too low";
  EXPECT_THAT(run.out, HasSubstr(";worker;spin"));
  EXPECT_THAT(run.err, AllOf(HasSubstr("100 open files is too low"), HasSubstr("--nofile=")));
}

TEST_F(UnprivilegedLiveTargets, EachRefusalIsOneLineWithItsCauseAndRemedy) {
  const std::vector<std::vector<std::string>> refusals = {
      {"./ptop -p 2147483647", "no such process", "ps -e"},
      {"./ptop -t 2147483647", "no such thread", "ps -eT"},
      {"./ptop -C 60000", "not online", "lscpu"},
      {"./ptop -G ptop-no-such-group", "no such cgroup", "ptop-no-such-group"},
      {"./ptop -- ./absent", "cannot run ./absent", "No such file"},
      {"touch plain; ./ptop -- ./plain", "Permission denied", "chmod +x"},
      {"$stranger ./ptop -p $$", "belongs to root", "sudo"},
      {"$stranger ./ptop -a", "perf_event_paranoid is 2", "perf_event_paranoid=0"},
      {"$stranger ./ptop -u root", "another user's", "sudo"},
      {"ulimit -l 64; $stranger ./ptop -m 256M -- true", "locked memory", "--memlock="}};
  for (const std::vector<std::string>& refusal : refusals) {
    const Outcome run = Script(refusal[0]);
    EXPECT_EQ(run.status, 1) << refusal[0];
    EXPECT_EQ(Split(run.err, '\n').size(), 1U) << run.err;
    EXPECT_THAT(run.err, AllOf(HasSubstr(refusal[1]), HasSubstr(refusal[2])));
  }
}

}  // namespace
}  // namespace ptop
