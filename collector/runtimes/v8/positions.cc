#include "collector/runtimes/v8/positions.h"

#include <algorithm>

namespace ptop::v8 {
namespace {

// It stands for the function's prologue.
constexpr int64_t kBeforeFirstBytecode = -1;

// Zero if there is none at the start.
size_t SizeOfBytecode(std::string_view bytecodes, std::string_view sizes) {
  // The first four are prefixes, which make the next one's operands two or four times as wide.
  constexpr uint8_t kPrefixes = 4;
  if (bytecodes.empty()) return 0;
  const size_t count = sizes.size() / 3;
  const auto first = static_cast<uint8_t>(bytecodes[0]);
  const size_t prefix = first < kPrefixes ? 1 : 0;
  if (bytecodes.size() <= prefix) return 0;
  const auto bytecode = static_cast<uint8_t>(bytecodes[prefix]);
  const size_t width = prefix == 0 ? 0 : 1 + first % 2;
  return bytecode < count ? prefix + static_cast<uint8_t>(sizes[width * count + bytecode]) : 0;
}

}  // namespace

uint64_t TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fu} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

bool LineTable::Add(int64_t offset, SourceLine line) {
  if (offset > INT32_MAX) return false;
  if (entries_.empty() || entries_.back().line != line)
    entries_.push_back({static_cast<int32_t>(offset), line});
  return true;
}

LineTable LineTable::Decode(std::string_view table,
                            const std::function<SourceLine(SourcePosition)>& line_of) {
  LineTable lines;
  int64_t offset = kBeforeFirstBytecode;
  SourcePosition position;
  // Each entry is two differences, with their signs in the lowest bit. The offset's only marks statements.
  while (!table.empty()) {
    offset += static_cast<uint32_t>(TakeVarint(table) >> 1);
    const uint64_t change = TakeVarint(table);
    position.bits += (change & 1) != 0 ? ~(change >> 1) : change >> 1;
    if (!lines.Add(offset, line_of(position))) break;
  }
  lines.entries_.shrink_to_fit();
  return lines;
}

LineTable LineTable::ForBaseline(std::string_view lengths, std::string_view bytecodes,
                                 std::string_view sizes) const {
  LineTable lines;
  lines.Add(0, At(kBeforeFirstBytecode));
  int64_t offset = static_cast<uint32_t>(TakeVarint(lengths));
  for (size_t bytecode = 0; !lengths.empty(); offset += static_cast<uint32_t>(TakeVarint(lengths))) {
    const size_t size = SizeOfBytecode(bytecodes.substr(bytecode), sizes);
    if (size == 0 || size > bytecodes.size() - bytecode ||
        !lines.Add(offset, At(static_cast<int64_t>(bytecode))))
      return {};
    bytecode += size;
  }
  lines.entries_.shrink_to_fit();
  return lines;
}

SourceLine LineTable::At(int64_t offset) const {
  const auto after =
      std::upper_bound(entries_.begin(), entries_.end(), offset,
                       [](int64_t wanted, const Entry& entry) { return wanted < entry.offset; });
  return after == entries_.begin() ? SourceLine() : std::prev(after)->line;
}

}  // namespace ptop::v8
