#include "hists/timeline/rate_curve.h"

#include <algorithm>

namespace ptop {
namespace {

// How far each threshold lies from a curve's mean share towards its highest.
constexpr double kThresholdHeights[] = {0.9, 0.7, 0.5, 0.35, 0.2, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001};

// The whole's period before a piece of the part, and up to its end.
struct WholeAround {
  double before = 0;
  double through = 0;
};

// Kadane's algorithm: each time that the part gains on `share` of the whole, offers the stretch that gains
// most.
void OfferStretchesAbove(double share, std::span<const RateCurve::Piece> pieces,
                         std::span<const WholeAround> whole, absl::FunctionRef<void(const Stretch&)> offer) {
  for (size_t first = 0, next = 0; first < pieces.size(); first = next) {
    Stretch best;
    Weight part;
    double best_gain = 0;
    do {
      part += pieces[next].weight;
      const double period = whole[next].through - whole[first].before;
      if (const double gain = part.period - share * period; gain > best_gain) {
        best_gain = gain;
        best = {Hull(pieces[first].range, pieces[next].range), part, period};
      }
      ++next;
    } while (next < pieces.size() && part.period > share * (whole[next].before - whole[first].before));
    if (best_gain > 0) offer(best);
  }
}

}  // namespace

RateCurve::RateCurve(const std::vector<Piece>& pieces) {
  // Twice a piece's index stands for its beginning, and one more for its end.
  std::vector<uint32_t> edges(2 * pieces.size());
  for (uint32_t edge = 0; edge < edges.size(); ++edge) edges[edge] = edge;
  const auto time_of = [&pieces](uint32_t edge) {
    const TimeRange& range = pieces[edge / 2].range;
    return edge % 2 == 0 ? range.begin_epoch_nanos : range.end_epoch_nanos;
  };
  std::sort(edges.begin(), edges.end(), [&](uint32_t a, uint32_t b) { return time_of(a) < time_of(b); });
  pieces_.reserve(pieces.size());
  Weight rate;
  int64_t open = 0, since = 0;
  for (const uint32_t edge : edges) {
    const int64_t time = time_of(edge);
    if (open == 0) {
      rate = {};  // Rounding must not leave a trickle.
    } else if (time > since) {
      const auto nanos = static_cast<double>(time - since);
      pieces_.push_back(
          {{since, time}, {std::max(rate.samples, 0.0) * nanos, std::max(rate.period, 0.0) * nanos}});
      sums_.push_back(sums_.back() + pieces_.back().weight.period);
    }
    const Piece& piece = pieces[edge / 2];
    const int sign = edge % 2 == 0 ? 1 : -1;
    const auto nanos = static_cast<double>(sign * NanosIn(piece.range));
    rate += {piece.weight.samples / nanos, piece.weight.period / nanos};
    open += sign;
    since = time;
  }
}

double RateCurve::PeriodBefore(int64_t time) const {
  const auto piece = std::partition_point(pieces_.begin(), pieces_.end(), [time](const Piece& earlier) {
    return earlier.range.end_epoch_nanos <= time;
  });
  const double sum = sums_[piece - pieces_.begin()];
  if (piece == pieces_.end() || time <= piece->range.begin_epoch_nanos) return sum;
  return sum + piece->weight.period * (time - piece->range.begin_epoch_nanos) / NanosIn(piece->range);
}

std::optional<int64_t> RateCurve::NextBeginning(int64_t time) const {
  const auto piece = std::partition_point(pieces_.begin(), pieces_.end(), [time](const Piece& earlier) {
    return earlier.range.begin_epoch_nanos < time;
  });
  return piece == pieces_.end() ? std::nullopt : std::optional(piece->range.begin_epoch_nanos);
}

std::vector<double> RateCurve::Rates(TimeRange range, size_t steps) const {
  std::vector<double> rates(steps);
  for (size_t step = 0; step < steps; ++step) {
    const TimeRange part = StepOf(range, step, steps);
    if (NanosIn(part) > 0) rates[step] = PeriodIn(part) / NanosIn(part);
  }
  return rates;
}

TimeRange StepOf(TimeRange range, size_t step, size_t steps) {
  const auto edge = [&](size_t index) {
    return range.begin_epoch_nanos +
           static_cast<int64_t>(static_cast<double>(NanosIn(range)) * index / steps);
  };
  return {edge(step), edge(step + 1)};
}

std::vector<Stretch> BestStretches(const RateCurve& part, const RateCurve& whole, size_t most,
                                   absl::FunctionRef<double(const Stretch&)> score) {
  if (part.period() <= 0 || whole.period() <= 0) return {};
  const double mean = part.period() / whole.period();
  double highest = mean;
  std::vector<WholeAround> around;
  around.reserve(part.pieces().size());
  for (const auto& [range, weight] : part.pieces()) {
    const WholeAround& sums = around.emplace_back(
        WholeAround{whole.PeriodBefore(range.begin_epoch_nanos), whole.PeriodBefore(range.end_epoch_nanos)});
    if (sums.through > sums.before) highest = std::max(highest, weight.period / (sums.through - sums.before));
  }

  std::vector<Stretch> best;
  const auto offer = [&](Stretch stretch) {
    stretch.score = score(stretch);
    if (!(stretch.score > (best.size() == most ? best.back().score : 0))) return;
    const auto overlaps = [&](const Stretch& other) { return OverlapNanos(other.range, stretch.range) > 0; };
    const auto is_better = [&](const Stretch& other) { return other.score >= stretch.score; };
    if (std::any_of(best.begin(), std::partition_point(best.begin(), best.end(), is_better), overlaps))
      return;
    std::erase_if(best, overlaps);
    best.insert(std::partition_point(best.begin(), best.end(), is_better), stretch);
    if (best.size() > most) best.pop_back();
  };
  // The mean itself is too high for a curve that is level.
  OfferStretchesAbove(mean / 2, part.pieces(), around, offer);
  for (const double height : kThresholdHeights)
    OfferStretchesAbove(mean + (highest - mean) * height, part.pieces(), around, offer);
  return best;
}

}  // namespace ptop
