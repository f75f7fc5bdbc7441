#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

namespace ptop {
namespace {

absl::string_view ToAbseil(std::string_view text) { return {text.data(), text.size()}; }
std::string_view FromAbseil(absl::string_view text) { return {text.data(), text.size()}; }

}  // namespace

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (absl::string_view piece : absl::StrSplit(ToAbseil(text), separator, absl::SkipEmpty())) {
    pieces.push_back(FromAbseil(piece));
  }
  return pieces;
}

std::string_view Trim(std::string_view text) {
  return FromAbseil(absl::StripAsciiWhitespace(ToAbseil(text)));
}

std::string Lowercase(std::string_view text) { return absl::AsciiStrToLower(ToAbseil(text)); }

std::string HexOf(std::span<const std::byte> bytes) {
  return absl::BytesToHexString({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace ptop
