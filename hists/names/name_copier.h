#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "hists/names/names.h"

namespace ptop {

// Gives a nameless function the symbol that has since been found for it, or an empty string.
using Renamer = std::function<std::string(const Module&, const Function&)>;

// Translates ids from one Names into another, copying what they refer to on first use. One thread only.
class NameCopier {
 public:
  NameCopier(const Names& from, Names& to, Renamer rename = nullptr);

  // Once the target takes this many bytes, frames and contexts that are new to it come out as pruned.
  void set_budget(size_t bytes) { budget_ = bytes; }
  // Once it has this many modules, so do the frames of any other.
  void set_most_modules(size_t count) { most_modules_ = count; }
  // How often that has happened.
  size_t refusals() const { return refusals_; }
  // Nameless generated code shares one row, which a new name splits.
  bool named_generated_code() const { return named_generated_code_; }

  FrameId Copy(FrameId id) {
    const bool known = IndexOf(id) < frames_.size() && frames_[IndexOf(id)] != kNotCopied;
    if (known) return FrameId{frames_[IndexOf(id)]};
    if (HasRoomFor(from_[id].function)) return CopyFrame(id);
    ++refusals_;
    return kPrunedFrame;
  }
  // The copy is never empty, and has no two pruned frames in a row.
  void Copy(std::span<const FrameId> stack, std::vector<FrameId>& copy);
  ContextId Copy(ContextId id);
  // Whatever the budget.
  FunctionId Copy(FunctionId id);
  bool HasCopied(FunctionId id) { return SlotOf(functions_, IndexOf(id)) != kNotCopied; }
  bool HasRoomFor(FunctionId id);

 private:
  static constexpr uint32_t kNotCopied = UINT32_MAX;
  static uint32_t& SlotOf(std::vector<uint32_t>& copies, uint32_t index);

  bool IsFull() const { return to_.bytes() >= budget_; }
  FrameId CopyFrame(FrameId id);
  StringId Copy(StringId id);
  ModuleId Copy(ModuleId id);

  const Names& from_;
  Names& to_;
  Renamer rename_;
  size_t budget_ = SIZE_MAX;
  size_t most_modules_ = SIZE_MAX;
  size_t refusals_ = 0;
  bool named_generated_code_ = false;
  std::vector<uint32_t> strings_, modules_, functions_, frames_, contexts_;
};

// What stands for every context of this level that there was no room for.
ContextId PrunedContext(Names& names, Level level);

}  // namespace ptop
