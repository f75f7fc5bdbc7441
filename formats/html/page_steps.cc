#include "formats/html/page_steps.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "base/local_time.h"
#include "base/plural.h"
#include "formats/html/page_columns.h"

namespace ptop {
namespace {

// More steps than this would be narrower than a pixel. With as few as that, the number of cells may be any.
constexpr int64_t kMostPageSteps = 2000;
constexpr int64_t kFewPageSteps = 20;

// 10 ms, 20 ms, 50 ms, 100 ms and so on.
int64_t NextPageStep(int64_t nanos) {
  int64_t leading = nanos;
  while (leading >= 10) leading /= 10;
  return leading == 2 ? nanos / 2 * 5 : nanos * 2;
}

using StepAndNode = std::pair<uint32_t, uint32_t>;
using PageCellWeights = std::vector<std::pair<StepAndNode, Weight>>;

// In order. Nothing if there would be too many, or if long runs would take too long to cut up.
std::optional<PageCellWeights> WeighPageCells(const SampleLog& log, std::span<const uint32_t> nodes,
                                              int64_t step_nanos, std::optional<size_t> most_cells) {
  constexpr size_t kCutsForEachCell = 16;
  const int64_t start = log.extent().begin_epoch_nanos;
  absl::flat_hash_map<StepAndNode, Weight> cells;
  size_t pieces = 0;
  for (const SampleLog::Run& run : log.runs()) {
    if (nodes[run.stack] == kNotEvenInTotal) continue;
    const int64_t end = std::min(run.range().end_epoch_nanos, log.extent().end_epoch_nanos);
    for (int64_t step = std::max<int64_t>(run.begin_nanos - start, 0) / step_nanos;
         start + step * step_nanos < end; ++step, ++pieces) {
      cells[{step, nodes[run.stack]}] +=
          run.WeightIn({start + step * step_nanos, start + (step + 1) * step_nanos});
    }
    if (most_cells &&
        (cells.size() > *most_cells || pieces > log.runs().size() + kCutsForEachCell * *most_cells))
      return std::nullopt;
  }
  PageCellWeights sorted(cells.begin(), cells.end());
  std::sort(sorted.begin(), sorted.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  return sorted;
}

// What rounding leaves over goes to the node's next cell, so that a long wait still adds up to its one
// sample.
PageFigures RoundedWithCarry(const Weight& weight, Weight& carry) {
  carry += weight;
  const PageFigures figures = {WholeCount(carry.period), WholeCount(carry.samples)};
  carry.period -= figures[kPagePeriod];
  carry.samples -= figures[kPageSamples];
  return figures;
}

nlohmann::json PageCellsJson(const PageCellWeights& weights, size_t step_count) {
  struct Cell {
    uint32_t node = 0;
    PageFigures figures{};
  };
  struct Step {
    size_t cells = 0;
    PageFigures whole{};
  };
  std::vector<Cell> cells;
  std::vector<Step> steps(step_count);
  absl::flat_hash_map<uint32_t, Weight> carries;
  for (const auto& [place, weight] : weights) {
    const Cell cell{place.second, RoundedWithCarry(weight, carries[place.second])};
    Step& step = steps[place.first];
    AddPageFigures(cell.figures, step.whole);
    if (cell.node == kOnlyInTotal || cell.figures == PageFigures{}) continue;
    cells.push_back(cell);
    ++step.cells;
  }
  nlohmann::json json;
  json["ends"] = PageColumn(steps, [end = size_t{0}](const Step& step) mutable { return end += step.cells; });
  json["wholes"] = PageFigureColumns(steps, &Step::whole, false);
  json["node"] = PageColumn(cells, [](const Cell& cell) { return cell.node; });
  json["cells"] = PageFigureColumns(cells, &Cell::figures, false);
  return json;
}

std::vector<std::string> PageStepCaveats(const SampleLog::Losses& losses, int64_t grain_nanos) {
  std::vector<std::string> caveats;
  if (grain_nanos >= static_cast<int64_t>(kNanosPerSecond))
    caveats.emplace_back(
        "Times are known by intervals of a second or more, and a span takes an even part of each");
  if (losses.untimed > 0)
    caveats.push_back("No span of time holds the " + Quantity(losses.untimed, "untimed sample"));
  if (losses.thinned > 0) {
    caveats.push_back("To bound memory, the timeline gave the weight of " +
                      Quantity(losses.thinned, "earlier sample") + " to others near in time");
  }
  return caveats;
}

}  // namespace

nlohmann::json PageSteps(const SampleLog& log, std::span<const uint32_t> nodes, size_t most_cells) {
  const int64_t nanos = NanosIn(log.extent());
  // History knows its samples only by interval, and shorter steps would pretend to know more.
  int64_t grain = nanos;
  for (const SampleLog::Run& run : log.runs()) grain = std::min(grain, NanosIn(run.range()));
  if (nanos <= grain) return nullptr;
  for (int64_t step = kTickNanos;; step = NextPageStep(step)) {
    const int64_t count = (nanos - 1) / step + 1;
    if (count > kMostPageSteps || NextPageStep(step) <= grain) continue;
    const std::optional<PageCellWeights> weights =
        WeighPageCells(log, nodes, step, count > kFewPageSteps ? std::optional(most_cells) : std::nullopt);
    if (!weights) continue;

    nlohmann::json json = PageCellsJson(*weights, count);
    json["step_seconds"] = static_cast<double>(step) / kNanosPerSecond;
    json["caveats"] = PageStepCaveats(log.losses(), grain);
    if (IsClockTime(log.extent().begin_epoch_nanos)) {
      const absl::Time start = absl::FromUnixNanos(log.extent().begin_epoch_nanos);
      json["clock_start"] = absl::ToDoubleSeconds(start + LocalOffset(start) - absl::UnixEpoch());
    }
    return json;
  }
}

}  // namespace ptop
