#include <csignal>

#include "tests/system/view_rig.h"

namespace ptop {
namespace {

using testing::HasSubstr;
using testing::Not;

class ViewTerminalTest : public ViewTest {
 protected:
  // Runs the view from a script that outlives it and then compares the terminal's modes.
  pid_t StartWatched() {
    Start(R"sh(trap : INT QUIT; ulimit -c 0; before=$(stty -g)
               sh -c 'echo $$ >pid; exec ptop report -i shop.pb.gz'; status=$?
               [ "$(stty -g)" = "$before" ] && echo "restored, status $status"; read line)sh");
    Expect("Help");
    EXPECT_EQ(Modes(), "1 0 1");
    return std::stoi(FileText("pid"));
  }

  void ExpectRestored(int status) {
    Expect(fmt::format("restored, status {}\n", status));
    EXPECT_EQ(Modes(), "0 1 0");
  }

  std::string Modes() { return pane_->Ask("#{alternate_on} #{cursor_flag} #{mouse_any_flag}"); }
};

TEST_F(ViewTerminalTest, EveryKeyThatQuitsRestoresTheTerminal) {
  for (const std::vector<std::string>& keys : std::vector<std::vector<std::string>>{
           {"q"}, {"g", "Q"}, {"F10"}, {"/", "C-c"}, {"C-\\"}, {"Escape", "y"}}) {
    StartWatched();
    Press(keys);
    ExpectRestored(0);
  }
}

TEST_F(ViewTerminalTest, EverySignalRestoresTheTerminal) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    kill(StartWatched(), number);
    ExpectRestored(0);
  }
  for (const int number : {SIGABRT, SIGUSR1, SIGILL}) {
    kill(StartWatched(), number);
    ExpectRestored(128 + number);
  }
}

TEST_F(ViewTerminalTest, AHangUpEndsItEvenWithoutTheSignal) {
  // In a session of its own, it gets no SIGHUP.
  Start("exec setsid -w sh -c 'ptop report -i shop.pb.gz; echo $? >status'");
  Expect("Help");
  pane_->HangUp();
  EXPECT_TRUE(Eventually([this] { return FileText("status") == "0\n"; }));
}

TEST_F(ViewTerminalTest, CtrlZGivesTheTerminalBackUntilFg) {
  Start("PS1='shell> ' exec sh -i");
  Expect("shell>");
  Press({"ptop report -i shop.pb.gz", "Enter"});
  Expect("Help");
  for (int round = 0; round < 2; ++round) {
    Press({"C-z"});
    Expect("Stopped_*\nshell>\n\n");
    EXPECT_EQ(Modes(), "0 1 0");
    Press({"fg", "Enter"});
    Expect("Help");
    EXPECT_EQ(Modes(), "1 0 1");
  }
  Press({"Down", "Enter"});
  Expect("76.00% serve");
}

TEST_F(ViewTerminalTest, EveryScreenSurvivesResizing) {
  Report();
  for (const std::string key : {"Enter", "g", "c", "a", "?"}) {
    Press({key});
    pane_->Resize(20, 4);
    Expect("^_*\n_*\n_*\n_*q (Quit|Back)\n$");
    pane_->Resize(1, 1);
    pane_->Resize(250, 70);
    Expect("0 dropped(_*\n){69}$");
  }
}

TEST_F(ViewTerminalTest, ATinyTerminalStillShowsRows) {
  Report("", 20, 4);
  Expect("86.00% +main\n_*76.00% +serve");
}

TEST_F(ViewTerminalTest, CtrlLRepairsTheScreenAndUnknownKeysDoNothing) {
  Report();
  ASSERT_EQ(RunShell("printf '\\033[5;1Hgarbage' >" + pane_->Ask("#{pane_tty}")).status, 0);
  Expect("garbage");
  pane_->Type("\033[99;9Q");
  Press({"C-l"});
  ExpectNo("garbage");
  Expect("Help");
}

TEST_F(ViewTerminalTest, ColoursAreThereUnlessRefused) {
  Start("ptop report -i shop.pb.gz");
  Expect("Help");
  EXPECT_THAT(pane_->StyledScreen(), HasSubstr("38;5;196m"));
  Report();
  EXPECT_THAT(pane_->StyledScreen(), Not(testing::ContainsRegex("\033\\[([0-9]+;)*[34][0-8][;m]")));
}

TEST_F(ViewTerminalTest, PerfconfigChoosesColours) {
  directory_.Write(
      "config", "[colors]\ntop = color99, default\nselected = black, color123\nnormal = default, color230\n");
  Start("PERF_CONFIG=config ptop report -i shop.pb.gz");
  Expect("Help");
  EXPECT_THAT(pane_->StyledScreen(), testing::AllOf(HasSubstr("38;5;99m"), HasSubstr("48;5;123m"),
                                                    HasSubstr("48;5;230m"), Not(HasSubstr("38;5;196m"))));
}

TEST_F(ViewTerminalTest, NoMouseButtonMakesTheViewWaitForAKey) {
  Report();
  for (const int button : {0, 1, 2}) {
    pane_->Click(30, 1, button);
    // Only a view that is not waiting draws itself anew.
    pane_->Resize(30, 24);
    Expect("Children +Symbol");
    pane_->Resize(80, 24);
    Expect("Shared Object +Symbol");
  }
}

TEST_F(ViewTerminalTest, OtherLocalesGetAscii) {
  Start("ptop report -i shop.pb.gz -s symbol", {.environment = {"LC_ALL=C", "TERM=vt100"}});
  Expect("51.00% ####_*scan");
  Expect("\\[.\\] \\?{8}\n");
  Press({"g"});
  Expect("\\|all 100.0%");
  for (const char byte : pane_->Screen()) ASSERT_EQ(byte & 0x80, 0);
}

TEST_F(ViewTerminalTest, KeysComeFromTheTerminalWhenInputIsAPipe) {
  Start("cat shop.pb.gz | ptop report -i -; echo status $?; read line");
  Expect("Help");
  Press({"q"});
  Expect("status 0");
}

TEST_F(ViewTerminalTest, ANewKindOfXtermNeedsNoTerminfo) {
  Start("TERM=xterm-of-tomorrow ptop report -i shop.pb.gz");
  Expect("Help");
  pane_->Click(30, LineOf("vfs_write"));
  Expect("vfs_write +in \\[kernel\\]");
}

TEST_F(ViewTerminalTest, AUtf8LocaleThatTheHostLacksStillGetsUnicode) {
  Start("LC_ALL=xx_YY.UTF-8 ptop report -i shop.pb.gz -s symbol");
  Expect("51.00% ━━━━");
}

TEST_F(ViewTerminalTest, AnUnknownTerminalTypeIsNamed) {
  Start("TERM=nonesuch ptop report -i shop.pb.gz; echo status $?; read line", {.width = 200});
  Expect("TERM=nonesuch is not known here; set TERM=xterm-256color, or use --stdio_*\nstatus 1");
}

}  // namespace
}  // namespace ptop
