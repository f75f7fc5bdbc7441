#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hists/profile_store.h"
#include "ui/terminal_view.h"
#include "ui/view/function_ref.h"

namespace ptop {

struct Heat {
  double samples = 0;
  double period = 0;
};

// A function's instructions and source lines, with the samples that hit each. The code is read once; its size
// bounds the memory.
struct Annotation {
  struct SourceLine {
    std::string file;
    uint32_t number = 0;
    std::string inlined_from;  // The function that it is in, if that is another.
    std::optional<std::string> text;
    Heat heat;
  };
  struct Step {
    Instruction instruction;
    int source = -1;
    int jumps_to = -1;  // A step of this function.
    bool is_jump_target = false;
    Heat heat;
  };

  FunctionRef function;
  // By address. Without code, one for each address that was hit.
  std::vector<Step> steps;
  std::vector<SourceLine> source;
  bool has_code = false;
  // A language's function has no instructions: its hits are lines, and each step is one line of this file.
  bool is_source_only = false;
  std::vector<std::string> file_text;
  std::string problem;      // Why there is no code, or no source.
  std::string_view caveat;  // From CaveatUnder.
  Heat total;

  static Annotation Read(FunctionRef function, const AnnotateStyle& style);
  void SetHits(std::span<const InstructionHits> hits);
  // The step that holds the address, or -1.
  int StepAt(ElfAddress address) const;
};

// Hits are counted for each instruction alone, so no filter can choose among them. Says so if this one would.
std::string_view CaveatUnder(const Filter& filter);

// The path under --prefix-strip and --prefix.
std::string RelocatedSourcePath(std::string_view path, const AnnotateStyle& style);

}  // namespace ptop
