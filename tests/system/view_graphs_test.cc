#include "tests/system/view_rig.h"

namespace ptop {
namespace {

using ViewGraphsTest = ViewTest;

TEST_F(ViewGraphsTest, TheFlameGraphMovesZoomsAndInverts) {
  Report("", 100);
  Press({"Down", "g"});
  Expect("▏all 100.0%\n_*▏main 86.0%");
  Expect("▏parse 50.0% {38}▏render 26.0%");
  ExpectSelected("serve");
  Press({"Down"});
  ExpectSelected("parse");
  Press({"Right"});
  Expect("26.00% \\(self 0.00%\\) +render +in /opt/shop");
  Press({"Enter"});
  Expect("\n▏render 26.0%\n▏memcpy 15.0% {45}▏scan 11.0%\n");
  Press({"Escape"});
  Expect("▏parse");
  Press({"Left", "Up", "Up"});
  ExpectSelected("main");
  Press({"End"});
  ExpectSelected("scan 40.0%");
  Press({"i"});
  Expect("inverted");
  Expect("▏all 100.0%\n_*▏scan 51.0%");
  Press({"q"});
  Expect("Children +Self");
}

TEST_F(ViewGraphsTest, TheFlameGraphSearchesAndLeadsToRows) {
  Report("", 100);
  Press({"g", "/", "s", "c", "a"});
  Expect("/sca: 51.00%");
  Press({"Enter", "n"});
  ExpectSelected("scan 40.0%");
  Press({"n"});
  Expect("11.00% \\(self 11.00%\\) +scan");
  Press({"N", "P"});
  Expect("Saved");
  EXPECT_THAT(FileText("ptop.hist.0"), testing::ContainsRegex("50.00% parse\n +40.00% scan\n"));
  pane_->Click(80, LineOf("▏parse"));
  ExpectSelected("render");
  Press({"r"});
  ExpectSelected("26.00% +0.00%_*render");
  Press({"End", "g"});
  Expect("1.00% \\(self 1.00%\\) +std::vector");
}

TEST_F(ViewGraphsTest, CallersAndCalleesShareAScreen) {
  Report();
  Press({"Down", "Down", "Down", "Down", "c"});
  Expect(
      "Called by\n_*26.00% serve\n\n_*26.00% render +\\(self 0.00%\\)\n\n Calls\n_*15.00% memcpy\n_*11.00% "
      "scan\n");
  Press({"End"});
  Expect("42.31% of render");
  Press({"Enter"});
  Expect("40.00% parse\n_*11.00% render\n\n_*51.00% scan +\\(self 51.00%\\)\n\n Calls\n +none");
  Press({"Home", "Right"});
  Expect("40.00% parse\n +serve\n +main\n");
  Press({"Left"});
  ExpectNo("serve");
  Press({"Down", "+"});
  Expect("11.00% render\n +serve\n");
  Press({"e", "P"});
  Expect("Saved");
  EXPECT_THAT(FileText("ptop.hist.0"),
              testing::ContainsRegex("Called by\n.*40.00% parse\n.*11.00% render\nCalls"));
  Press({"Escape"});
  Expect("26.00% render +\\(self");
  Press({"Escape"});
  Expect("Children +Self");
}

TEST_F(ViewGraphsTest, ADiffHasChangeColumnsAndMarksFrames) {
  directory_.Write("new.pb.gz", ToPprof(ShopProfile::Usual().Add(250, "main;serve;render").profile()));
  Start("ptop diff shop.pb.gz new.pb.gz -s symbol", {140, 30});
  Expect("Change Relative");
  Expect("20.00% +\\+250ms/s▲ +new_*render");
  Press({"g"});
  Expect("▲render");
  Expect("▏parse");  // Its share fell, but its amount did not.
  Press({"b"});
  Expect("▏render");
  Press({"b"});
  Expect("▲render");
}

}  // namespace
}  // namespace ptop
