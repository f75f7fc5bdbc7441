#include <gmock/gmock.h>

#include <random>

#include "ui/draw/figures.h"
#include "ui/draw/short_name.h"

namespace ptop {
namespace {

TEST(LineTest, OnlyPrintableCharactersBecomeCells) {
  EXPECT_EQ(Line("a\033[2J\xff\xc2\x9b").Text(), "a\\x1b[2J\\xff\\xc2\\x9b");
  EXPECT_EQ(Line("e\u0301\u200b").Text(), "e\\u0301\\u200b");
  EXPECT_EQ(Line("a计é").width(), 4);
}

TEST(LineTest, AWideCharacterIsNeverCutInHalf) {
  EXPECT_EQ(Line("计算总额").Clip(5).Text(), "计算…");
  EXPECT_EQ(Line("计算总额").Clip(4).Text(), "计 …");
  EXPECT_EQ(Line("计算总额").Overlay(1, Line("ab")).Text(), " ab 总额");
  EXPECT_EQ(TextOf(Line("计算总额").Wrap(5)), "计算\n总额\n");
  EXPECT_EQ(TextOf(Line("one two three").Wrap(9)), "one two\nthree\n");
}

TEST(FiguresTest, AreBrief) {
  EXPECT_EQ(BriefCount(9999), "9999");
  EXPECT_EQ(BriefCount(12345), "12.3K");
  EXPECT_EQ(BriefCount(999'999), "1.00M");
  EXPECT_EQ(BriefDuration(5400), "1h30m");
  EXPECT_EQ(BriefDuration(10), "10s");
  EXPECT_EQ(ShareBar(25, 100, 10).Text(), "━━╸───────");
  EXPECT_EQ(Sparkline(std::vector<float>{0, 0, 10, 10, 50, 50}, 3).Text(), " ▁▅");
}

TEST(ShortNameTest, GivesUpWhatSaysLeastFirst) {
  const std::string name = "store::Table<std::pair<int, std::vector<long> >, store::Hash>::find";
  EXPECT_EQ(ShortName(name, 80), name);
  EXPECT_EQ(ShortName(name, 55), "store::Table<pair<int, vector<long> >, Hash>::find");
  EXPECT_EQ(ShortName(name, 40), "store::Table<pair<…>, Hash>::find");
  EXPECT_EQ(ShortName(name, 25), "store::Table<…>::find");
  EXPECT_EQ(ShortName(name, 18), "…::Table<…>::find");
  EXPECT_EQ(ShortName(name, 12), "Table…::find");
  EXPECT_EQ(ShortName(name, 8), "…::find");
  EXPECT_EQ(ShortName(name, 4), "find");
}

TEST(ShortNameTest, KnowsOperatorsOverloadsAndRustTraits) {
  EXPECT_EQ(ShortName("out::Stream<char, Traits>::operator<<", 30), "out::Stream<…>::operator<<");
  EXPECT_EQ(ShortName("Pointer<some::Widget, Deleter>::operator->", 25), "Pointer<…>::operator->");
  EXPECT_EQ(ShortName("shop::Basket::add(std::string const&)", 22), "…::add(string const&)");
  EXPECT_EQ(ShortName("<alloc::vec::Vec<T, A> as core::ops::drop::Drop>::drop", 24),
            "<Vec<…> as Drop>::drop");
}

TEST(ShortNameTest, KeepsTheAddressOfNamelessCode) {
  EXPECT_EQ(ShortName("cc1plus+0x81ba90", 12), "cc1…0x81ba90");
  EXPECT_EQ(ShortName("cc1plus+0x81ba90", 7), "…81ba90");
}

TEST(ShortNameTest, AnyTextFits) {
  const std::vector<std::string> pieces = {"<",  ">", "(",    ")",  "::", ":", "operator",
                                           "->", " ", "name", "计", "{",  "}", "+0x"};
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string name;
    for (int count = random() % 16; count > 0; --count) name += pieces[random() % pieces.size()];
    const int cells = random() % 20;
    ASSERT_LE(TextWidth(ShortName(name, cells)), cells) << name;
  }
}

}  // namespace
}  // namespace ptop
