#include "base/utf8.h"

#include <gtest/gtest.h>

namespace ptop {
namespace {

TEST(Utf8Test, TheEndsOfEachLengthGoBothWays) {
  const std::pair<char32_t, std::string_view> cases[] = {{0x7f, "\x7f"},
                                                         {0x80, "\xc2\x80"},
                                                         {0x7ff, "\xdf\xbf"},
                                                         {0x800, "\xe0\xa0\x80"},
                                                         {0xffff, "\xef\xbf\xbf"},
                                                         {0x10000, "\xf0\x90\x80\x80"},
                                                         {0x10ffff, "\xf4\x8f\xbf\xbf"}};
  for (const auto& [character, bytes] : cases) {
    std::string text;
    AppendUtf8(character, text);
    EXPECT_EQ(text, bytes);
    text += "rest";
    std::string_view rest = text;
    EXPECT_EQ(TakeUtf8(rest), character);
    EXPECT_EQ(rest, "rest");
  }
}

TEST(Utf8Test, IllFormedBytesStay) {
  // Stray, cut short, overlong, a surrogate, and past the last character.
  for (const std::string_view bytes :
       {"", "\x80", "\xff", "\xe2\x80", "\xe2\x80z", "\xc0\x9b", "\xe0\x80\x9b", "\xed\xa0\x80",
        "\xf4\x90\x80\x80", "\xf8\x88\x80\x80\x80"}) {
    std::string_view rest = bytes;
    EXPECT_FALSE(TakeUtf8(rest).has_value());
    EXPECT_EQ(rest, bytes);
  }
}

}  // namespace
}  // namespace ptop
