#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ptop {

// Takes a hexadecimal number, with or without `0x`, and the blanks around it from the front of a line.
inline std::optional<uint64_t> TakeHexField(std::string_view& line) {
  const auto skip_blanks = [&] {
    const size_t before = line.size();
    while (!line.empty() && (line[0] == ' ' || line[0] == '\t')) line.remove_prefix(1);
    return line.size() != before;
  };
  skip_blanks();
  if (line.size() > 1 && line[0] == '0' && (line[1] == 'x' || line[1] == 'X')) line.remove_prefix(2);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), value, 16);
  line.remove_prefix(end - line.data());
  return error == std::errc() && skip_blanks() ? std::optional(value) : std::nullopt;
}

}  // namespace ptop
