#include "base/utf8.h"

#include <array>
#include <bit>

namespace ptop {
namespace {

size_t Utf8Length(char32_t character) {
  return 1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
}

}  // namespace

std::optional<char32_t> TakeUtf8(std::string_view& bytes) {
  if (bytes.empty()) return std::nullopt;
  const auto lead = static_cast<unsigned char>(bytes.front());
  const size_t marks = std::countl_one(lead);
  const size_t length = marks == 0 ? 1 : marks;
  if (marks == 1 || length > 4 || length > bytes.size()) return std::nullopt;
  char32_t character = lead & (0x7f >> marks);
  for (const char byte : bytes.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return std::nullopt;
    character = character << 6 | (byte & 0x3f);
  }
  const bool surrogate = character >= 0xd800 && character <= 0xdfff;
  if (Utf8Length(character) != length || surrogate || character > 0x10ffff) return std::nullopt;
  bytes.remove_prefix(length);
  return character;
}

void AppendUtf8(char32_t character, std::string& text) {
  constexpr std::array<char32_t, 4> kLeads = {0, 0xc0, 0xe0, 0xf0};
  size_t following = Utf8Length(character) - 1;
  text += static_cast<char>(kLeads[following] | character >> 6 * following);
  while (following-- > 0) text += static_cast<char>(0x80 | (character >> 6 * following & 0x3f));
}

}  // namespace ptop
