#include "collector/runtimes/merged_stack.h"

#include <algorithm>

namespace ptop {

std::string_view MergedStack::SymbolOf(size_t frame) const {
  const Names& names = store_.names();
  return native_.walked[frame].generated ? "" : names[names.FunctionOf(native_.frames[frame]).symbol];
}

std::optional<std::string_view> MergedStack::FileOfCodeAt(uint64_t address) const {
  const Mapping* const mapping = native_.maps != nullptr ? native_.maps->Find({address}) : nullptr;
  if (mapping == nullptr || !mapping->file->executable) return std::nullopt;
  return mapping->file->generated ? std::string_view() : mapping->file->path;
}

void MergedStack::Place(size_t frame, const LanguageFunction& function, uint32_t line) {
  if (placed_.empty()) result_.leaf_line = line;
  // Each line that is kept makes stacks of its own.
  Add(frame, names_.FrameOf(*origin_, function, wants_all_lines() ? line : 0));
}

void MergedStack::PlaceUnknown(size_t frame) {
  result_.has_unknown = true;
  Add(frame, names_.UnknownFrame(*origin_));
}

void MergedStack::Add(size_t frame, FrameId function) {
  frame = std::clamp(frame, placed_.empty() ? 0 : placed_.back().at, roles_.size());
  if (frame < roles_.size() && native_.walked[frame].generated) Drop(frame);
  placed_.push_back({frame, function});
}

bool MergedStack::Shows(size_t frame) const {
  if (roles_[frame] != Role::kOwn) return roles_[frame] == Role::kOther;
  if (placed_.empty() || options_.runtimes == RuntimeFrames::kFull) return true;
  // Further out is how the program was started, which stays, but for nameless stubs.
  return frame > placed_.back().at && !native_.walked[frame].generated;
}

MergedStack::Result MergedStack::Merge(Runtime& runtime, const LanguageNames::Origin& origin,
                                       const Native& native) {
  origin_ = &origin;
  native_ = native;
  result_ = {};
  roles_.assign(native.frames.size(), Role::kOther);
  placed_.clear();
  runtime.Expand(*this);

  merged_.clear();
  auto next = placed_.begin();
  for (size_t frame = 0; frame <= roles_.size(); ++frame) {
    for (; next != placed_.end() && next->at == frame; ++next) merged_.push_back(next->frame);
    // What lies beyond missing frames is not the caller of those before them.
    if (result_.is_cut && next == placed_.end() && !merged_.empty()) break;
    if (frame < roles_.size() && Shows(frame)) merged_.push_back(native.frames[frame]);
  }
  if (merged_.empty()) merged_.push_back(native.frames.front());
  if (placed_.empty() || merged_.front() != placed_.front().frame) result_.leaf_line = 0;
  result_.frames = merged_;
  return result_;
}

}  // namespace ptop
