#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ptop::cpython {

// The line of each instruction of one code object.
class LineTable {
 public:
  // `encoded` is in the format of Python 3.`minor`, and untrusted.
  LineTable(int minor, uint32_t first_line, std::string_view encoded);

  // `offset` is in bytes. Zero if the instruction has no line.
  uint32_t LineAt(uint64_t offset) const;
  size_t bytes() const { return runs_.capacity() * sizeof(Run); }

 private:
  struct Run {
    uint32_t end;  // Of its instructions; it starts where the last run ended.
    uint32_t line;
  };

  void DecodeIncrements(uint32_t line, std::string_view encoded);
  void DecodeRanges(uint32_t line, std::string_view encoded);
  void DecodeLocations(uint32_t line, std::string_view encoded);
  void Append(uint32_t size, uint32_t line);

  std::vector<Run> runs_;
};

}  // namespace ptop::cpython
