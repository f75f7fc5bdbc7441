#include "hists/names/sample.h"

#include <fmt/format.h>

#include "base/plural.h"

namespace ptop {

EventCounts& EventCounts::operator+=(const EventCounts& other) {
  for (const auto count : kEventCounts) this->*count += other.*count;
  for (size_t reason = 0; reason < cuts.size(); ++reason) cuts[reason] += other.cuts[reason];
  return *this;
}

std::vector<std::string> CaveatsOf(const EventCounts& counts) {
  const double taken =
      static_cast<double>(counts.samples) + counts.dropped + counts.idle + counts.filtered + counts.lost;
  std::vector<std::string> lines;
  const auto add = [&](std::string_view what, uint64_t samples, double whole, std::string_view why) {
    if (samples == 0) return;
    lines.push_back(
        fmt::format("{}: {} ({:.2f}%) {}", what, Quantity(samples, "sample"), 100 * (samples / whole), why));
  };
  if (counts.unsampled_percent() >= 0.005)
    lines.push_back(fmt::format("Unsampled: {:.2f}% of the target's CPU time", counts.unsampled_percent()));
  if (counts.multiplexed_percent() >= 0.005) {
    lines.push_back(fmt::format(
        "Multiplexed: the event had no counter for {:.2f}% of the time, and its counts leave that out",
        counts.multiplexed_percent()));
  }
  add("Lost", counts.lost, taken, "that the kernel had no room for");
  add("Dropped", counts.dropped, taken, "shed under overload");
  add("Truncated", counts.truncated, counts.samples, "whose stacks do not reach their root");
  for (size_t reason = 1; counts.truncated != 0 && reason < counts.cuts.size(); ++reason) {
    if (counts.cuts[reason] != 0)
      lines.back() += fmt::format("; in {}, {}", counts.cuts[reason], kCutReasons[reason].text);
  }
  add("Unverified", counts.unverified, counts.samples,
      "with a frame of a runtime that is shown as [unknown]");
  add("Trimmed", counts.trimmed, counts.samples, "whose stack dumps were shortened under overload");
  add("Filtered", counts.filtered, taken, "left out on request");
  if (counts.throttled > 0)
    lines.push_back(
        fmt::format("Throttled: {} by the kernel, for firing too often", Quantity(counts.throttled, "time")));
  return lines;
}

}  // namespace ptop
