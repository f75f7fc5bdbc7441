#include "ui/view/header.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/clock.h"
#include "base/plural.h"
#include "hists/tables/change_text.h"
#include "ui/draw/figures.h"
#include "ui/table_shape.h"
#include "ui/view/time_text.h"

namespace ptop {
namespace {

constexpr int kShortestSubject = 18;

struct HeaderPart {
  int rank = 0;  // High ranks are the first to go.
  Line text;
};

Line JoinWhatFits(std::vector<HeaderPart> parts, int width, Ink ink) {
  while (true) {
    Line line;
    for (const HeaderPart& part : parts) line.Add(line.width() == 0 ? " " : "  ", ink).Add(part.text);
    if (line.width() <= width || parts.size() <= 1) return line.Clip(width);
    parts.erase(std::max_element(parts.begin(), parts.end(),
                                 [](const HeaderPart& a, const HeaderPart& b) { return a.rank < b.rank; }));
  }
}

std::string TableName(const EventDescription& event, const Query& query) {
  if (event.group < 0 || !query.side_by_side) return event.name;
  return event.group_name.empty() ? fmt::format("{{{},…}}", event.name) : event.group_name;
}

std::string RateOf(const EventDescription& event) {
  if (event.frequency > 0) return fmt::format(" {} Hz", event.frequency);
  return event.fixed_period > 0 ? fmt::format(" every {}", event.fixed_period) : "";
}

std::string WindowName(ViewModel& model) {
  if (model.shows_logged_time())
    return WindowText(model.timeline()->Held().value_or(TimeRange()), kTickNanos);
  const Window window = model.query().window;
  if (window == Window::kDecayed) return "decayed";
  if (window == Window::kLastInterval) return "last interval [z]";
  Timeline* const timeline = model.source().timeline();
  const std::optional<TimeRange> held = timeline != nullptr ? timeline->Held() : std::nullopt;
  return held ? "last " + BriefLength(*held) : "since start";
}

HeaderPart Counted(int rank, const std::string& figure, std::string_view what, Ink ink = Ink::kStrong) {
  return {rank, Line(figure, ink).Add(" ").Add(what, ink == Ink::kWarning ? ink : Ink::kDim)};
}

// A loss, however small, outranks everything else.
HeaderPart Loss(uint64_t count, std::string_view what, int rank_of_none) {
  return count > 0 ? Counted(0, BriefCount(count), what, Ink::kWarning) : Counted(rank_of_none, "0", what);
}

void AddAmountParts(const Table& table, std::vector<HeaderPart>& parts) {
  const TableEvent& event = table.events[RankingEvent(table)];
  if (table.has_baseline && table.comparisons[RankingEvent(table)].basis() != Basis::kShares) {
    const Change total = table.comparisons[RankingEvent(table)].total();
    return parts.push_back({0, Line("total ", Ink::kDim).Add(MarkedAmounts(total, event.description.unit))});
  }
  if (const std::optional<double> cpus = event.cpus())
    parts.push_back({0, Line(CpusText(*cpus), Ink::kStrong)});
  Line total("total ", Ink::kDim);
  total.Add(AmountText(event.period, event.description.unit), Ink::kStrong);
  if (event.seconds > 0) {
    // A decayed window has no edge: this is how long it would take to gather its total.
    total.Add(table.query.window == Window::kDecayed ? " in ~" : " in ", Ink::kDim);
    total.Add(AmountText(event.seconds * kNanosPerSecond, Unit::kElapsedNanoseconds), Ink::kStrong);
  }
  parts.push_back({1, std::move(total)});
}

void AddStackParts(const Table& table, const EventCounts& counts, std::vector<HeaderPart>& parts) {
  const TableEvent& event = table.events.front();
  if (event.description.has_stacks && event.counts.samples > 0) {
    // Rounded down, so that 100% means all.
    const double complete =
        std::floor(1000.0 * (event.counts.samples - event.counts.truncated) / event.counts.samples) / 10;
    parts.push_back(Counted(2, fmt::format("{:g}%", complete), "complete stacks",
                            complete < 90 ? Ink::kWarning : Ink::kStrong));
  }
  if (counts.trimmed > 0) parts.push_back(Loss(counts.trimmed, "trimmed", 0));
  if (event.pruned_share > 0)
    parts.push_back(Counted(1, fmt::format("{:.1f}%", event.pruned_share), "pruned"));
}

Line StateBadge(const ViewModel& model, int width) {
  constexpr int kLeastWidthForCpu = 50;
  if (model.paused()) return Line(" PAUSED ", Ink::kBadge);
  if (!model.state().live) return Line(model.state().ending.empty() ? "" : " ENDED ", Ink::kBadge);
  if (!model.own_cpu_percent() || width < kLeastWidthForCpu) return {};
  return Line(fmt::format(" ptop CPU {:.1f}% ", *model.own_cpu_percent()), Ink::kTitleBar);
}

}  // namespace

Line TitleLine(ViewModel& model, const std::string& screen_title, int width, bool with_state) {
  const SourceState& state = model.state();
  const Line badge = with_state ? StateBadge(model, width) : Line();
  const int room = width - badge.width();
  std::vector<HeaderPart> parts = {{4, Line("ptop")}};
  if (!screen_title.empty()) parts.push_back({3, Line("[" + screen_title + "]")});
  const size_t subject = parts.size();
  parts.push_back({0, Line()});
  if (const Table& table = model.table(); !table.events.empty()) {
    const EventDescription& event = table.events.front().description;
    parts.push_back({1, Line(TableName(event, model.query()) + RateOf(event))});
  }
  if (model.has_present() || model.shows_logged_time()) {
    const bool is_a_part = model.source().timeline() != nullptr || model.shows_logged_time();
    parts.push_back({is_a_part ? 0 : 2, Line(WindowName(model))});
  }
  const int spare = room - JoinWhatFits(parts, room, Ink::kTitleBar).width();
  parts[subject].text = Line(state.title).Clip(std::max({spare, room / 3, kShortestSubject}));
  return JoinWhatFits(std::move(parts), room, Ink::kTitleBar).PadTo(room).Paint(Ink::kTitleBar).Add(badge);
}

Line CountsLine(ViewModel& model, int width) {
  const Table& table = model.table();
  if (table.events.empty()) return {};
  EventCounts counts;
  for (const TableEvent& event : table.events) counts += event.counts;
  const std::string samples = BriefCount(counts.samples);
  std::vector<HeaderPart> parts;
  AddAmountParts(table, parts);
  parts.insert(parts.end(), {Counted(1, samples, NounAfter(samples, "sample")), Loss(counts.lost, "lost", 3),
                             Loss(counts.dropped, "dropped", 5)});
  if (counts.throttled > 0) parts.push_back(Loss(counts.throttled, "throttled", 0));
  AddStackParts(table, counts, parts);
  const SourceState& state = model.state();
  if (state.idle_percent) parts.push_back(Counted(4, fmt::format("{:.0f}%", *state.idle_percent), "idle"));
  if (counts.unsampled_percent() >= 0.5) {
    parts.push_back(Counted(2, fmt::format("{:.0f}%", counts.unsampled_percent()), "unsampled"));
  }
  if (counts.multiplexed_percent() >= 0.5) {
    parts.push_back(Counted(2, fmt::format("{:.0f}%", counts.multiplexed_percent()), "multiplexed"));
  }
  if (counts.filtered > 0) parts.push_back(Counted(6, BriefCount(counts.filtered), "filtered out"));
  if (const double guests = table.events.front().guest_share; guests > 0) {
    parts.push_back(Counted(2, ShareText(guests), "in guests"));
  }
  if (table.has_baseline)
    parts.push_back(
        {2, Line(BasisText(table.comparisons[RankingEvent(table)]) + " against a baseline", Ink::kAccent)});
  return JoinWhatFits(std::move(parts), width, Ink::kPlain);
}

Line EventTabs(ViewModel& model, int width) {
  const std::vector<size_t> leaders = model.store().TableLeaders(model.query());
  if (leaders.size() < 2) return {};
  const int present = std::find(leaders.begin(), leaders.end(), model.event()) - leaders.begin();
  std::vector<HeaderPart> parts = {
      {0, Line(fmt::format("Tab {}/{}:", present + 1, leaders.size()), Ink::kDim)}};
  for (int i = 0; i < static_cast<int>(leaders.size()); ++i) {
    const std::string name = TableName(model.store().events()[leaders[i]], model.query());
    parts.push_back({std::abs(i - present), Line(name, i == present ? Ink::kSortedTitle : Ink::kPlain)});
  }
  return JoinWhatFits(std::move(parts), width, Ink::kPlain);
}

Line NoticeLine(ViewModel& model, int width) {
  const SourceState& state = model.state();
  Line line(" ");
  size_t unseen = model.notes().size();
  if (!state.ending.empty()) {
    line.Add(state.ending + ". This is the last view.", Ink::kWarning);
  } else if (!state.progress.empty()) {
    line.Add(state.progress, Ink::kAccent);
  } else if (unseen > 0) {
    line.Add(model.notes().front().text, Ink::kWarm);
    if (line.width() <= width) --unseen;
  } else {
    return {};
  }
  const Line more(unseen > 0 ? " (! for notes)" : "", Ink::kAccent);
  return line.Clip(width - more.width()).Add(more);
}

Line Breadcrumb(const Query& query, int width, bool with_hint) {
  const Filter& filter = query.filter;
  const std::vector<std::string> steps = FilterWords(filter);
  if (steps.empty() && query.percent_limit <= 0) return {};

  Line trail("all", Ink::kDim);
  const int step_width = std::max(width / static_cast<int>(steps.size() + 1), 16);
  for (const std::string& step : steps)
    trail.Add(" › ", Ink::kDim).Add(Line(step, Ink::kAccent).Clip(step_width));
  std::vector<HeaderPart> parts = {{0, trail}};
  if (query.percent_limit > 0)
    parts.push_back({1, Line(fmt::format("rows from {:g}%", query.percent_limit))});
  if (!steps.empty())
    parts.push_back({2, Line(query.relative ? "(shares of this)" : "(shares of all)", Ink::kDim)});
  if (with_hint && !(filter.zooms.empty() && filter.symbol_substring.empty())) {
    parts.push_back({3, Line("Esc goes back", Ink::kDim)});
  }
  return JoinWhatFits(std::move(parts), width, Ink::kPlain);
}

}  // namespace ptop
