#include "daemon/attach/times.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <array>

#include "base/local_time.h"
#include "base/text.h"

namespace ptop {
namespace {

constexpr std::string_view kTimeExamples = "10m, 2h, 03:12, yesterday 23:00 or 2027-01-02T03:12:00Z";

std::string_view TakeLeading(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

std::optional<double> SecondsInUnit(std::string_view unit) {
  static constexpr std::array<std::pair<std::string_view, double>, 6> kUnits = {{
      {" ms ", 0.001},
      {" s sec secs second seconds ", 1},
      {" m min mins minute minutes ", 60},
      {" h hr hrs hour hours ", 3600},
      {" d day days ", 24 * 3600},
      {" w week weeks ", 7 * 24 * 3600},
  }};
  for (const auto& [spellings, seconds] : kUnits) {
    if (spellings.find(fmt::format(" {} ", unit)) != std::string_view::npos) return seconds;
  }
  return std::nullopt;
}

// Upper case, with single spaces, as absl::ParseTime's formats have it.
std::string NormalTime(std::string_view text) {
  std::string normal;
  for (const std::string_view word : Split(Trim(text), ' '))
    normal.append(normal.empty() ? "" : " ").append(word);
  // ISO 8601 allows a comma before a fraction of a second, and `date -Ins` prints one.
  if (normal.find(':') < normal.find(',')) std::replace(normal.begin(), normal.end(), ',', '.');
  return absl::AsciiStrToUpper(normal);
}

// `text` has a date. The result is its civil time, taken for UTC.
std::optional<absl::Time> ParseCivil(const std::string& text, std::string_view date,
                                     std::string_view suffix) {
  if (text.empty() || !absl::ascii_isdigit(text[0])) return std::nullopt;
  for (const char* time : {"T%H:%M:%E*S", "T%H:%M", " %H:%M:%E*S", " %H:%M", "T%H%M%E*S", "T%H%M",
                           " %I:%M:%E*S %p", " %I:%M %p", " %I %p", ""}) {
    absl::Time parsed;
    if (*time == '\0' && !suffix.empty()) break;
    if (absl::ParseTime(fmt::format("{}{}{}", date, time, suffix), text, &parsed, nullptr)) return parsed;
  }
  return std::nullopt;
}

absl::Time CivilOf(absl::Time time) { return time + LocalOffset(time); }

absl::CivilDay LocalDayOf(absl::Time time) { return absl::ToCivilDay(CivilOf(time), absl::UTCTimeZone()); }

StatusOr<absl::Time> FromLocalCivil(absl::Time civil, std::string_view text) {
  // If the clocks change near it, one of these offsets is from before that and the other from after.
  const absl::Time before = civil - LocalOffset(civil - absl::Hours(24));
  const absl::Time after = civil - LocalOffset(civil + absl::Hours(24));
  const bool was_before = CivilOf(before) == civil;
  const bool was_after = CivilOf(after) == civil;
  if (before == after || was_before != was_after) return was_before ? before : after;
  return UsageError("'{}' {} here, because the clocks changed; give its offset, as in {}", text,
                    was_before ? "happened twice" : "never happened",
                    FormatLocalTime("%Y-%m-%dT%H:%M:%S%z", before));
}

std::optional<absl::Time> CivilOnDay(absl::CivilDay day, std::string_view time) {
  return ParseCivil(fmt::format("{}{}{}", absl::FormatCivilTime(day), time.empty() ? "" : " ", time),
                    "%E4Y-%m-%d", "");
}

StatusOr<absl::Time> ParseAnyMoment(std::string_view text, absl::Time now) {
  const std::string normal = NormalTime(text);
  std::string_view age = normal;
  if (age.ends_with(" AGO")) age.remove_suffix(4);
  if (age.starts_with('-')) age.remove_prefix(1);
  if (const std::optional<absl::Duration> duration = ParseAge(age)) return now - *duration;
  if (normal == "NOW") return now;
  if (absl::Duration unix_time;
      normal.starts_with('@') && absl::ParseDuration(normal.substr(1) + "s", &unix_time)) {
    return absl::UnixEpoch() + unix_time;
  }
  const absl::CivilDay today = LocalDayOf(now);
  for (const auto& [word, day] : {std::pair(std::string_view("TODAY"), today), {"YESTERDAY", today - 1}}) {
    if (!normal.starts_with(word)) continue;
    if (const auto civil = CivilOnDay(day, Trim(normal.substr(word.size()))))
      return FromLocalCivil(*civil, text);
  }
  if (const std::optional<absl::Time> civil = CivilOnDay(today, normal); civil && !normal.empty()) {
    return FromLocalCivil(*civil > CivilOf(now) ? *civil - absl::Hours(24) : *civil, text);
  }
  for (const char* date : {"%E4Y-%m-%d", "%E4Y%m%d", "%E4Y/%m/%d"}) {
    if (const auto civil = ParseCivil(normal, date, "")) return FromLocalCivil(*civil, text);
    for (const char* offset : {" %Ez", " UTC"}) {
      if (const auto exact = ParseCivil(normal, date, offset)) return *exact;
    }
  }
  if (ParseInteger<uint64_t>(normal))
    return UsageError("'{0}' has no unit; write {0}s, {0}m or {0}h, or @{0} for Unix time", normal);
  return UsageError("'{}' is not a time such as {}; a date goes year-month-day", text, kTimeExamples);
}

}  // namespace

std::optional<absl::Duration> ParseAge(std::string_view text) {
  const std::string lowercase = Lowercase(Trim(text));
  std::string_view rest = lowercase;
  double seconds = 0;
  do {
    double number = 0;
    if (!absl::SimpleAtod(std::string(TakeLeading(rest, "0123456789.")), &number)) return std::nullopt;
    TakeLeading(rest, " ");
    const std::optional<double> unit = SecondsInUnit(TakeLeading(rest, "abcdefghijklmnopqrstuvwxyz"));
    if (!unit) return std::nullopt;
    seconds += number * *unit;
    TakeLeading(rest, " ");
  } while (!rest.empty());
  return absl::Seconds(seconds);
}

std::string DescribeAge(absl::Duration age) {
  const int64_t days = age / absl::Hours(24);
  return days > 0 && age == days * absl::Hours(24) ? fmt::format("{}d", days) : absl::FormatDuration(age);
}

StatusOr<absl::Time> ParseMoment(std::string_view text, absl::Time now) {
  ASSIGN_OR_RETURN(const absl::Time time, ParseAnyMoment(text, now));
  // What nanoseconds since 1970 can hold, with room to add a window's length.
  return std::clamp(time, absl::UnixEpoch(), absl::FromUnixNanos(INT64_MAX / 2));
}

StatusOr<TimeRange> ParseWindow(std::string_view since, std::string_view until, absl::Time now) {
  ASSIGN_OR_RETURN(const absl::Time begin, ParseMoment(since, now));
  absl::Time end = now;
  if (const auto civil = CivilOnDay(LocalDayOf(begin), NormalTime(until)); civil && !until.empty()) {
    ASSIGN_OR_RETURN(end, FromLocalCivil(*civil < CivilOf(begin) ? *civil + absl::Hours(24) : *civil, until));
  } else if (!until.empty()) {
    ASSIGN_OR_RETURN(end, ParseMoment(until, now));
  }
  if (begin >= now) return UsageError("--since {} is not in the past", since);
  if (begin >= end) return UsageError("--since {} is not before --until {}", since, until);
  return TimeRange{absl::ToUnixNanos(begin), absl::ToUnixNanos(end)};
}

std::string DescribeRange(TimeRange range) {
  const absl::Time begin = absl::FromUnixNanos(range.begin_epoch_nanos);
  const absl::Time end = absl::FromUnixNanos(range.end_epoch_nanos);
  const bool one_day = LocalDayOf(begin) == LocalDayOf(end);
  return fmt::format("{} to {}", FormatLocalTime("%Y-%m-%d %H:%M:%S", begin),
                     FormatLocalTime(one_day ? "%H:%M:%S" : "%Y-%m-%d %H:%M:%S", end));
}

}  // namespace ptop
