#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/note.h"
#include "collector/modules/file_module.h"
#include "collector/modules/jit_module.h"
#include "collector/modules/kernel_module.h"

namespace ptop {

// Says why a hot module has no names or cuts stacks, and what to do. The lines hold no figures, so that each
// stays the same from one refresh to the next.
class Advice {
 public:
  Advice(uint64_t samples, bool live, bool has_stacks)
      : samples_(samples), live_(live), has_stacks_(has_stacks) {}

  void Consider(const FileModule& module);
  void Consider(const Process& process, const JitModule& module);
  void Consider(const KernelModule& module);
  // The weightiest first.
  std::vector<Note> Lines();

 private:
  bool IsHot(uint64_t samples) const;

  struct Line {
    uint64_t samples;
    std::string text;
  };
  uint64_t samples_;
  bool live_;
  bool has_stacks_;
  std::vector<Line> lines_;
};

}  // namespace ptop
