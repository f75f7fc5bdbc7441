#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "hists/names/identity.h"
#include "hists/query/stack_filter.h"

namespace ptop {

// Finds the row of each frame of a stack with one array access, by remembering the last answer for each
// frame. Its user gives rows their numbers. One thread at a time. It keeps 24 bytes for each frame.
class RowFinder {
 public:
  static constexpr uint32_t kNoRow = UINT32_MAX;

  // `keys` are the reader's, or those of an outer level of its hierarchy.
  RowFinder(const Names& names, StackFilter& reader, std::vector<SortKey> keys)
      : names_(names),
        reader_(reader),
        keys_(std::move(keys)),
        by_level_(HasKey(keys_, SortKey::Kind::kLevel)),
        frame_parts_last_(!by_level_ && !reader.rules().HasLineKey()) {}

  // Before the frames of each stack.
  void Start(const Subject& subject) {
    subject_ = subject;
    sample_part_ = SamplePart(names_, keys_, subject, reader_.rules().likeness);
    // A frame with no level of its own takes the sample's.
    tag_ = (by_level_ ? Mix(sample_part_, names_[subject.context].level) : sample_part_) | 1;
    answers_.resize(names_.frame_count());
  }

  // `number` is called with a RowId and a Subject when the answer is not known.
  template <typename Number>
  uint32_t Find(FrameId frame, Number&& number) {
    Answer& answer = answers_[IndexOf(frame)];
    if (answer.tag != tag_) [[unlikely]] {
      subject_.frame = frame;
      answer = {tag_, reader_.Shows(frame) ? number(RowIdOf(sample_part_, PartOfFrame()), subject_) : kNoRow};
    }
    return answer.row;
  }

  // For fetching ahead: the row that a frame had last time, which may be stale or kNoRow.
  uint32_t LastRowOf(FrameId frame) const { return answers_[IndexOf(frame)].row; }

  size_t bytes() const { return answers_.size() * sizeof(Answer) + frame_parts_.size() * sizeof(uint64_t); }
  // When rows have new numbers.
  void Forget() { answers_.clear(); }

 private:
  struct Answer {
    uint64_t tag = 0;  // Tells for which samples it holds; zero for none.
    uint32_t row = kNoRow;
  };

  uint64_t PartOfFrame() {
    if (IndexOf(subject_.frame) >= frame_parts_.size()) frame_parts_.resize(answers_.size());
    uint64_t& part = frame_parts_[IndexOf(subject_.frame)];
    if (part == 0 || !frame_parts_last_) part = FramePart(names_, keys_, subject_, reader_.rules().likeness);
    return part;
  }

  const Names& names_;
  StackFilter& reader_;
  const std::vector<SortKey> keys_;
  const bool by_level_;
  const bool frame_parts_last_;  // A level may come from the sample, and a line may be looked up later.
  Subject subject_;
  uint64_t sample_part_ = 0;
  uint64_t tag_ = 0;
  LargeVector<Answer> answers_;
  LargeVector<uint64_t> frame_parts_;  // Zero where it is not known.
};

}  // namespace ptop
