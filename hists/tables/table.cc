#include "hists/tables/table.h"

#include <algorithm>

#include "hists/query/sort_keys.h"
#include "hists/tables/change.h"

namespace ptop {

bool Table::HasSamples() const {
  return std::any_of(events.begin(), events.end(),
                     [](const TableEvent& event) { return event.counts.samples > 0; });
}

double Table::MeasureOf(const Row& row, Measure measure, size_t event) const {
  const RowFigures& of = FiguresOf(row, event);
  const double whole = events[event].period;
  switch (measure) {
    case Measure::kOverhead:
      return PercentOf(of.period, whole);
    case Measure::kChildren:
      return PercentOf(of.children_period, whole);
    case Measure::kSystem:
      return PercentOf(of.system, whole);
    case Measure::kUser:
      return PercentOf(of.user, whole);
    case Measure::kGuestSystem:
      return PercentOf(of.guest_system, whole);
    case Measure::kGuestUser:
      return PercentOf(of.guest_user, whole);
    case Measure::kSamples:
      return of.samples;
    case Measure::kPeriod:
      return of.period;
    case Measure::kWaits:
      return of.waits;
    case Measure::kLongest:
      return of.longest;
  }
  return 0;
}

double Table::BaselineShareOf(const Row& row, Measure measure, size_t event) const {
  if (!has_baseline) return 0;
  const RowFigures& of = baseline_figures[row.figures + event];
  return PercentOf(measure == Measure::kChildren ? of.children_period : of.period,
                   baseline_events[event].period);
}

Change Table::ChangeOf(const Row& row, Measure measure, size_t event) const {
  if (!has_baseline) return {};
  const auto weight_of = [measure](const RowFigures& of) {
    return measure == Measure::kChildren ? Weight{of.children_samples, of.children_period}
                                         : Weight{of.samples, of.period};
  };
  return comparisons[event].Of(row.id, measure, weight_of(baseline_figures[row.figures + event]),
                               weight_of(FiguresOf(row, event)));
}

std::string Table::Cell(const Row& row, const SortKey& key) const {
  if (key.kind == SortKey::Kind::kWeight)
    return std::to_string(
        WholeCount(static_cast<double>((*names)[row.context].weight) * FiguresOf(row).samples));
  return KeyText(*names, key, SubjectOf(row), query);
}

char Table::LevelMark(const Row& row, const SortKey& key) const {
  constexpr std::string_view kMarks = ".kHug.";  // In the order of Level.
  return kMarks[IndexOf(LevelOf(*names, row.context, FrameFor(*names, key.kind, SubjectOf(row))))];
}

uint64_t Table::ValueOf(const Row& row, const SortKey& key) const {
  return KeyValue(*names, key, SubjectOf(row), Likeness(query));
}

}  // namespace ptop
