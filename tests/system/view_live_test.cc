#include "tests/system/view_rig.h"

namespace ptop {
namespace {

class ViewLiveTest : public ViewTest {
 protected:
  void Live(const std::string& options, int seconds) {
    Start(fmt::format("ptop -d 0.2 {} -- {} {}; echo status $?; read line", options, ProgramPath("split"),
                      seconds),
          {110, 40, {"NO_COLOR=1"}});
    Expect("Help");
  }

  // Its count of samples.
  std::string Counts() {
    const std::string screen = pane_->Screen();
    const size_t start = screen.find('\n');
    return screen.substr(start, screen.find(" sample", start) - start);
  }
};

TEST_F(ViewLiveTest, KeysChangeTheWindowPauseAndTakeABaseline) {
  Live("-g -e cpu-clock", 120);
  Expect("cpu-clock 997 Hz +since start +ptop CPU [0-9.]+%");
  Expect("[0-9.]+ CPUs +total [0-9.]+m?s in [0-9.]+m?s");
  Expect("(100.00|9[0-9].[0-9]+)% +0.[0-9]+% _*(▃|▄|▅)_* callers: _start … _*main\n");
  for (const auto& [key, window] :
       std::vector<std::pair<std::string, std::string>>{{"z", "last interval \\[z\\]"},
                                                        {"z", "decayed"},
                                                        {"w", "last interval"},
                                                        {"w", "since start"},
                                                        {"w", "decayed"}}) {
    Press({key});
    Expect(window);
  }
  Press({"f"});
  Expect("PAUSED");
  Press({"b"});
  Expect("Children +Change +Relative +Self +Change");
  Expect("total [^\n]*/s, \\+0.0%");
  const std::string paused = Counts();
  Press({"f"});
  EXPECT_TRUE(Eventually([&] { return Counts() != paused; }));
  Press({"b"});
  ExpectNo("Change");
}

TEST_F(ViewLiveTest, TheLastViewStaysAndCanBeAnnotated) {
  Live("-g -e cpu-clock", 1);
  Expect("ENDED");
  Expect("exited_*This is the last view");
  Press({"!"});
  Expect("\\[notes\\]");
  Press({"q", "/", "p", "a", "r", "s", "e", "Enter", "a"});
  Expect("parse +in split");
  Press({"/", "c", "a", "l", "l", "Enter"});
  ExpectSelected("→ callq? +spin");
  Press({"Enter"});
  Expect("spin +in split, [1-9][0-9]* samples? of");
  Expect("\\([0-9.]+%\\)_*L19 +for \\(int i");
  Expect("┌(─)*→_*\n(_*\n)*_*└(─)+ _*↑ j");
  ExpectSelected("^ +[0-9.]+%");

  Press({"/", "↑", "Enter", "Enter"});
  ExpectSelected("→ +[0-9a-f]+: ");
  Press({"Escape"});
  ExpectSelected("↑ j");
  for (const std::string key : {"H", "Tab", "BTab"}) {
    Press({"Home", key});
    ExpectSelected("^ +[0-9.]+%");
  }
  Press({"/", "r", "e", "t", "Enter", "Home", "n", "Home", "N"});
  ExpectSelected("← ret");

  Press({"k"});
  ExpectNo("L19 +for");
  Press({"l"});
  Expect("ret_*split.c:20");
  Press({"r"});
  Expect(" c3 +← ret| c0035fd6 +← ret");
  Press({"o", "j", "t"});
  Expect("Period");
  ExpectNo("┌");
  Press({"t", "s"});
  Expect("Samples +Instructions");
  ExpectNo("for \\(int");
  Press({"S", "P"});
  Expect("Saved");
  EXPECT_THAT(FileText("ptop.hist.0"), testing::ContainsRegex("Samples +Source\n.*for \\(int i"));
  Press({"q"});
  Expect("parse +in split");
  Press({"Q"});
  Expect("status 0");
}

TEST_F(ViewLiveTest, AGroupStandsSideBySideAndADurationLeavesTheScreenBehind) {
  Start(fmt::format(
      "ptop --duration 1 -e '{{cpu-clock,task-clock}}' --percent-limit 20 -- {} 60; echo done; read line",
      ProgramPath("split")));
  Expect("cpu-clock task-clock\n +Overhead +Overhead_*\n +[0-9.]+% +[0-9.]+%_*spin\n(_*\n)*done");
  EXPECT_EQ(pane_->Ask("#{alternate_on}"), "0");
}

TEST_F(ViewLiveTest, IterationsEndWhenTheCommandDoes) {
  Start("ptop --iterations 1000 -- true; echo status $?; read line");
  Expect("ENDED(_*\n)*status 0");
}

TEST_F(ViewLiveTest, AStrippedFunctionIsAnnotated) {
  ASSERT_EQ(RunCommand({"strip", "-o", directory_ / "bare", ProgramPath("split")}).status, 0);
  Start("ptop -e cpu-clock -- ./bare 1");
  Expect("ENDED");
  Press({"a"});
  Expect("bare\\+0x[0-9a-f]+ +in bare_*\n No source: bare has no line information");
  Expect("[0-9]% _*(add|cmp|mov|ldr|str)");
}

TEST_F(ViewLiveTest, AttachHasATimelineWhoseKeysLeadIntoThePast) {
  const Subprocess target({ProgramPath("split"), "120"});
  const Subprocess daemon({PtopPath(), "daemon", "--config", "/dev/null", "--socket", directory_ / "socket",
                           "--state-dir", directory_ / "state", "--interval", "1", "-p",
                           std::to_string(target.pid())});
  const auto has_history = [this] {
    return RunPtop({"attach", "--socket", directory_ / "socket", "--since", "1h"}).out.find("spin") !=
           std::string::npos;
  };
  ASSERT_TRUE(Eventually(has_history)) << daemon.err();
  Start("ptop attach --socket socket", {110, 30});
  // How high the bars are depends on how much of a CPU the target gets.
  Expect("last [0-9]+[ms].*(▂|▃|▄|▅|▆|▇|█)_*\n_*peak [0-9.]+ CPUs_* live [0-9:]{8} \\+");
  Expect("\\[ Earlier");
  for (const std::string key : {"[", "}", "{"}) {
    Press({key});
    ExpectNo(" live ");
    Expect(" [0-9:]{8} \\+[0-9]+[ms]");
    Expect("spin");
    // History grows meanwhile, so the way back may take any number of steps.
    ASSERT_TRUE(Eventually([&] {
      Press({key == "[" ? "]" : "."});
      return pane_->Screen().find(" live ") != std::string::npos;
    })) << pane_->Screen();
  }
}

TEST(SymAnnotateTest, PrintsTheListingAsText) {
  const Outcome run = RunPtop({"-e", "cpu-clock,task-clock", "--comms", "split", "--sym-annotate", "spin",
                               "--", ProgramPath("split"), "1"});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, testing::ContainsRegex("spin +in split.*%\\).*19 +for \\(int i.*% .*(ret|bx)"));
  EXPECT_THAT(run.out, testing::ContainsRegex(
                           "^# Event 'cpu-clock'\n.*filters do not apply.*\n# Event 'task-clock'\n spin"));
}

}  // namespace
}  // namespace ptop
