#include "ui/annotate/annotate_screen.h"

#include <fmt/format.h>

#include <algorithm>

#include "ui/draw/figures.h"
#include "ui/view/text_screen.h"

namespace ptop {
namespace {

constexpr int kLeastHeightForHeading = 6;

}  // namespace

AnnotateScreen::AnnotateScreen(ViewModel& model, Navigator& navigator, FunctionRef function,
                               const ListingStyle& style)
    : model_(model),
      navigator_(navigator),
      annotation_(Annotation::Read(std::move(function), model.annotate_style())),
      style_(style) {
  Load();
  if (const std::vector<int> hot = listing_->HotLines(); !hot.empty()) JumpTo(hot.front());
}

void AnnotateScreen::Load() {
  if (std::exchange(revision_, model_.revision()) == model_.revision()) return;
  // The log of samples has no instructions.
  const Window window = model_.shows_logged_time() ? Window::kSinceStart : model_.query().window;
  annotation_.SetHits(model_.source().store().Hits(model_.event(), window, annotation_.function.code));
  annotation_.caveat = model_.shows_logged_time()
                           ? "The selected time does not apply here: these are all of the function's samples."
                           : CaveatUnder(model_.query().filter);
  if (!listing_ || !annotation_.has_code) listing_.emplace(annotation_, style_);
  cursor_ = MoveWithin(cursor_, 0, listing_->size());
}

void AnnotateScreen::Relist() {
  const int step = listing_->size() > 0 ? listing_->StepOf(cursor_) : -1;
  const int y = cursor_ - top_;
  listing_.emplace(annotation_, style_);
  if (step >= 0) cursor_ = listing_->LineOf(step);
  top_ = cursor_ - y;
}

void AnnotateScreen::JumpTo(int line) {
  cursor_ = line;
  centres_ = true;
}

void AnnotateScreen::MoveBy(int lines) { cursor_ = MoveWithin(cursor_, lines, listing_->size()); }

void AnnotateScreen::Click(int /*x*/, int y) {
  const int line = top_ + y - first_line_;
  if (y < first_line_ || line >= listing_->size()) return;
  if (std::exchange(cursor_, line) == line) Follow();
}

void AnnotateScreen::StepHot(int step) {
  Load();
  const std::vector<int> hot = listing_->HotLines();
  if (hot.empty()) return model_.Say("No sample has hit this function's own code.");
  const size_t present = std::find(hot.begin(), hot.end(), cursor_) - hot.begin();
  JumpTo(hot[step == 0 || present == hot.size() ? 0 : (present + hot.size() + step) % hot.size()]);
}

void AnnotateScreen::Follow() {
  if (listing_->size() == 0 || listing_->IsSource(cursor_))
    return model_.Say("Enter follows a jump or a call.");
  const Annotation::Step& step = annotation_.steps[listing_->StepOf(cursor_)];
  const Instruction& instruction = step.instruction;
  if (step.jumps_to >= 0) {
    jumped_from_.push_back(listing_->StepOf(cursor_));
    return JumpTo(listing_->LineOf(step.jumps_to));
  }
  if (instruction.target == annotation_.function.function.start) return JumpTo(0);
  if (instruction.target && instruction.target_size > 0) {
    FunctionRef callee = NeighbourOf(annotation_.function, instruction.target_symbol,
                                     instruction.target_start, instruction.target_size, model_.query());
    return navigator_.Open(std::make_unique<AnnotateScreen>(model_, navigator_, std::move(callee), style_));
  }
  const bool leaves =
      instruction.flow == Instruction::Flow::kJump || instruction.flow == Instruction::Flow::kCall;
  model_.Say(leaves ? "The code does not tell where this leads. c shows the callees that were sampled."
                    : "Enter follows a jump or a call.");
}

bool AnnotateScreen::StepBack() {
  if (jumped_from_.empty()) return false;
  JumpTo(listing_->LineOf(jumped_from_.back()));
  jumped_from_.pop_back();
  return true;
}

void AnnotateScreen::AskForSearch() {
  navigator_.Ask(Prompt{.label = "Search", .on_enter = [this](const std::string& text) {
                          search_ = text;
                          if (!text.empty()) FindNext(1);
                        }});
}

void AnnotateScreen::FindNext(int step) {
  if (search_.empty()) return AskForSearch();
  const int count = listing_->size();
  for (int distance = 1; distance <= count; ++distance) {
    const int line = (cursor_ + count + step * distance) % count;
    if (MatchesSearch(listing_->Draw(line).Text(), search_)) return JumpTo(line);
  }
  model_.Say(fmt::format("No line has '{}'.", search_));
}

Lines AnnotateScreen::Draw(Size size) {
  Load();
  Lines lines;
  if (size.height >= kLeastHeightForHeading) lines.push_back(AnnotationHeading(annotation_, size.width));
  if (!annotation_.caveat.empty() && !lines.empty()) {
    AddParagraph(Line(annotation_.caveat, Ink::kWarm), size.width, lines);
  }
  if (!annotation_.problem.empty() && (!lines.empty() || !annotation_.has_code)) {
    AddParagraph(Line(annotation_.problem, annotation_.has_code ? Ink::kDim : Ink::kWarm), size.width, lines);
  }
  if (size.height >= kLeastHeightForHeading && listing_->size() > 0) {
    lines.push_back(listing_->Titles().PadTo(size.width, Ink::kTitles));
  }
  first_line_ = static_cast<int>(lines.size());
  const int height = size.height - first_line_;
  if (std::exchange(centres_, false) && (cursor_ < top_ || cursor_ >= top_ + height - 2))
    top_ = cursor_ - height / 2;
  top_ = ScrollTo(cursor_, top_, height, listing_->size());
  for (int line = top_; line < std::min(listing_->size(), top_ + height); ++line) {
    lines.push_back(listing_->Draw(line, cursor_));
    if (line == cursor_) lines.back().Highlight(size.width);
  }
  return lines;
}

Line AnnotateScreen::Footnote(int /*width*/) {
  Load();
  if (listing_->size() == 0) return {};
  const Annotation::Step& step = annotation_.steps[listing_->StepOf(cursor_)];
  Line line(annotation_.is_source_only ? "" : fmt::format("{:#x}  ", step.instruction.address.value));
  if (step.source >= 0) {
    const Annotation::SourceLine& source = annotation_.source[step.source];
    line.Add(fmt::format("line {} has {}  in {}", source.number,
                         ShareText(PercentOf(source.heat.period, annotation_.total.period)), source.file));
  }
  return line.Paint(Ink::kDim);
}

std::string AnnotateScreen::Text() {
  Load();
  return listing_->Text();
}

Binding AnnotateScreen::Switch(int key, std::string_view help, bool ListingStyle::*option) {
  return {{key}, help, [this, option] {
            style_.*option = !(style_.*option);
            Relist();
          }};
}

void AnnotateScreen::ToggleContent(ListingStyle::Content content) {
  if (annotation_.source.empty()) return model_.Say(annotation_.problem);
  style_.content = style_.content == content ? ListingStyle::Content::kMixed : content;
  Relist();
}

Bindings AnnotateScreen::Keys() {
  const auto next_figure = [this] {
    style_.figure = static_cast<ListingStyle::Figure>((static_cast<int>(style_.figure) + 1) % 3);
    Relist();
  };
  return {
      {{'H', 'a'}, "Go to the hottest line", [this] { StepHot(0); }, "Hottest", 1},
      {{kKeyTab}, "Next hottest", [this] { StepHot(1); }, "Next", 1},
      {{kKeyBackTab}, "Previous hottest", [this] { StepHot(-1); }},
      {{kKeyEnter, kKeyRight}, "Follow the jump or call; Esc comes back", [this] { Follow(); }, "Follow", 1},
      {{'s'},
       "Hide or show the source",
       [this] { ToggleContent(ListingStyle::Content::kCode); },
       "Source",
       2},
      {{'S'},
       "Only the source, or the instructions too",
       [this] { ToggleContent(ListingStyle::Content::kSource); },
       "Lines",
       6},
      {{'/'}, "Search", [this] { AskForSearch(); }, "Search", 2},
      {{'n'}, "Next match", [this] { FindNext(1); }},
      {{'N'}, "Previous match", [this] { FindNext(-1); }},
      {{'t'}, "Percent, period or samples", next_figure},
      Switch('k', "Line numbers", &ListingStyle::line_numbers),
      Switch('l', "File and line beside each instruction", &ListingStyle::locations),
      Switch('o', "Addresses, or offsets", &ListingStyle::addresses),
      Switch('r', "The bytes of each instruction", &ListingStyle::raw_bytes),
      Switch('j', "Jump arrows", &ListingStyle::arrows),
  };
}

}  // namespace ptop
