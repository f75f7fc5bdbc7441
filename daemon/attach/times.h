#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"
#include "hists/profile_source.h"

namespace ptop {

// `90s`, `1h30m`, `1.5 hours`, `7d`: numbers, each with a unit from seconds to weeks.
std::optional<absl::Duration> ParseAge(std::string_view text);

// As ParseAge reads it.
std::string DescribeAge(absl::Duration age);

// An age before `now`; `now`; `03:12`, the latest that has passed; `today` or `yesterday`, with or without a
// time; ISO 8601, in local time unless it has an offset; or `@SECONDS` since 1970. An error is a usage error.
StatusOr<absl::Time> ParseMoment(std::string_view text, absl::Time now);

// --since and --until. A bare time of day for `until` is the first after `since`; with none it is `now`.
StatusOr<TimeRange> ParseWindow(std::string_view since, std::string_view until, absl::Time now);

// `2027-01-02 03:12:00 to 03:22:00`.
std::string DescribeRange(TimeRange range);

}  // namespace ptop
