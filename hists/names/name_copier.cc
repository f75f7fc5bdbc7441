#include "hists/names/name_copier.h"

#include <utility>

namespace ptop {

NameCopier::NameCopier(const Names& from, Names& to, Renamer rename)
    : from_(from),
      to_(to),
      rename_(std::move(rename)),
      frames_{IndexOf(kUnknownFrame), IndexOf(kTruncatedFrame), IndexOf(kPrunedFrame)} {}

uint32_t& NameCopier::SlotOf(std::vector<uint32_t>& copies, uint32_t index) {
  if (index >= copies.size()) copies.resize(index + index / 2 + 1, kNotCopied);
  return copies[index];
}

bool NameCopier::HasRoomFor(FunctionId id) {
  return !IsFull() &&
         (to_.module_count() < most_modules_ || SlotOf(modules_, IndexOf(from_[id].module)) != kNotCopied);
}

StringId NameCopier::Copy(StringId id) {
  uint32_t& copy = SlotOf(strings_, IndexOf(id));
  if (copy == kNotCopied) copy = IndexOf(to_.Intern(from_[id]));
  return StringId{copy};
}

ModuleId NameCopier::Copy(ModuleId id) {
  uint32_t& copy = SlotOf(modules_, IndexOf(id));
  if (copy == kNotCopied) copy = IndexOf(to_.Intern(from_[id]));
  return ModuleId{copy};
}

FunctionId NameCopier::Copy(FunctionId id) {
  uint32_t& copy = SlotOf(functions_, IndexOf(id));
  if (copy != kNotCopied) return FunctionId{copy};
  Function function = from_[id];
  const bool nameless = function.symbol == StringId{} && function.module != ModuleId{};
  function.symbol =
      nameless && rename_ ? to_.Intern(rename_(from_[function.module], function)) : Copy(function.symbol);
  if (nameless && function.symbol != StringId{} && from_[function.module].kind == Module::Kind::kGenerated) {
    // As with all named generated code, so that it stays one function when it is compiled again.
    function.start = {};
    function.size = 0;
    named_generated_code_ = true;
  }
  function.module = Copy(function.module);
  copy = IndexOf(to_.Intern(function));
  return FunctionId{copy};
}

FrameId NameCopier::CopyFrame(FrameId id) {
  const auto copy_alone = [this](FrameId original) {
    Frame frame = from_[original];
    frame.function = Copy(frame.function);
    frame.file = Copy(frame.file);
    return to_.Intern(frame);
  };
  const FrameId copy = copy_alone(id);
  SlotOf(frames_, IndexOf(id)) = IndexOf(copy);
  // After a renaming there may be debug info where there was none, so an empty answer is asked for again.
  const std::span<const FrameId> sources = from_.InlineFrames(id);
  if (to_.AwaitsDebugInfo(copy) && !from_.AwaitsDebugInfo(id) && (!sources.empty() || !rename_)) {
    std::vector<FrameId> copies;
    for (const FrameId source : sources) copies.push_back(copy_alone(source));
    to_.SetInlineFrames(copy, copies);
  }
  return copy;
}

void NameCopier::Copy(std::span<const FrameId> stack, std::vector<FrameId>& copy) {
  copy.clear();
  for (const FrameId original : stack) {
    const FrameId frame = Copy(original);
    if (frame != kPrunedFrame || copy.empty() || copy.back() != frame) copy.push_back(frame);
  }
  if (copy.empty()) copy.push_back(kUnknownFrame);
}

ContextId NameCopier::Copy(ContextId id) {
  uint32_t& copy = SlotOf(contexts_, IndexOf(id));
  if (copy != kNotCopied) return ContextId{copy};
  Context context = from_[id];
  if (IsFull()) {
    ++refusals_;
    return PrunedContext(to_, context.level);
  }
  for (StringId* const text : {&context.comm, &context.process, &context.cgroup, &context.command_line})
    *text = Copy(*text);
  for (StringId* const text : {&context.wait.waker, &context.wait.waker_stack, &context.wait.lock})
    *text = Copy(*text);
  for (FrameId* const frame : {&context.branch_source, &context.data}) *frame = Copy(*frame);
  copy = IndexOf(to_.Intern(context));
  return ContextId{copy};
}

ContextId PrunedContext(Names& names, Level level) {
  const StringId pruned = names.FunctionOf(kPrunedFrame).symbol;
  return names.Intern(Context{.comm = pruned,
                              .process = pruned,
                              .cgroup = pruned,
                              .level = level,
                              .command_line = pruned,
                              .branch_source = kPrunedFrame,
                              .data = kPrunedFrame});
}

}  // namespace ptop
