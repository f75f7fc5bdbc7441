#include "collector/runtimes/ruby/line_table.h"

#include <algorithm>
#include <string>

namespace ptop::ruby {
namespace {

constexpr uint32_t kMostWords = 1 << 16;

// Ruby has an array of lines, and an index that tells at which words of the code the next one begins. For the
// first 54 words it holds running counts of seven bits, nine to a number. Then come blocks with a bit for
// each of 512 words, after 16 bytes of counts.
constexpr uint32_t kCountedWords = 54, kCountBytes = 48, kWordsInBlock = 512, kIndexBlockBytes = 80;

uint32_t CountAt(std::string_view index, uint32_t word) {
  return ValueAt(index, word / 9 * 8) >> word % 9 * 7 & 127;
}

bool BeginsEntry(std::string_view index, uint32_t word) {
  if (word < kCountedWords) return CountAt(index, word) != (word == 0 ? 0 : CountAt(index, word - 1));
  const uint32_t block = (word - kCountedWords) / kWordsInBlock, bit = (word - kCountedWords) % kWordsInBlock;
  return (ValueAt<uint8_t>(index, kCountBytes + block * kIndexBlockBytes + 16 + bit / 8) >> bit % 8 & 1) != 0;
}

size_t BytesOfIndex(uint32_t words) {
  if (words <= kCountedWords) return (words + 8) / 9 * 8;
  return kCountBytes + (words - kCountedWords + kWordsInBlock - 1) / kWordsInBlock * kIndexBlockBytes;
}

}  // namespace

LineTable::LineTable(ProcessMemory& memory, const Layout& layout, std::string_view body)
    : instructions_(ValueAt(body, layout.body_instructions)),
      words_(ValueAt<uint32_t>(body, layout.body_size)) {
  const uint64_t count = ValueAt<uint32_t>(body, layout.body_line_count);
  if (words_ > kMostWords || count > words_) return;
  const auto lines = memory.Text(ValueAt(body, layout.body_lines), count * layout.line_size, SIZE_MAX);
  // A single entry needs no index.
  const auto index =
      count == 1 ? "\1" : memory.Text(ValueAt(body, layout.body_line_index), BytesOfIndex(words_), SIZE_MAX);
  if (!lines || !index) return;
  for (uint32_t word = 0, entry = 0; word < words_ && entry < count; ++word) {
    if (!BeginsEntry(*index, word)) continue;
    const uint32_t line = std::max(ValueAt<int32_t>(*lines, entry++ * layout.line_size), 0);
    if (runs_.empty() || runs_.back().line != line) runs_.push_back({word, line});
  }
}

uint32_t LineTable::LineBefore(uint64_t instruction) const {
  const uint64_t next = (instruction - instructions_) / 8;
  if (next > words_) return 0;
  const auto after = std::partition_point(runs_.begin(), runs_.end(), [next](const Run& run) {
    return run.first_word < std::max<uint64_t>(next, 1);
  });
  return after == runs_.begin() ? 0 : std::prev(after)->line;
}

}  // namespace ptop::ruby
