#include <sys/stat.h>

#include "tests/system/view_rig.h"

namespace ptop {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using ViewListTest = ViewTest;

TEST_F(ViewListTest, ShowsTheHeaderTheSharesAndTheKeys) {
  Report();
  Expect("shop.pb.gz +cpu-clock");
  Expect("1.00 CPUs +total 1.00s in 1.00s +1000 samples +0 lost +100% complete stacks");
  Expect("Children +Self +0-100% +Shared Object +Symbol\n\\+ +86.00% +0.00% _* shop +\\[.\\] main\n");
  Expect("51.00% +51.00% ━━_*scan");
  Expect("\\[kernel\\] +\\[k\\] vfs_write");
  Expect("\\? Help  / Filter _*q Quit");
}

TEST_F(ViewListTest, KeysMoveTheSelection) {
  Report("", 80, 12);
  ExpectSelected("main");
  for (const auto& [key, row] :
       std::vector<std::pair<std::string, std::string>>{{"Down", "serve"},
                                                        {"Up", "main"},
                                                        {"NPage", "start_thread|flush"},
                                                        {"End", "push_back"},
                                                        {"PPage", "vfs_write"},
                                                        {"Home", "main"},
                                                        {"Space", "start_thread|flush"}}) {
    Press({key});
    ExpectSelected(row);
  }
}

TEST_F(ViewListTest, TheMouseScrollsSelectsOpensAndPressesTheBar) {
  Report();
  pane_->Wheel(true);
  ExpectSelected("parse");
  pane_->Wheel(false);
  ExpectSelected("main");
  pane_->Click(30, LineOf("render"));
  ExpectSelected("\\+ _*render");
  pane_->Click(30, LineOf("render"));
  Expect("15.00% memcpy");
  pane_->Click(3, 23);
  Expect("\\[help\\]");
}

TEST_F(ViewListTest, TreesOpenAndClose) {
  Report();
  Press({"Enter"});
  Expect("- +86.00% main\n +\\+ +76.00% serve\n");
  Press({"Down", "Down", "+"});
  Expect("- +76.00% serve\n +\\+ +50.00% parse\n +\\+ +26.00% render\n");
  Press({"Right", "Right"});
  Expect("50.00% parse\n +40.00% scan\n");
  Press({"Left", "Left"});
  ExpectSelected("76.00% serve");
  Press({"-"});
  ExpectNo("50.00% parse");
  Press({"e"});
  Expect("26.00% render\n +15.00% memcpy\n +11.00% scan\n");
  Press({"C"});
  Expect("main\n\\+_*serve\n\\+_*scan\n");
  ExpectSelected("86.00%_*main");
  Press({"E", "End"});
  Expect("- +1.00% main\n +_*push_back\n");
}

TEST_F(ViewListTest, SelfAndChildrenAndTheDirectionSwitch) {
  Report();
  Press({"S"});
  Expect("Overhead _*\n\\+ +51.00%_*scan");
  Press({"e"});
  Expect("51.00% scan\n +- +40.00% parse\n +serve\n +main\n");
  Press({"i"});
  Expect("51.00% main\n +serve\n +- +40.00% parse\n +scan\n");
  Press({"S", "n"});
  Expect("Children +Self +Samples");
  Press({"H"});
  ExpectNo("Children +Self");
}

TEST_F(ViewListTest, SortKeysChangeByMenuAndByName) {
  Report("--no-children");
  Press({"s"});
  Expect("One row for each");
  Press({"p"});
  Expect("95.00%_*10:shop\n_*5.00%_*20:backup");
  Press({"F6", "Down", "Down", "Enter"});
  Expect("71.00%_*shop\n_*20.00%_*libc.so.6\n");
  Press({"s", "s", "C-u", "c", "o", "m", "m", "Enter"});
  Expect("9.00%_*worker");
  Press({"s", "s", "x", "Enter"});
  Expect("commx");
  Expect("9.00%_*worker");
}

TEST_F(ViewListTest, TheHierarchyFolds) {
  Report();
  Press({"T"});
  Expect("Shared Object / Symbol\n_*71.00%_*\\+ shop\n_*20.00%_*\\+ libc.so.6\n");
  Press({"Down", "Enter"});
  Expect("- libc.so.6\n_*20.00%_*memcpy\n");
  Press({"Down", "Enter"});
  Expect("15.00% main");
  Press({"F5"});
  Expect("Shared Object +Symbol");
}

TEST_F(ViewListTest, TheFilterWorksAsItIsTyped) {
  Report();
  Press({"/", "r"});
  Expect("Filter: r");
  ExpectNo("main");
  Press({"e", "n"});
  Expect("Symbol\n_*render\n\n");
  Press({"x"});
  Expect("No name matches");
  Press({"BSpace", "Enter"});
  Expect("all › /ren");
  Press({"F4", "x", "Escape"});
  Expect("all › /ren");
  Press({"/", "Enter"});
  Expect("main");
  Press({"F3"});
  pane_->Type("计算");
  Expect("Symbol\n_*计算总额\n\n");
  Press({"Enter", "Escape"});
  Expect("main");
}

TEST_F(ViewListTest, ZoomsNestAndLeadBack) {
  Report("--no-children");
  Press({"Down", "d"});
  Expect("all › module libc.so.6");
  Expect("Symbol\n_*20.00%_*memcpy\n\n");
  Press({"p"});
  Expect("which process_*\n_*15.00% +10:shop_*\n_*5.00% +20:backup");
  Press({"Down", "Enter"});
  Expect("libc.so.6 › process 20:backup_*\n_*\n_* 5.00%_*memcpy");
  Press({"F"});
  Expect("100.00%_*memcpy");
  Press({"F", "Escape"});
  Expect("20.00%_*memcpy");
  Press({"d"});
  ExpectNo("all ›");
  Press({"k"});
  Expect("all › kernel_*\n_*\n_*9.00%_*vfs_write\n\n");
  Press({"t", "u"});
  Expect("kernel › thread 11:worker › cgroup /shop.service");
  Press({"BSpace", "BSpace", "k"});
  ExpectNo("all ›");
}

TEST_F(ViewListTest, TheKernelUserCodeAndSmallRowsCanBeHidden) {
  Report("--no-children");
  Press({"K"});
  Expect("no kernel");
  ExpectNo("vfs_write");
  Press({"U"});
  Expect("Symbol\n_*vfs_write\n\n");
  Press({"U", "L", "1", "5", "%", "Enter"});
  Expect("Symbol\n_*scan\n_*memcpy\n\n");
  Press({"L", "x", "Enter"});
  Expect("'x' is not a percentage");
}

TEST_F(ViewListTest, TabMovesBetweenEvents) {
  Report();
  Press({"Tab"});
  Expect("Tab 2/2");
  Expect("100.00% +100.00%_*memcpy");
  Press({"BTab"});
  Expect("1000 samples");
}

TEST_F(ViewListTest, NamesAreShortenedToldApartAndHarmless) {
  Report("--no-children");
  Expect("3.00% _*shop::add\\(int\\)");
  Expect("2.00% _*shop::add\\(double\\)");
  Expect("std::vector<…>::push_back\n");
  Expect("\\\\x1b\\[31mevil\\\\x1b\\]2\\\\x07");
  Press({"V"});
  Expect("push_back\\(");
  Press({"End", "v"});
  Expect("Full name +std::vector<std::__cxx11::basic_string<char");
  Expect("Mangled +_ZNSt6vector");
  Expect("File +/opt/shop");
}

TEST_F(ViewListTest, WideCharactersLineUp) {
  Report("-s symbol,dso --no-children --symbols scan,计算总额");
  Expect("\\[.\\] scan {12}shop\n_*\\[.\\] 计算总额 {8}shop\n");
}

TEST_F(ViewListTest, TheMenuAndTheHelpListTheKeys) {
  Report();
  Press({"m"});
  Expect("a +Annotate_*\n_*c +Callers");
  Press({"Enter"});
  Expect("No code: ptop has the names of shop but not its code");
  for (const std::string key : {"?", "h", "F1"}) {
    Press({"q", key});
    Expect("\\[help\\]");
    Press({"End"});
    Expect("Q F10 +Quit");
  }
  Press({"?", "!"});
  Expect("There are no notes");
  Press({"f"});
  Expect("nothing to pause");
  Press({"b"});
  Expect("ptop diff OLD NEW");
}

TEST_F(ViewListTest, EnterOpensTheMenuWhereThereIsNoTree) {
  Report("-g none");
  Press({"Enter"});
  Expect("Zoom into the module");
}

TEST_F(ViewListTest, SaveNeverWritesOverAFile) {
  directory_.Write("ptop.hist.0", "mine");
  ASSERT_EQ(symlink("elsewhere", (directory_ / "ptop.hist.1").c_str()), 0);
  Report("", 80, 10);
  Press({"Enter", "P"});
  Expect("Saved to ./ptop.hist.2");
  EXPECT_EQ(FileText("ptop.hist.0"), "mine");
  EXPECT_EQ(FileText("elsewhere"), "no such file");
  const std::string saved = FileText("ptop.hist.2");
  EXPECT_THAT(saved, ContainsRegex("1000 samples.*86.00% +0.00% +shop +\\[.\\] main\n.*76.00% serve\n"));
  EXPECT_THAT(saved, HasSubstr("std::allocator<char> > > >::push_back\n"));
  struct stat file {};
  ASSERT_EQ(stat((directory_ / "ptop.hist.2").c_str(), &file), 0);
  EXPECT_EQ(file.st_mode & 0777, 0600U);
}

}  // namespace
}  // namespace ptop
