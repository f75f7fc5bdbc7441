#include "collector/file/time_window.h"

#include <algorithm>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/text.h"

namespace ptop {
namespace {

// A decimal in billionths, exactly, as timestamps have more digits than a double holds.
std::optional<uint64_t> ParseBillionths(std::string_view text) {
  const size_t point = std::min(text.find('.'), text.size());
  std::string fraction(text.substr(std::min(point + 1, text.size())));
  if (fraction.size() > 9 || (point == 0 && fraction.empty())) return std::nullopt;
  fraction.resize(9, '0');
  return ParseInteger<uint64_t>(std::string(text.substr(0, point)) + fraction);
}

std::optional<SampleTimes> ParseSecondsRange(std::string_view text) {
  const size_t comma = std::min(text.find(','), text.size());
  const std::string_view stop = text.substr(std::min(comma + 1, text.size()));
  const std::optional<uint64_t> first = comma == 0 ? 0 : ParseBillionths(text.substr(0, comma));
  const std::optional<uint64_t> last = stop.empty() ? UINT64_MAX : ParseBillionths(stop);
  if (!first || !last || *last < *first) return std::nullopt;
  return SampleTimes{*first, *last};
}

constexpr uint64_t kWholeInBillionths = 100 * kNanosPerSecond;

std::optional<uint64_t> ParsePercentage(std::string_view text) {
  if (!text.ends_with('%')) return std::nullopt;
  const std::optional<uint64_t> value = ParseBillionths(text.substr(0, text.size() - 1));
  return value && *value <= kWholeInBillionths ? value : std::nullopt;
}

// In billionths of a percent.
std::optional<SampleTimes> ParsePercentRange(std::string_view text) {
  const size_t sign = std::min(text.find_first_of("/-"), text.size());
  const std::optional<uint64_t> left = ParsePercentage(text.substr(0, sign));
  if (!left) return std::nullopt;
  std::optional<SampleTimes> range;
  if (sign == text.size()) {
    range = {0, *left};
  } else if (text[sign] == '-') {
    range = {*left, ParsePercentage(text.substr(sign + 1)).value_or(0)};
  } else if (const uint16_t slice = ParseInteger<uint16_t>(text.substr(sign + 1)).value_or(0); slice != 0) {
    range = {*left * (slice - 1), *left * slice};
  }
  return range && range->first < range->last && range->last <= kWholeInBillionths ? range : std::nullopt;
}

SampleTimes ShareOfExtent(SampleTimes share, SampleTimes extent) {
  const auto at = [&](uint64_t part) {
    const long double span = extent.last - extent.first;
    return extent.first + static_cast<uint64_t>(span * part / kWholeInBillionths + 0.5L);
  };
  // Neighbouring slices share no sample.
  return {at(share.first), share.last == kWholeInBillionths ? extent.last : at(share.last) - 1};
}

}  // namespace

StatusOr<TimeWindow> TimeWindow::Parse(std::string_view text,
                                       const std::function<StatusOr<SampleTimes>()>& extent) {
  const bool in_percent = text.find('%') != std::string_view::npos;
  TimeWindow window;
  for (const std::string_view word : Split(text, in_percent ? ',' : ' ')) {
    const std::optional<SampleTimes> range =
        in_percent ? ParsePercentRange(Trim(word)) : ParseSecondsRange(word);
    if (!range) {
      return UsageError(
          "--time cannot take '{}': give START,STOP in seconds, or a share such as 10%/2 or 0%-25%", word);
    }
    window.ranges_.push_back(*range);
  }
  if (in_percent) {
    ASSIGN_OR_RETURN(const SampleTimes whole, extent());
    for (SampleTimes& range : window.ranges_) range = ShareOfExtent(range, whole);
  }
  if (window.ranges_.empty()) window.ranges_.push_back({0, UINT64_MAX});
  std::sort(window.ranges_.begin(), window.ranges_.end(),
            [](const SampleTimes& a, const SampleTimes& b) { return a.first < b.first; });
  return window;
}

bool TimeWindow::Contains(uint64_t time) const {
  return std::any_of(ranges_.begin(), ranges_.end(),
                     [&](const SampleTimes& range) { return range.first <= time && time <= range.last; });
}

uint64_t TimeWindow::Overlap(SampleTimes times) const {
  uint64_t total = 0;
  for (const SampleTimes& range : ranges_) {
    const uint64_t first = std::max(range.first, times.first);
    const uint64_t last = std::min(range.last, times.last);
    if (first >= last) continue;
    total += last - first;
    times.first = last;
  }
  return total;
}

}  // namespace ptop
