#include <gmock/gmock.h>

#include <random>

#include "base/byte_reader.h"
#include "base/demangle.h"
#include "base/safe_text.h"
#include "base/text.h"

namespace ptop {
namespace {

TEST(SafeText, KeepsValidTextAndEscapesTheRest) {
  EXPECT_EQ(SafeText("日本語 ok"), "日本語 ok");
  EXPECT_EQ(SafeText("\033[31m\n"), "\\x1b[31m\\x0a");
  EXPECT_EQ(SafeText("ab\xe6\x97"), "ab\\xe6\\x97");
  EXPECT_EQ(SafeText("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(SafeText("\xed\xa0\x80"), "\\xed\\xa0\\x80");
  EXPECT_EQ(SafeText(std::string_view("a\0b", 3)), "a\\x00b");
}

TEST(SafeText, IsIdempotent) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 12, 0);
    for (char& byte : bytes) byte = static_cast<char>(random());
    EXPECT_EQ(SafeText(SafeText(bytes)), SafeText(bytes));
  }
}

TEST(DisplayName, DemanglesCppAndRust) {
  EXPECT_EQ(DisplayName("_ZN3foo3barEi"), "foo::bar");
  EXPECT_EQ(DisplayName("_ZN3foo3barEi", NameStyle::kFull), "foo::bar(int)");
  EXPECT_EQ(DisplayName("_ZN3foo3barEi", NameStyle::kRaw), "_ZN3foo3barEi");
  EXPECT_EQ(DisplayName("_ZN3foo3barEi.cold"), "foo::bar.cold");
  EXPECT_EQ(DisplayName("_Znwm@plt"), "operator new@plt");
  EXPECT_EQ(DisplayName("_ZN4core3ptr13drop_in_place17h0123456789abcdefE"), "core::ptr::drop_in_place");
  EXPECT_EQ(DisplayName("_ZN17$LT$a..b..Cat$GT$3run17h0123456789abcdefE"), "<a::b::Cat>::run");
  EXPECT_EQ(DisplayName("_RNvCs1234_7mycrate4main"), "mycrate::main");
  EXPECT_EQ(DisplayName("_Znonsense"), "_Znonsense");
}

TEST(DisplayName, CutsOffANameThatExpandsExponentially) {
  std::string symbol = "_Z1f1aIiiE";
  for (char level : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    symbol += std::string("S_IS") + level + "_S" + level + "_E";
  }
  EXPECT_THAT(DisplayName(symbol, NameStyle::kFull), testing::EndsWith("..."));
}

TEST(ByteReader, StopsAtTheEnd) {
  ByteReader reader(AsBytes("\x01\x02hi"), /*swap=*/true);
  EXPECT_EQ(reader.U16(), 0x0102);
  EXPECT_EQ(reader.CString(), "hi");
  EXPECT_TRUE(reader.ok());
  EXPECT_EQ(reader.U32(), 0U);
  EXPECT_FALSE(reader.ok());
}

TEST(Text, SplitsAndParses) {
  EXPECT_THAT(Split("a,,b,", ','), testing::ElementsAre("a", "b"));
  EXPECT_EQ(ParseInteger<int>("ff", 16), 255);
  EXPECT_EQ(ParseInteger<int>("12x"), std::nullopt);
}

}  // namespace
}  // namespace ptop
