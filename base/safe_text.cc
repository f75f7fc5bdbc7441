#include "base/safe_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

namespace ptop {
namespace {

bool IsPrintableAscii(char byte) { return byte >= ' ' && byte <= '~'; }

bool IsHarmless(wchar_t character) {
  const auto within = [character](wchar_t first, wchar_t last) {
    return character >= first && character <= last;
  };
  const bool steers_text = within(0x2028, 0x202e) || within(0x2066, 0x2069);
  return (within(' ', '~') || within(0xa0, 0x10ffff)) && !steers_text;
}

}  // namespace

std::string SafeText(std::string_view bytes) {
  if (std::all_of(bytes.begin(), bytes.end(), IsPrintableAscii)) return std::string(bytes);
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(utf8);
  std::string text;
  while (!bytes.empty()) {
    wchar_t character = 0;
    std::mbstate_t state{};
    size_t length = std::mbrtowc(&character, bytes.data(), bytes.size(), &state);
    if (length <= bytes.size() && IsHarmless(character)) {
      text += bytes.substr(0, length);
    } else {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
      length = 1;
    }
    bytes.remove_prefix(length);
  }
  uselocale(previous);
  return text;
}

}  // namespace ptop
