#include "collector/runtimes/cpython/line_table.h"

#include <algorithm>

namespace ptop::cpython {

LineTable::LineTable(int minor, uint32_t first_line, std::string_view encoded) {
  if (minor <= 9) {
    DecodeIncrements(first_line, encoded);
  } else if (minor == 10) {
    DecodeRanges(first_line, encoded);
  } else {
    DecodeLocations(first_line, encoded);
  }
}

void LineTable::Append(uint32_t size, uint32_t line) {
  if (size == 0) return;
  const uint32_t end = (runs_.empty() ? 0 : runs_.back().end) + size;
  if (runs_.empty() || runs_.back().line != line) runs_.push_back({end, line});
  runs_.back().end = end;
}

// Pairs of bytes: after so many bytes of code, the line changes by so much.
void LineTable::DecodeIncrements(uint32_t line, std::string_view encoded) {
  for (size_t at = 0; at + 1 < encoded.size(); at += 2) {
    Append(static_cast<uint8_t>(encoded[at]), line);
    line += static_cast<int8_t>(encoded[at + 1]);
  }
  Append(1 << 30, line);
}

// Pairs of bytes: the line changes by so much, for so many bytes of code.
void LineTable::DecodeRanges(uint32_t line, std::string_view encoded) {
  constexpr int8_t kNoLine = -128;
  for (size_t at = 0; at + 1 < encoded.size(); at += 2) {
    const auto change = static_cast<int8_t>(encoded[at + 1]);
    if (change != kNoLine) line += change;
    Append(static_cast<uint8_t>(encoded[at]), change == kNoLine ? 0 : line);
  }
}

// An entry's first byte is the only one with the top bit set. It has a form, and a count of instructions.
void LineTable::DecodeLocations(uint32_t line, std::string_view encoded) {
  enum Form { kSameLine = 10, kTwoLinesOn = 12, kNoColumns = 13, kLong = 14, kNoLocation = 15 };
  for (size_t at = 0; at < encoded.size(); ++at) {
    const auto first = static_cast<uint8_t>(encoded[at]);
    if ((first & 0x80) == 0) continue;
    const int form = first >> 3 & 15;
    if (form >= kSameLine && form <= kTwoLinesOn) line += form - kSameLine;
    if (form == kNoColumns || form == kLong) {
      // Six bits to a byte, lowest first; the lowest of all is the sign.
      uint32_t number = 0;
      for (size_t part = 0; part < 5 && at + 1 + part < encoded.size(); ++part) {
        number |= static_cast<uint32_t>(encoded[at + 1 + part] & 63) << 6 * part;
        if ((encoded[at + 1 + part] & 64) == 0) break;
      }
      line += (number & 1) != 0 ? -(number >> 1) : number >> 1;
    }
    Append(2 * ((first & 7) + 1), form == kNoLocation ? 0 : line);
  }
}

uint32_t LineTable::LineAt(uint64_t offset) const {
  const auto run = std::partition_point(runs_.begin(), runs_.end(),
                                        [offset](const Run& each) { return each.end <= offset; });
  return run == runs_.end() ? 0 : run->line;
}

}  // namespace ptop::cpython
