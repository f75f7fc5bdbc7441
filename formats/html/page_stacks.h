#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "formats/html/page_columns.h"
#include "formats/html/page_functions.h"

namespace ptop {

// A stack as numbers from PageFunctions, from below the root to the leaf. It is a view, and copies no frame.
struct PagePath {
  const std::vector<uint32_t>* function_of = nullptr;  // By frame.
  std::span<const FrameId> frames;                     // Leaf first.
  std::optional<uint32_t> command;                     // Stands above the frames.
  std::optional<uint32_t> state;                       // Stands below them.
  // How far above the leaf Self goes, as in a table: past inlined frames, and for a wait to the call that
  // blocked.
  uint32_t lift = 0;
  bool is_baseline = false;

  size_t size() const { return frames.size() + (command ? 1 : 0) + (state ? 1 : 0); }
  uint32_t operator[](size_t depth) const {
    if (command && depth-- == 0) return *command;
    return depth == frames.size() ? state.value_or(0)
                                  : (*function_of)[IndexOf(frames[frames.size() - 1 - depth])];
  }
  uint32_t leaf() const { return (*this)[size() - 1]; }
  uint32_t self() const { return (*this)[size() - 1 - lift]; }
};

// What a path has besides its frames.
struct PagePathShape {
  StringId Context::*command = nullptr;  // Null if the root stands for the only one.
  bool marks_blocked = false;
  bool lifts_blocked = true;
};

struct PageStack {
  PagePath path;
  PageFigures figures{};
};

// Makes the paths of one profile's stacks, and must outlive them.
class PagePaths {
 public:
  PagePaths(const Names& names, PagePathShape shape, PageFunctions& functions)
      : names_(names), shape_(shape), functions_(functions) {}
  PagePaths(const PagePaths&) = delete;

  PagePath Of(ContextId context, std::span<const FrameId> frames);

 private:
  const Names& names_;
  PagePathShape shape_;
  PageFunctions& functions_;
  std::vector<uint32_t> by_frame_;
  absl::flat_hash_map<FunctionId, uint32_t> by_function_;
  absl::flat_hash_map<StringId, uint32_t> commands_;
  std::optional<uint32_t> blocked_;
};

struct PageFunctionSums {
  PageFigures self{};
  PageFigures total{};
};

// Each function's Self and Children, by its number. Recursion counts once.
std::vector<PageFunctionSums> SumByFunction(std::span<const PageStack> stacks);
PageFigures SumOfAll(std::span<const PageStack> stacks);

}  // namespace ptop
