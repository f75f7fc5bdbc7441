#include "base/local_time.h"

#include <array>
#include <ctime>

namespace ptop {
namespace {

std::tm LocalFields(absl::Time time) {
  const std::time_t seconds = absl::ToTimeT(time);
  std::tm fields{};
  tzset();
  localtime_r(&seconds, &fields);
  return fields;
}

}  // namespace

absl::Duration LocalOffset(absl::Time time) { return absl::Seconds(LocalFields(time).tm_gmtoff); }

std::string FormatLocalTime(const std::string& format, absl::Time time) {
  const std::tm fields = LocalFields(time);
  std::array<char, 128> text;
  return {text.data(), std::strftime(text.data(), text.size(), format.c_str(), &fields)};
}

}  // namespace ptop
