#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>

namespace ptop {

// The lines of a file as people save it: with or without a byte order mark, and with any system's line ends.
class TextLines {
 public:
  explicit TextLines(std::string_view text) : rest_(text) {
    if (constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf"; rest_.starts_with(kByteOrderMark))
      rest_.remove_prefix(kByteOrderMark.size());
  }

  std::optional<std::string_view> Next() {
    if (rest_.empty()) return std::nullopt;
    ++number_;
    const auto end = std::find_if(rest_.begin(), rest_.end(), [](char c) { return c == '\n' || c == '\r'; });
    const std::string_view line = rest_.substr(0, end - rest_.begin());
    rest_.remove_prefix(line.size());
    // A terminal makes two carriage returns of the one in a Windows line end.
    const size_t line_end = rest_.starts_with("\r\r\n") ? 3 : rest_.starts_with("\r\n") ? 2 : 1;
    rest_.remove_prefix(std::min(line_end, rest_.size()));
    return line;
  }
  // Of the line that Next gave last, from one.
  size_t number() const { return number_; }

 private:
  std::string_view rest_;
  size_t number_ = 0;
};

}  // namespace ptop
