#include "ui/text_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "base/plural.h"
#include "ui/table_shape.h"
#include "ui/text/chain_text.h"
#include "ui/text/preamble.h"
#include "ui/text/separated_text.h"
#include "ui/text/table_cut.h"
#include "ui/text/table_text.h"

namespace ptop {
namespace {

// Text on its way to a writer.
class TextPieces {
 public:
  explicit TextPieces(const TextWriter& write) : write_(write) {}

  std::string& text() { return text_; }
  bool failed() const { return !status_.ok(); }

  void FlushIfLong() {
    if (text_.size() >= kPieceBytes) Flush().IgnoreError();
  }
  Status Flush() {
    if (!failed()) status_ = write_(text_);
    text_.clear();
    return status_;
  }

 private:
  static constexpr size_t kPieceBytes = size_t{64} << 10;

  const TextWriter& write_;
  std::string text_;
  Status status_;
};

// The places of the rows that are heavy enough to have a branch.
std::vector<size_t> RowsWithChains(const Table& table, const CallGraphStyle& style) {
  const Query& query = table.query;
  const size_t event = RankingEvent(table);
  std::vector<size_t> rows;
  if (style.drawing == CallGraphStyle::Drawing::kNone || !table.events[event].description.has_stacks)
    return rows;
  const Measure measure = query.MainMeasure();
  const double least =
      style.drawing == CallGraphStyle::Drawing::kFractal ? 0 : style.min_percent * (1 - 1e-9);
  for (size_t i = 0; i < table.rows.size(); ++i) {
    const Row& row = table.rows[i];
    const bool innermost = !query.hierarchy || row.depth + 1U >= query.keys.size();
    if (innermost &&
        std::max(table.MeasureOf(row, measure, event), table.BaselineShareOf(row, measure, event)) >= least)
      rows.push_back(i);
  }
  return rows;
}

size_t LinesIn(std::string_view text) { return std::count(text.begin(), text.end(), '\n'); }

std::string OtherLines(const std::string& lines, const TextStyle& style) {
  return style.field_separator.empty() ? lines : SeparatedLines(lines, style.field_separator);
}

// With `graph_lines`, the graphs have only their main branches, and those that do not fit are left out.
void AppendTableRows(ProfileStore& store, const Table& table, const TextStyle& style, TextPieces& out,
                     std::optional<size_t> graph_lines = std::nullopt) {
  const TableText text(table, style);
  if (!style.quiet) text.AppendTitles(out.text());
  std::vector<size_t> with_chains =
      store.mode() == Mode::kBranch ? std::vector<size_t>() : RowsWithChains(table, style.call_graph);
  // Their graphs would only repeat that of the row below.
  if (graph_lines) std::erase_if(with_chains, [&](size_t row) { return PassingCallers(table, row) > 0; });
  std::vector<RowId> ids;
  ids.reserve(with_chains.size());
  for (const size_t row : with_chains) ids.push_back(table.rows[row].id);

  size_t rows_written = 0;
  const auto write_rows_up_to = [&](size_t end) {
    for (; rows_written < end && !out.failed(); ++rows_written) {
      text.AppendRow(rows_written, out.text());
      out.FlushIfLong();
    }
  };
  ChainText chains(style.call_graph);
  std::string graph;
  const auto write_graph = [&](size_t i, const CallTree& tree) {
    write_rows_up_to(with_chains[i] + 1);
    if (out.failed()) return;
    graph.clear();
    chains.Append(tree, graph);
    if (graph_lines && LinesIn(graph) > *graph_lines) return;
    if (graph_lines) *graph_lines -= LinesIn(graph);
    out.text() += OtherLines(graph, style);
  };
  store.VisitTreesUnder(table.events[RankingEvent(table)].index, table.query, ids,
                        graph_lines ? MainBranchesOf(style.call_graph) : style.call_graph, write_graph);
  write_rows_up_to(table.rows.size());
}

std::optional<std::string> WholeTextIfShort(ProfileStore& store, const Table& table, const TextStyle& style) {
  if (table.rows.size() > kLongestUncutText) return std::nullopt;
  std::string text;
  const TextWriter keep = [&text](std::string_view piece) {
    text += piece;
    return LinesIn(text) > kLongestUncutText ? Failure("too long") : OkStatus();
  };
  TextPieces trial(keep);
  AppendTableRows(store, table, style, trial);
  return trial.Flush().ok() ? std::optional(std::move(text)) : std::nullopt;
}

void AppendWholeOrCut(ProfileStore& store, Table& table, const TextStyle& style, TextPieces& out) {
  if (const std::optional<std::string> whole = WholeTextIfShort(store, table, style)) {
    out.text() += *whole;
    return;
  }
  std::vector<std::string> left_out;
  if (const size_t rows = CutToHeaviestRows(table); rows > 0)
    left_out.push_back(Quantity(rows, "lighter row"));
  if (!RowsWithChains(table, style.call_graph).empty())
    left_out.emplace_back("all but the main branches of the first graphs");
  AppendTableRows(store, table, style, out, kGraphLinesOfCutTable);
  out.text() +=
      fmt::format("\n# Left out for length: {}. -E 0 prints everything.\n", fmt::join(left_out, ", and "));
}

bool HasNothingToTell(const Table& table) {
  return table.rows.empty() &&
         std::all_of(table.events.begin(), table.events.end(), [](const TableEvent& event) {
           return event.counts.samples == 0 && event.counts.lost == 0 && event.counts.dropped == 0;
         });
}

}  // namespace

Status WriteTextReport(ProfileSource& source, const Query& query, const TextStyle& style,
                       const TextWriter& write) {
  ProfileStore& store = source.store();
  std::vector<Table> tables;
  for (const size_t event : store.TableLeaders(query)) tables.push_back(store.Snapshot(event, query));
  TextPieces out(write);
  if (!style.quiet) out.text() = OtherLines(ReportPreamble(source.State(), query, tables), style);
  if (!std::all_of(tables.begin(), tables.end(), HasNothingToTell)) std::erase_if(tables, HasNothingToTell);
  for (Table& table : tables) {
    if (!style.quiet) out.text() += OtherLines(TablePreamble(table, store.mode() == Mode::kMemory), style);
    if (style.cuts_long_tables) {
      AppendWholeOrCut(store, table, style, out);
    } else {
      AppendTableRows(store, table, style, out);
    }
    if (!style.quiet || &table != &tables.back()) out.text() += '\n';
  }
  return out.Flush();
}

std::string TextReport(ProfileSource& source, const Query& query, const TextStyle& style) {
  std::string text;
  const auto append = [&text](std::string_view piece) {
    text += piece;
    return OkStatus();
  };
  WriteTextReport(source, query, style, append).IgnoreError();
  return text;
}

}  // namespace ptop
