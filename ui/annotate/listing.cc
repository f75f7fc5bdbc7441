#include "ui/annotate/listing.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/plural.h"
#include "base/text.h"
#include "ui/draw/figures.h"
#include "ui/draw/short_name.h"
#include "ui/graphs/tree_lines.h"

namespace ptop {
namespace {

using Content = ListingStyle::Content;

constexpr int kMnemonicWidth = 7;
constexpr int kLeastPositionWidth = 5;
constexpr int kHeatBarWidth = 5;

std::string LocationOf(const Annotation::SourceLine& source) {
  return fmt::format("{}:{}", BaseName(source.file), source.number);
}

std::string_view FlowMark(const Annotation::Step& step, int index) {
  if (step.jumps_to >= 0) return step.jumps_to > index ? "↓" : "↑";
  if (step.instruction.flow == Instruction::Flow::kReturn) return "←";
  return step.instruction.flow == Instruction::Flow::kPlain ? " " : "→";
}

// Empty for a target that is in no other function.
std::string TargetName(const Instruction& instruction, const Module& module) {
  if (!instruction.target || (instruction.target_symbol.empty() && instruction.target_size == 0)) return "";
  const std::string name = instruction.target_symbol.empty()
                               ? fmt::format("{}+{:#x}", module.name, instruction.target_start.value)
                               : DisplayName(instruction.target_symbol);
  const uint64_t offset = *instruction.target - instruction.target_start;
  return offset == 0 ? name : fmt::format("{}+{:#x}", name, offset);
}

}  // namespace

ListingStyle ListingStyleOf(const AnnotateStyle& style) {
  return {.content = style.source ? Content::kMixed : Content::kCode, .raw_bytes = style.raw_bytes};
}

Listing::Listing(const Annotation& annotation, const ListingStyle& style)
    : annotation_(annotation), style_(style), step_lines_(annotation.steps.size()) {
  if (annotation.is_source_only) {
    style_.content = Content::kSource;
    style_.line_numbers = true;
  } else if (annotation.source.empty()) {
    style_.content = Content::kCode;
  }
  if (style_.content == Content::kSource) {
    ListSourceOnly();
  } else {
    ListSteps();
  }
}

void Listing::ListSourceOnly() {
  const std::vector<Annotation::Step>& steps = annotation_.steps;
  const std::vector<Annotation::SourceLine>& source = annotation_.source;
  std::vector<int> lines(source.size(), -1);
  for (int step = 0; step < static_cast<int>(steps.size()); ++step) {
    if (steps[step].source >= 0 && std::exchange(lines[steps[step].source], 0) < 0)
      entries_.push_back({step, true});
  }
  const auto place = [&](const Entry& entry) {
    const Annotation::SourceLine& line = source[steps[entry.step].source];
    return std::tuple(line.file != source.front().file, std::string_view(line.file), line.number);
  };
  std::sort(entries_.begin(), entries_.end(),
            [&](const Entry& a, const Entry& b) { return place(a) < place(b); });
  for (int line = 0; line < size(); ++line) lines[steps[StepOf(line)].source] = line;
  for (size_t step = 0; step < steps.size(); ++step)
    step_lines_[step] = steps[step].source < 0 ? 0 : lines[steps[step].source];
}

void Listing::ListSteps() {
  const std::vector<Annotation::Step>& steps = annotation_.steps;
  int last_source = -1;
  for (int index = 0; index < static_cast<int>(steps.size()); ++index) {
    const Annotation::Step& step = steps[index];
    if (style_.content == Content::kMixed && step.source >= 0 &&
        std::exchange(last_source, step.source) != step.source) {
      entries_.push_back({index, true});
    }
    step_lines_[index] = size();
    entries_.push_back({index, false});
    bytes_width_ = std::max(bytes_width_, 2 * static_cast<int>(step.instruction.bytes.size()));
  }
  if (!steps.empty())
    position_width_ = std::max(TextWidth(Position(steps.back().instruction.address)), kLeastPositionWidth);
  std::vector<JumpArrows::Jump> jumps;
  for (size_t index = 0; style_.arrows && index < steps.size(); ++index) {
    if (steps[index].jumps_to >= 0) jumps.push_back({step_lines_[index], step_lines_[steps[index].jumps_to]});
  }
  arrows_ = JumpArrows(std::move(jumps));
}

std::vector<int> Listing::HotLines() const {
  const bool by_source = style_.content == Content::kSource;
  const auto period = [&](int line) {
    const Annotation::Step& step = annotation_.steps[StepOf(line)];
    return by_source ? annotation_.source[step.source].heat.period : step.heat.period;
  };
  std::vector<int> lines;
  for (int line = 0; line < size(); ++line) {
    if (IsSource(line) == by_source && period(line) > 0) lines.push_back(line);
  }
  std::stable_sort(lines.begin(), lines.end(), [&](int a, int b) { return period(a) > period(b); });
  return lines;
}

int Listing::FigureWidth() const {
  return style_.figure == ListingStyle::Figure::kPeriod ? 15 : kShareWidth + 1;
}

Line Listing::Figure(const Heat& heat, bool aside) const {
  const double share = PercentOf(heat.period, annotation_.total.period);
  if (share < 0.005) return Line().PadTo(FigureWidth() + 1 + kHeatBarWidth);
  const std::string text =
      style_.figure == ListingStyle::Figure::kPercent
          ? ShareText(share)
          : fmt::format("{:.0f}",
                        style_.figure == ListingStyle::Figure::kPeriod ? heat.period : heat.samples);
  if (aside)
    return Line().AddRight("(" + text + ")", FigureWidth() + 1, Ink::kAccent).Repeat(' ', kHeatBarWidth);
  return Line().AddRight(text, FigureWidth(), HeatInk(share)).Add(" ").Add(ShareBar(share, 0, kHeatBarWidth));
}

std::string Listing::Position(ElfAddress address) const {
  const ElfAddress start = annotation_.function.function.start;
  return fmt::format("{:x}", style_.addresses || address < start ? address.value : address - start);
}

Line Listing::SourceText(const Annotation::SourceLine& source) const {
  Line line;
  if (style_.line_numbers && source.text)
    line.AddRight(fmt::format("L{}", source.number), std::max(position_width_, kLeastPositionWidth),
                  Ink::kAccent)
        .Add("  ");
  const Ink ink = style_.content == Content::kSource ? Ink::kPlain : Ink::kAccent;
  if (!source.text) {
    line.Add(LocationOf(source), ink);
  } else {
    line.Add(style_.content == Content::kSource ? *source.text : Trim(*source.text), ink);
  }
  const bool elsewhere = source.file != annotation_.source.front().file;
  if (source.text && (elsewhere || style_.locations)) line.Add("  " + LocationOf(source), Ink::kDim);
  if (!source.inlined_from.empty())
    line.Add("  inlined from " + ShortName(source.inlined_from, 60), Ink::kDim);
  return line;
}

Line Listing::StepText(const Annotation::Step& step) const {
  const Instruction& instruction = step.instruction;
  Line line;
  line.AddRight(Position(instruction.address), position_width_,
                step.is_jump_target ? Ink::kPlain : Ink::kDim);
  line.Add(step.is_jump_target ? ": " : "  ");
  if (style_.raw_bytes)
    line.AddLeft(HexOf(std::as_bytes(std::span(instruction.bytes))), bytes_width_ + 1, Ink::kDim);
  line.Add(FlowMark(step, static_cast<int>(&step - annotation_.steps.data())), Ink::kDim).Add(" ");
  const int operands_x = line.width() + kMnemonicWidth;
  line.Add(instruction.mnemonic, HeatInk(PercentOf(step.heat.period, annotation_.total.period)) == Ink::kHot
                                     ? Ink::kStrong
                                     : Ink::kPlain);
  line.Add(" ").PadTo(operands_x);
  const std::string name = step.jumps_to >= 0 ? "" : TargetName(instruction, annotation_.function.module);
  if (step.jumps_to < 0 && name.empty()) {
    line.Add(instruction.operands);
    if (!instruction.target_symbol.empty())
      line.Add("  " + DisplayName(instruction.target_symbol), Ink::kStrong);
  } else {
    // The target is the last operand; ARM has others before it.
    const size_t comma = instruction.operands.rfind(", ");
    if (comma != std::string::npos) line.Add(instruction.operands.substr(0, comma + 2));
    line.Add(name.empty() ? Position(*instruction.target) : name, name.empty() ? Ink::kPlain : Ink::kStrong);
  }
  if (style_.locations && step.source >= 0)
    line.Add("  " + LocationOf(annotation_.source[step.source]), Ink::kDim);
  return line;
}

Line Listing::Titles() const {
  constexpr const char* kFigures[] = {"Percent", "Period", "Samples"};
  constexpr const char* kContents[] = {"Source and instructions", "Instructions", "Source"};
  Line line;
  line.AddRight(kFigures[static_cast<size_t>(style_.figure)], FigureWidth())
      .Repeat(' ', kHeatBarWidth + 2 + arrows_.width());
  return line
      .Add(annotation_.has_code || annotation_.is_source_only ? kContents[static_cast<size_t>(style_.content)]
                                                              : "Offset")
      .Paint(Ink::kTitles);
}

Line Listing::Draw(int line, int cursor) const {
  const Annotation::Step& step = annotation_.steps[StepOf(line)];
  std::optional<JumpArrows::Jump> selected;
  if (cursor >= 0 && !IsSource(cursor) && annotation_.steps[StepOf(cursor)].jumps_to >= 0) {
    selected = {cursor, LineOf(annotation_.steps[StepOf(cursor)].jumps_to)};
  }
  const Annotation::SourceLine* source = IsSource(line) ? &annotation_.source[step.source] : nullptr;
  Line text =
      source != nullptr ? Figure(source->heat, style_.content == Content::kMixed) : Figure(step.heat, false);
  text.Add(arrows_.Gutter(line, selected ? &*selected : nullptr)).Add(" ");
  return text.Add(source != nullptr ? SourceText(*source) : StepText(step));
}

std::string Listing::Text() const {
  Lines lines = {AnnotationHeading(annotation_, kEndlessWidth)};
  for (const std::string_view note : {annotation_.caveat, std::string_view(annotation_.problem)}) {
    if (!note.empty()) lines.push_back(Line(" ").Add(note));
  }
  lines.push_back(Titles());
  for (int line = 0; line < size(); ++line) lines.push_back(Draw(line));
  return TextOf(lines);
}

Line AnnotationHeading(const Annotation& annotation, int width) {
  const Line rest(fmt::format("  in {}, {} of its own", annotation.function.module.name,
                              Quantity(BriefCount(annotation.total.samples), "sample")),
                  Ink::kDim);
  const int room = std::max(width - 1 - rest.width(), width / 2);
  return Line(" ").Add(ShortName(annotation.function.full_name, room), Ink::kStrong).Add(rest);
}

}  // namespace ptop
