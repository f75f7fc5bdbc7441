#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "collector/runtimes/process_memory.h"
#include "collector/runtimes/ruby/layouts.h"

namespace ptop::ruby {

// The lines of one piece of code.
class LineTable {
 public:
  // `body` is the start of the code's body. The table is empty if it cannot be read.
  LineTable(ProcessMemory& memory, const Layout& layout, std::string_view body);

  // A frame points past the instruction that it runs. Zero if that is not in this code.
  uint32_t LineBefore(uint64_t instruction) const;
  size_t bytes() const { return runs_.size() * sizeof(Run); }

 private:
  struct Run {
    uint32_t first_word, line;
  };

  uint64_t instructions_;
  uint32_t words_;
  std::vector<Run> runs_;
};

}  // namespace ptop::ruby
