#include "ui/list/wakers.h"

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "base/text.h"
#include "ui/draw/figures.h"
#include "ui/list/zoom.h"
#include "ui/view/text_screen.h"

namespace ptop {
namespace {

constexpr size_t kMostWakerStacks = 50;
constexpr int kWakerIndent = 20;

}  // namespace

void OpenWakers(ViewModel& model, Navigator& navigator, const Row& row) {
  const SortKey by_waker{.kind = SortKey::Kind::kWaker}, by_stack{.kind = SortKey::Kind::kWakerStack};
  Table parts = PartsOfRow(model, row, {by_waker, by_stack});
  std::erase_if(parts.rows,
                [&](const Row& part) { return (*parts.names)[part.context].wait.waker == StringId{}; });
  if (parts.rows.empty()) return model.Say("Nothing in this row was blocked, so nothing woke it.");
  const auto nanos_of = [&](const Row& part) {
    return parts.query.children ? parts.FiguresOf(part).children_period : parts.FiguresOf(part).period;
  };
  double blocked = 0;
  for (const Row& part : parts.rows) blocked += nanos_of(part);

  Lines lines = {Line("Who ended this row's waits, by their share of its blocked time. Callers are below.")};
  parts.rows.resize(std::min(parts.rows.size(), kMostWakerStacks));
  for (const Row& part : parts.rows) {
    const double percent = PercentOf(nanos_of(part), blocked);
    const std::string waker = parts.Cell(part, by_waker), stack = parts.Cell(part, by_stack);
    lines.emplace_back();
    lines.emplace_back()
        .AddRight(ShareText(percent), kShareWidth, HeatInk(percent))
        .AddRight(AmountText(nanos_of(part), Unit::kElapsedNanoseconds), kShareWidth + 2)
        .Add("  ")
        .Add(waker, Ink::kStrong);
    const std::vector<std::string_view> frames = Split(stack, ';');
    if (frames.size() < 2) continue;
    if (frames[0] != waker) lines.back().Add(" in thread ", Ink::kDim).Add(frames[0]);
    for (size_t place = frames.size() - 1; place > 0; --place)
      lines.emplace_back()
          .PadTo(kWakerIndent)
          .Add(frames[place], frames[place] == waker ? Ink::kAccent : Ink::kPlain);
  }
  navigator.Open(std::make_unique<TextScreen>("wakers", std::move(lines)));
}

}  // namespace ptop
