#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace ptop::v8 {

inline constexpr int32_t kNotInlined = -1;
inline constexpr size_t kLargestPositionTable = 1 << 20;

// Seven bits in each byte, the lowest first.
uint64_t TakeVarint(std::string_view& bytes);

// A place in the source, as V8 packs it.
struct SourcePosition {
  // Negative for none.
  int64_t in_script() const {
    return (bits & 1) != 0 ? -1 : static_cast<int64_t>(bits >> 1 & 0x3fffffff) - 1;
  }
  int32_t inlining() const { return static_cast<int32_t>(bits >> 31 & 0xffff) - 1; }

  uint64_t bits = 0;
};

struct SourceLine {
  bool operator==(const SourceLine&) const = default;

  uint32_t line = 0;
  int32_t inlining = kNotInlined;  // Which inlined call the line is in.
};

// The lines of a function's bytecode or machine code.
class LineTable {
 public:
  // From one of V8's source position tables.
  static LineTable Decode(std::string_view table, const std::function<SourceLine(SourcePosition)>& line_of);
  // Converts this table, which is by bytecode offset, to one by offset in baseline code. `lengths` has the
  // size of the machine code for each bytecode. `sizes` is Layout::bytecode_sizes.
  LineTable ForBaseline(std::string_view lengths, std::string_view bytecodes, std::string_view sizes) const;

  // From there on. Offsets must not fall. False if it is too large.
  bool Add(int64_t offset, SourceLine line);
  SourceLine At(int64_t offset) const;
  size_t bytes() const { return entries_.size() * sizeof(Entry); }

 private:
  struct Entry {
    int32_t offset;
    SourceLine line;
  };

  std::vector<Entry> entries_;
};

}  // namespace ptop::v8
