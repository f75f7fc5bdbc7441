#include "ui/list/threads_screen.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "ui/draw/figures.h"

namespace ptop {
namespace {

constexpr int kThreadNameWidth = 24;
constexpr int kStateWidth = 9;
constexpr int kSavedThreadsWidth = 120;

// The glyphs differ too, for a terminal without colours.
struct StateLook {
  ThreadState state;
  char32_t glyph;
  Ink ink;
};
constexpr std::array kStateLooks{StateLook{ThreadState::kRunning, U'█', Ink::kBetter},
                                 StateLook{ThreadState::kRunnable, U'!', Ink::kHot},
                                 StateLook{ThreadState::kBlocked, U'·', Ink::kDim}};

Line ThreadTitles(int width) {
  Line line(" ");
  line.AddLeft("Thread", kThreadNameWidth).AddRight("Time", kStateWidth);
  for (const StateLook& look : kStateLooks)
    line.AddRight(kThreadStateNames[IndexOf(look.state)], kStateWidth);
  return line.PadTo(width).Paint(Ink::kTitles);
}

// The whole width stands for `longest`.
Line ThreadLine(const ThreadTimes& thread, double longest, bool amounts, int width) {
  Line line(" ");
  line.AddLeft(thread.zoom.label, kThreadNameWidth)
      .AddRight(AmountText(thread.total(), Unit::kElapsedNanoseconds), kStateWidth);
  for (const StateLook& look : kStateLooks) {
    const double nanos = thread.In(look.state);
    line.AddRight(
        amounts ? AmountText(nanos, Unit::kElapsedNanoseconds) : ShareText(PercentOf(nanos, thread.total())),
        kStateWidth, nanos == 0 ? Ink::kDim : Ink::kPlain);
  }
  const int start = line.Add("  ").width(), cells = std::max(width - start - 1, 0);
  double so_far = 0;
  for (const StateLook& look : kStateLooks) {
    so_far += thread.In(look.state);
    line.Repeat(look.glyph, start + static_cast<int>(std::lround(cells * so_far / longest)) - line.width(),
                look.ink);
  }
  return line.Clip(width);
}

double LongestThread(const std::vector<ThreadTimes>& threads) {
  double longest = 1;
  for (const ThreadTimes& thread : threads) longest = std::max(longest, thread.total());
  return longest;
}

}  // namespace

void ThreadsScreen::Load() {
  if (std::exchange(revision_, model_.revision()) == model_.revision()) return;
  threads_ = TimesOfThreads(model_.store(), model_.event(), model_.query());
  const auto found = std::ranges::find(threads_, selected_tid_.value_or(0), &ThreadTimes::tid);
  cursor_ = found != threads_.end() ? found - threads_.begin() : MoveWithin(cursor_, 0, threads_.size());
}

void ThreadsScreen::Select(int place) {
  if (place < 0 || place >= static_cast<int>(threads_.size())) return;
  cursor_ = place;
  selected_tid_ = threads_[place].tid;
}

void ThreadsScreen::MoveBy(int lines) {
  Load();
  Select(MoveWithin(cursor_, lines, threads_.size()));
}

void ThreadsScreen::Click(int /*x*/, int y) {
  if (y > 0) Select(top_ + y - 1);
}

void ThreadsScreen::ZoomIn() {
  Load();
  if (threads_.empty()) return;
  Zoom zoom = threads_[cursor_].zoom;
  zoom.label.insert(0, "thread ");
  Query query = model_.query();
  std::erase_if(query.filter.zooms, [&](const Zoom& other) { return other.key == zoom.key; });
  query.filter.zooms.push_back(std::move(zoom));
  if (model_.SetQuery(std::move(query))) navigator_.ShowList();
}

Bindings ThreadsScreen::Keys() {
  return {{{kKeyEnter, 't'}, "List what the thread did", [this] { ZoomIn(); }, "Zoom", 2}};
}

Lines ThreadsScreen::Draw(Size size) {
  Load();
  const int count = static_cast<int>(threads_.size());
  top_ = ScrollTo(cursor_, top_, size.height - 1, count);
  const double longest = LongestThread(threads_);
  Lines lines = {ThreadTitles(size.width)};
  for (int place = top_; place < std::min(count, top_ + size.height - 1); ++place) {
    lines.push_back(ThreadLine(threads_[place], longest, model_.query().amounts, size.width));
    // The bar keeps its colours.
    if (place == cursor_)
      lines.back().Overlay(
          0, Line(" ").AddLeft(threads_[place].zoom.label, kThreadNameWidth).Paint(Ink::kSelected));
  }
  return lines;
}

Line ThreadsScreen::Footnote(int /*width*/) {
  Line legend;
  for (const StateLook& look : kStateLooks)
    legend.Repeat(look.glyph, 3, look.ink).Add(" ").Add(kThreadStateNames[IndexOf(look.state)]).Add("   ");
  return legend;
}

std::string ThreadsScreen::Text() {
  Load();
  const double longest = LongestThread(threads_);
  Lines lines = {ThreadTitles(kSavedThreadsWidth)};
  for (const ThreadTimes& thread : threads_)
    lines.push_back(ThreadLine(thread, longest, model_.query().amounts, kSavedThreadsWidth));
  return TextOf(lines);
}

}  // namespace ptop
