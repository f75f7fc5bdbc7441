#include "ui/text/preamble.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/plural.h"
#include "base/safe_text.h"
#include "hists/stacks/tally.h"
#include "hists/tables/change_text.h"
#include "ui/draw/figures.h"

namespace ptop {
namespace {

// As perf has it: a unit letter or a space after the number.
std::string SampleCountText(uint64_t count) {
  constexpr std::string_view kUnits = " KMG";
  size_t unit = 0;
  for (; count > 1000 && unit + 1 < kUnits.size(); ++unit) count /= 1000;
  return fmt::format("{}{}", count, kUnits[unit]);
}

std::string EventsText(const Table& table) {
  const EventDescription& first = table.events.front().description;
  if (table.events.size() == 1) return fmt::format("event '{}'", SafeText(first.name));
  std::vector<std::string> names;
  for (const TableEvent& event : table.events) names.push_back(SafeText(event.description.name));
  const bool named = !first.group_name.empty() && first.group_name != "{anon_group}";
  return fmt::format("events '{} {{ {} }}'", named ? SafeText(first.group_name) : "anon group",
                     fmt::join(names, ", "));
}

// What the shares are of, how long that took, and how busy the target was meanwhile.
std::string AmountLine(const TableEvent& event, Window window) {
  const EventDescription& description = event.description;
  std::string text = "Amount: " + AmountText(event.period, description.unit);
  if (!description.foreign_unit.empty()) text += " " + SafeText(description.foreign_unit);
  if (event.seconds > 0) {
    text += fmt::format(" in {}{}", window == Window::kDecayed ? "about the last " : "",
                        AmountText(event.seconds * kNanosPerSecond, Unit::kElapsedNanoseconds));
  }
  if (const std::optional<double> cpus = event.cpus()) text += "; the target used " + CpusText(*cpus);
  return text + "\n";
}

// One line for each way in which the rows fall short of what happened.
std::string ShortfallText(const TableEvent& event, const std::string& start) {
  std::string text;
  if (event.description.period_per_real_sample != 0) {
    text += fmt::format(
        "{}Scaled up from about {}\n", start,
        Quantity(WholeCount(RealSamples(event.description, {event.samples, event.period})), "real sample"));
  }
  for (const std::string& caveat : CaveatsOf(event.counts)) text += start + caveat + "\n";
  if (event.pruned_share > 0) {
    text += fmt::format("{}Pruned: {:.2f}% lost frames to the memory cap{}\n", start, event.pruned_share,
                        event.children_is_lower_bound ? ", so Children is a lower bound" : "");
  } else if (event.children_is_lower_bound) {
    text += fmt::format("{}Pruned: some callers were lost to the memory cap, so Children is a lower bound\n",
                        start);
  }
  if (event.guest_share > 0) {
    text +=
        fmt::format("{}Guests: {:.2f}%, which get rows with --fields +overhead_guest_sys,overhead_guest_us\n",
                    start, event.guest_share);
  }
  return text;
}

std::string BaselineText(const Table& table) {
  std::string text;
  for (const TableEvent& event : table.baseline_events) {
    if (event.counts.samples == 0) {
      text += "# Baseline: no samples of this event\n";
      continue;
    }
    text += fmt::format("# Baseline: {} of event '{}'\n", Quantity(event.counts.samples, "sample"),
                        SafeText(event.description.name));
    text += "#   " + AmountLine(event, Window::kSinceStart) + ShortfallText(event, "#   ");
  }
  const bool has_runs = table.comparisons.front().before().runs + table.comparisons.front().after().runs > 2;
  return text + fmt::format("# Changes are of {}; * marks those that are larger than {}\n",
                            BasisText(table.comparisons.front()),
                            has_runs ? "the spread of the runs" : "noise");
}

// `Old: a.pb.gz: xz on web-1, 2027-01-04 14:00:00 UTC`.
std::string ProvenanceLine(std::string_view label, const Provenance& provenance, int64_t start_epoch_nanos) {
  const std::string text = ProvenanceText(provenance, start_epoch_nanos);
  if (provenance.name.empty() && text.empty()) return "";
  return fmt::format("# {}: {}{}{}\n", label, SafeText(provenance.name),
                     provenance.name.empty() || text.empty() ? "" : ": ", text);
}

// What a reader of a comparison wants first.
std::string ComparisonLead(std::span<const Table> tables) {
  std::string text;
  const Comparison* described = nullptr;
  for (const Table& table : tables) {
    for (const Comparison& comparison : table.comparisons) {
      if (comparison.before().counts.samples == 0) continue;
      described = &comparison;
      const bool is_flagged = comparison.total().significant;
      text += fmt::format("# Total {}: {}{}\n", SafeText(comparison.after().description.name),
                          TotalChangeText(comparison),
                          is_flagged                             ? "*"
                          : comparison.basis() == Basis::kShares ? ""
                                                                 : " (within noise)");
    }
  }
  if (described == nullptr) return text;
  return text + ProvenanceLine("Old", described->before().provenance, described->before().start_epoch_nanos) +
         ProvenanceLine("New", described->after().provenance, described->after().start_epoch_nanos) + "#\n";
}

}  // namespace

std::string ReportPreamble(const SourceState& state, const Query& query, std::span<const Table> tables) {
  uint64_t lost = 0;
  uint64_t idle = 0;
  for (const Table& table : tables) {
    for (const TableEvent& event : table.events) {
      lost += event.counts.lost;
      idle += event.counts.idle;
    }
  }
  std::string text = ComparisonLead(tables);
  text += fmt::format("# Profile{}{}\n", state.title.empty() ? "" : " of ", SafeText(state.title));
  // A file's name says nothing of what is in it.
  if (!tables.empty() && !tables.front().has_baseline && !tables.front().provenance.name.empty()) {
    const std::string saved = ProvenanceText(tables.front().provenance, tables.front().start_epoch_nanos);
    if (!saved.empty()) text += fmt::format("# Recorded: {}\n", saved);
  }
  text += "#\n";
  const auto only = [&text](std::string_view key, const std::vector<std::string>& values) {
    if (values.size() == 1) text += fmt::format("# {}: {}\n", key, SafeText(values.front()));
  };
  only("dso", query.filter.dsos);
  only("comm", query.filter.comms);
  only("symbol", query.filter.symbols);
  text += fmt::format("#\n# Total Lost Samples: {}\n", lost);
  if (state.idle_percent.value_or(0) > 0) {
    text += fmt::format("# Idle: {:.2f}% of CPU time\n", *state.idle_percent);
  } else if (idle > 0) {
    text += fmt::format("# Idle: {}, left out of the rows\n", Quantity(idle, "sample"));
  }
  return text + "#\n";
}

std::string TablePreamble(const Table& table, bool weighted) {
  Weight sum;
  for (const TableEvent& event : table.events) {
    // As in perf top, the samples are counted from the start, and the events as the rows are.
    sum += {table.query.window == Window::kSinceStart ? event.samples : event.counts.samples, event.period};
  }
  std::string text =
      fmt::format("# Samples: {} of {}\n", SampleCountText(WholeCount(sum.samples)), EventsText(table));
  if (weighted) {
    std::vector<std::string> keys;
    for (const SortKey& key : table.query.keys) keys.push_back(key.Name());
    text += fmt::format("# Total weight : {}\n# Sort order   : {}\n", WholeCount(sum.period),
                        fmt::join(keys, ","));
  } else {
    text += fmt::format("# Event count (approx.): {}\n", WholeCount(sum.period));
  }
  for (const TableEvent& event : table.events) {
    const std::string start =
        table.events.size() == 1 ? "# " : fmt::format("# {}: ", SafeText(event.description.name));
    if (!weighted) text += start + AmountLine(event, table.query.window);
    text += ShortfallText(event, start);
  }
  if (table.has_baseline) text += BaselineText(table);
  return text + "#\n";
}

}  // namespace ptop
