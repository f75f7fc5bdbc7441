#pragma once

#include <string>
#include <vector>

#include "ui/annotate/annotation.h"
#include "ui/annotate/jump_arrows.h"

namespace ptop {

struct ListingStyle {
  enum class Content { kMixed, kCode, kSource };
  enum class Figure { kPercent, kPeriod, kSamples };

  Content content = Content::kMixed;
  Figure figure = Figure::kPercent;
  bool line_numbers = true;
  bool locations = false;
  bool addresses = false;  // In place of offsets.
  bool raw_bytes = false;
  bool arrows = true;
};

ListingStyle ListingStyleOf(const AnnotateStyle& style);

// An annotation as lines. It must not outlive the annotation, nor a change in its number of steps.
class Listing {
 public:
  Listing(const Annotation& annotation, const ListingStyle& style);

  int size() const { return static_cast<int>(entries_.size()); }
  // A line of source stands for the first step that follows it.
  int StepOf(int line) const { return entries_[line].step; }
  bool IsSource(int line) const { return entries_[line].is_source; }
  int LineOf(int step) const { return step_lines_[step]; }
  // The lines that were hit, hottest first.
  std::vector<int> HotLines() const;

  Line Titles() const;
  // The arrow of the jump at line `cursor` stands out.
  Line Draw(int line, int cursor = -1) const;
  // With a heading and the reason for whatever is missing.
  std::string Text() const;

 private:
  struct Entry {
    int step = 0;
    bool is_source = false;
  };

  void ListSourceOnly();
  void ListSteps();
  int FigureWidth() const;
  Line Figure(const Heat& heat, bool aside) const;
  std::string Position(ElfAddress address) const;
  Line SourceText(const Annotation::SourceLine& source) const;
  Line StepText(const Annotation::Step& step) const;

  const Annotation& annotation_;
  ListingStyle style_;
  std::vector<Entry> entries_;
  std::vector<int> step_lines_;
  JumpArrows arrows_;
  int position_width_ = 0;
  int bytes_width_ = 0;
};

// `spin  in /tmp/split: 1200 samples of its own`.
Line AnnotationHeading(const Annotation& annotation, int width);

}  // namespace ptop
