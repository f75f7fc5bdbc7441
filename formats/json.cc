#include "formats/json.h"

#include <absl/time/time.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "base/safe_text.h"
#include "hists/stacks/tally.h"

namespace ptop {
namespace {

// Appends the members of one object. A tree of values, as JSON libraries build, costs too much for each row.
class JsonObject {
 public:
  explicit JsonObject(std::string& out) : out_(out) { out_ += '{'; }
  JsonObject(const JsonObject&) = delete;
  JsonObject& operator=(const JsonObject&) = delete;
  ~JsonObject() { out_ += '}'; }

  std::string& Member(std::string_view name) {
    if (!std::exchange(is_empty_, false)) out_ += ", ";
    Quote(name);
    return out_ += ": ";
  }
  // Safe text has no control characters to escape.
  void Text(std::string_view name, std::string_view safe_text) {
    Member(name);
    Quote(safe_text);
  }
  void Flag(std::string_view name, bool value) { Member(name) += value ? "true" : "false"; }
  void Count(std::string_view name, uint64_t value) { Member(name) += fmt::format_int(value).c_str(); }
  void Decimal(std::string_view name, double value) {
    constexpr int kDecimals = 6;
    if (std::abs(value) < 0.5e-6 || !std::isfinite(value)) value = 0;  // Never -0.0.
    std::array<char, std::numeric_limits<double>::max_exponent10 + kDecimals + 3> digits;
    char* const first = digits.data();
    Member(name).append(
        first, std::to_chars(first, first + digits.size(), value, std::chars_format::fixed, kDecimals).ptr);
    while (out_.back() == '0' && out_[out_.size() - 2] != '.') out_.pop_back();
  }

 private:
  void Quote(std::string_view text) {
    out_ += '"';
    for (const char character : text) {
      if (character == '"' || character == '\\') out_ += '\\';
      out_ += character;
    }
    out_ += '"';
  }

  std::string& out_;
  bool is_empty_ = true;
};

void WriteJsonChange(const Table& table, const Row& row, Measure measure, size_t event, JsonObject& object) {
  const std::string name(MeasureName(measure));
  const Change change = table.ChangeOf(row, measure, event);
  object.Decimal(name + "_baseline", table.BaselineShareOf(row, measure, event));
  object.Decimal(name + "_change", change.share);
  object.Decimal(name + "_change_per_second", change.per_second);
  object.Decimal(name + "_amount_baseline", change.before);
  object.Decimal(name + "_amount", change.after);
  object.Decimal(name + "_change_of_total", change.of_total);
  object.Flag(name + "_significant", change.significant);
}

void WriteJsonComparison(const Comparison& comparison, JsonObject object) {
  const Change total = comparison.total();
  object.Text("basis", BasisName(comparison.basis()));
  object.Decimal("amount_baseline", total.before);
  object.Decimal("amount", total.after);
  object.Decimal("change_of_total", total.of_total);
  object.Flag("significant", total.significant);
  object.Count("runs_baseline", comparison.before().runs);
  object.Count("runs", comparison.after().runs);
}

void WriteJsonProvenance(const Provenance& provenance, int64_t start_epoch_nanos, JsonObject& object) {
  if (!provenance.subject.empty()) object.Text("command", SafeText(provenance.subject));
  if (!provenance.host.empty()) object.Text("host", SafeText(provenance.host));
  if (start_epoch_nanos != 0) {
    object.Text("date",
                absl::FormatTime("%FT%TZ", absl::FromUnixNanos(start_epoch_nanos), absl::UTCTimeZone()));
  }
  if (!provenance.filters.empty())
    object.Text("filters", SafeText(fmt::to_string(fmt::join(provenance.filters, " and "))));
}

void WriteJsonRow(const Table& table, const Row& row, size_t event, std::span<const std::string> key_names,
                  std::string& out) {
  const Query& query = table.query;
  JsonObject object(out);
  const size_t key_count =
      query.hierarchy ? std::min<size_t>(row.depth + 1, key_names.size()) : key_names.size();
  for (size_t key = 0; key < key_count; ++key) object.Text(key_names[key], table.Cell(row, query.keys[key]));
  if (query.hierarchy) object.Count("depth", row.depth);
  object.Count("samples", WholeCount(table.FiguresOf(row, event).samples));
  object.Count("period", WholeCount(table.FiguresOf(row, event).period));
  if (query.children)
    object.Count("period_children", WholeCount(table.FiguresOf(row, event).children_period));
  const auto share = [&](Measure measure) {
    object.Decimal(MeasureName(measure), table.MeasureOf(row, measure, event));
  };
  share(Measure::kOverhead);
  if (query.children) share(Measure::kChildren);
  for (const Measure measure :
       {Measure::kSystem, Measure::kUser, Measure::kGuestSystem, Measure::kGuestUser}) {
    if (query.Shows(measure)) share(measure);
  }
  for (const Measure measure : {Measure::kWaits, Measure::kLongest}) {
    if (query.Shows(measure))
      object.Count(MeasureName(measure), WholeCount(table.MeasureOf(row, measure, event)));
  }
  if (!table.has_baseline) return;
  WriteJsonChange(table, row, Measure::kOverhead, event, object);
  if (query.children) WriteJsonChange(table, row, Measure::kChildren, event, object);
  const Change change = table.ChangeOf(row, query.MainMeasure(), event);
  object.Flag("new", change.is_new());
  object.Flag("gone", change.is_gone());
}

// The rows of a group are those of all its events.
bool IsRowOfEvent(const Table& table, const Row& row, size_t event) {
  const auto has_weight = [](const RowFigures& of) {
    return of.children_samples > 0 || of.children_period > 0;
  };
  return has_weight(table.FiguresOf(row, event)) ||
         (table.has_baseline && has_weight(table.baseline_figures[row.figures + event]));
}

void WriteJsonCounts(const TableEvent& event, JsonObject& object) {
  const EventCounts& counts = event.counts;
  object.Text("name", SafeText(event.description.name));
  object.Text("unit", UnitName(event.description.unit));
  object.Decimal("seconds", event.seconds);
  object.Count("total", WholeCount(event.period));
  if (const std::optional<double> cpus = event.cpus()) object.Decimal("cpus", *cpus);
  object.Count("samples", counts.samples);
  if (event.description.period_per_real_sample != 0)
    object.Count("real_samples", WholeCount(RealSamples(event.description, {event.samples, event.period})));
  object.Count("period", counts.period);
  object.Count("lost", counts.lost);
  object.Count("dropped", counts.dropped);
  object.Count("truncated", counts.truncated);
  {
    JsonObject reasons(object.Member("truncated_by"));
    for (size_t reason = 0; reason < counts.cuts.size(); ++reason) {
      if (counts.cuts[reason] != 0) reasons.Count(kCutReasons[reason].name, counts.cuts[reason]);
    }
  }
  object.Count("unverified", counts.unverified);
  object.Count("trimmed", counts.trimmed);
  object.Count("idle", counts.idle);
  object.Count("filtered", counts.filtered);
  object.Count("throttled", counts.throttled);
  object.Decimal("unsampled", counts.unsampled_percent());
  if (counts.multiplexed_nanos != 0) object.Decimal("multiplexed", counts.multiplexed_percent());
  object.Decimal("pruned", event.pruned_share);
  object.Flag("children_is_lower_bound", event.children_is_lower_bound);
  if (event.guest_share > 0) object.Decimal("guest", event.guest_share);
  if (event.description.frequency != 0) object.Count("frequency", event.description.frequency);
}

void WriteJsonEvent(const Table& table, size_t event, std::string& out) {
  JsonObject object(out);
  WriteJsonCounts(table.events[event], object);
  Provenance provenance = table.provenance;
  provenance.AddFilters(FilterWords(table.query.filter));
  WriteJsonProvenance(provenance, table.start_epoch_nanos, object);
  if (table.has_baseline) {
    const Comparison& comparison = table.comparisons[event];
    WriteJsonComparison(comparison, JsonObject(object.Member("comparison")));
    JsonObject baseline(object.Member("baseline"));
    WriteJsonCounts(table.baseline_events[event], baseline);
    WriteJsonProvenance(comparison.before().provenance, comparison.before().start_epoch_nanos, baseline);
  }
  std::vector<std::string> key_names;
  for (const SortKey& key : table.query.keys) key_names.push_back(key.Name());
  object.Member("rows") += '[';
  for (const Row& row : table.rows) {
    if (!IsRowOfEvent(table, row, event)) continue;
    if (out.back() != '[') out += ", ";
    WriteJsonRow(table, row, event, key_names, out);
  }
  out += ']';
}

}  // namespace

std::string ToJson(std::span<const Table> tables) {
  std::string out = R"({"events": [)";
  for (const Table& table : tables) {
    for (size_t event = 0; event < table.events.size(); ++event) {
      if (out.back() != '[') out += ", ";
      WriteJsonEvent(table, event, out);
    }
  }
  out += "]}\n";
  return out;
}

}  // namespace ptop
