#include "base/safe_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/utf8.h"

namespace ptop {
namespace {

bool IsPrintableAscii(char byte) { return byte >= ' ' && byte <= '~'; }

bool IsHarmless(char32_t character) {
  const auto within = [character](char32_t first, char32_t last) {
    return character >= first && character <= last;
  };
  const bool steers_text = within(0x2028, 0x202e) || within(0x2066, 0x2069);
  return (within(' ', '~') || within(0xa0, 0x10ffff)) && !steers_text;
}

}  // namespace

std::string SafeText(std::string_view bytes) {
  if (std::all_of(bytes.begin(), bytes.end(), IsPrintableAscii)) return std::string(bytes);
  std::string text;
  while (!bytes.empty()) {
    std::string_view rest = bytes;
    if (const std::optional<char32_t> character = TakeUtf8(rest); character && IsHarmless(*character)) {
      AppendUtf8(*character, text);
      bytes = rest;
    } else {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
      bytes.remove_prefix(1);
    }
  }
  return text;
}

}  // namespace ptop
