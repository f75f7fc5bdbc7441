#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "collector/runtimes/frame_list/indirect_calls.h"
#include "collector/runtimes/runtime.h"

namespace ptop::php {

// Where a function has its return address and its caller's frame pointer, past its stack pointer.
struct FrameShape {
  uint32_t return_address = 0;
  std::optional<uint32_t> frame_pointer;
};

// Of an x86-64 function that begins by saving registers and making room on the stack. Else nothing.
std::optional<FrameShape> ShapeAfterPrologue(std::string_view code);

// Steps out of the two kinds of generated code in a PHP process on x86-64, neither of which has unwind data.
// A regular expression is a function, whose start is known by its bytes. The JIT's code runs in the loop's
// frame.
class GeneratedFrames {
 public:
  GeneratedFrames(ProcessMemory& memory, std::optional<FrameShape> loop)
      : memory_(memory), calls_(memory), loop_(loop) {}

  FrameStepper::Outcome Step(const FrameCursor& frame, const StackDump& dump, FrameCursor& caller);
  bool IsRegex(uint64_t pc) { return RegexAround(pc).has_value(); }
  size_t bytes() const { return bytes_; }
  void Forget();

 private:
  struct Regex {
    uint64_t start;
    FrameShape shape;
  };
  struct Page {
    bool is_readable = false;
    std::vector<Regex> regexes;  // Those that start in it.
  };

  const Page& PageAt(uint64_t address);
  std::optional<FrameShape> RegexAround(uint64_t pc);

  ProcessMemory& memory_;
  IndirectCalls calls_;
  const std::optional<FrameShape> loop_;
  absl::flat_hash_map<uint64_t, Page> pages_;
  size_t bytes_ = 0;
};

}  // namespace ptop::php
