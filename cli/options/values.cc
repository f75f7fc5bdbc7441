#include "cli/options/values.h"

#include <absl/time/time.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pwd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/files.h"
#include "base/text.h"
#include "collector/proc/cpu_list.h"

namespace ptop {
namespace {

constexpr uint64_t kLargestInt = std::numeric_limits<int>::max();

std::optional<double> ParseDecimal(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

StatusOr<std::vector<std::string_view>> ListItems(std::string_view text, char separator = ',') {
  std::vector<std::string_view> items;
  for (const std::string_view item : Split(text, separator)) {
    if (!Trim(item).empty()) items.push_back(Trim(item));
  }
  if (items.empty()) return UsageError("the list is empty");
  return items;
}

Status AppendLinesOf(const std::string& path, std::vector<std::string>& names) {
  ASSIGN_OR_RETURN(std::string content, ReadFile(path));
  if (content.find('\0') != std::string::npos)
    return UsageError("{} is not UTF-8 text; save it as that, with one name on each line", path);
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (content.starts_with(kByteOrderMark)) content.erase(0, kByteOrderMark.size());
  std::replace(content.begin(), content.end(), '\r', '\n');
  const auto lines = ListItems(content, '\n');
  if (!lines.ok()) return UsageError("{} lists no names", path);
  names.insert(names.end(), lines->begin(), lines->end());
  return OkStatus();
}

}  // namespace

StatusOr<bool> ParseBoolean(std::string_view text) {
  const std::string word = Lowercase(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  return UsageError("'{}' is neither true nor false", text);
}

StatusOr<uint64_t> ParseNumberBetween(std::string_view text, uint64_t least, uint64_t most) {
  const std::optional<uint64_t> number = ParseInteger<uint64_t>(text);
  if (number && *number >= least && *number <= most) return *number;
  return UsageError("'{}' is not a whole number from {} to {}", text, least, most);
}

StatusOr<int> ParseCount(std::string_view text) { return ParseNumberBetween(text, 0, kLargestInt); }
StatusOr<int> ParsePositive(std::string_view text) { return ParseNumberBetween(text, 1, kLargestInt); }

StatusOr<double> ParsePercent(std::string_view text) {
  const std::optional<double> percent = ParseDecimal(Trim(text.substr(0, text.size() - text.ends_with('%'))));
  if (percent && *percent >= 0 && *percent <= 100) return *percent;
  return UsageError("'{}' is not a percentage from 0 to 100, such as 0.5", text);
}

StatusOr<double> ParseSeconds(std::string_view text) {
  constexpr double kShortest = 0.001;
  constexpr double kLongest = 366 * 24 * 3600;
  std::optional<double> seconds = ParseDecimal(text);
  if (absl::Duration duration; !seconds && absl::ParseDuration(Lowercase(text), &duration)) {
    seconds = absl::ToDoubleSeconds(duration);
  }
  if (seconds && *seconds >= kShortest && *seconds <= kLongest) return *seconds;
  return UsageError("'{}' is not a time from 1ms to a year, such as 2, 0.5 or 10m", text);
}

StatusOr<uint64_t> ParseBytes(std::string_view text, uint64_t unit) {
  std::string digits = Lowercase(text);
  const size_t power = digits.empty() ? std::string_view::npos : std::string_view("bkmg").find(digits.back());
  if (power != std::string_view::npos) {
    unit = uint64_t{1} << (10 * power);
    digits.pop_back();
  }
  const std::optional<uint32_t> count = ParseInteger<uint32_t>(Trim(digits));
  if (count && *count > 0) return *count * unit;
  return UsageError("'{}' is not a size: a number above zero, with or without B, K, M or G", text);
}

StatusOr<uid_t> ParseUser(std::string_view text) {
  if (const passwd* user = getpwnam(std::string(text).c_str())) return user->pw_uid;
  if (const std::optional<uid_t> number = ParseInteger<uid_t>(text)) return *number;
  return UsageError("there is no user '{0}' that ptop can see; if `id -u {0}` prints a number, give that",
                    text);
}

StatusOr<std::vector<int>> ParseIds(std::string_view text) {
  // pidof and pgrep separate theirs with spaces and newlines.
  std::string list(text);
  std::replace_if(
      list.begin(), list.end(), [](char c) { return c == ' ' || c == '\n'; }, ',');
  ASSIGN_OR_RETURN(const std::vector<std::string_view> items, ListItems(list));
  std::vector<int> ids;
  for (const std::string_view item : items) {
    const StatusOr<int> id = ParseCount(item);
    if (!id.ok()) return UsageError("'{}' is not a process or thread id; pidof finds one by name", item);
    ids.push_back(*id);
  }
  return ids;
}

StatusOr<std::vector<int>> ParseCpus(std::string_view text) {
  const std::optional<std::vector<int>> cpus = ParseCpuList(text);
  if (cpus && !cpus->empty()) return *cpus;
  return UsageError("'{}' is not a list of CPUs, such as 0,2-3", text);
}

StatusOr<std::vector<std::string>> ParseNames(std::string_view text) {
  constexpr std::string_view kFilePrefix = "file://";
  ASSIGN_OR_RETURN(const std::vector<std::string_view> items, ListItems(text));
  std::vector<std::string> names;
  for (const std::string_view item : items) {
    if (item.starts_with(kFilePrefix)) {
      RETURN_IF_ERROR(AppendLinesOf(std::string(item.substr(kFilePrefix.size())), names));
    } else {
      names.emplace_back(item);
    }
  }
  return names;
}

StatusOr<size_t> FindWord(std::string_view text, const std::vector<std::string_view>& words) {
  const std::string wanted = Lowercase(text);
  std::vector<size_t> started;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == wanted) return i;
    if (!wanted.empty() && words[i].starts_with(wanted)) started.push_back(i);
  }
  if (started.size() == 1) return started.front();
  return UsageError("'{}' is not one of {}", text, fmt::join(words, ", "));
}

}  // namespace ptop
