#include "ui/text/preamble.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/plural.h"
#include "base/safe_text.h"
#include "hists/stacks/tally.h"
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
  return text + "# Changes are in percentage points; * marks those that are larger than sampling noise\n";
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
  std::string text =
      fmt::format("# Profile{}{}\n#\n", state.title.empty() ? "" : " of ", SafeText(state.title));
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
