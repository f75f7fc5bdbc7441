#include "daemon/attach/times.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "base/local_time.h"

namespace ptop {
namespace {

class Times : public testing::Test {
 protected:
  Times() {
    if (const char* zone = std::getenv("TZ")) own_zone_ = zone;
    SetZone("Europe/Berlin");
  }
  ~Times() override { own_zone_ ? setenv("TZ", own_zone_->c_str(), 1) : unsetenv("TZ"); }

  static void SetZone(const char* zone) { setenv("TZ", zone, 1); }

 private:
  std::optional<std::string> own_zone_;
};

absl::Time TimesTestNow() {
  return absl::FromCivil(absl::CivilSecond(2027, 1, 2, 7, 30, 0), absl::UTCTimeZone());
}

std::string MomentOf(std::string_view text) {
  const StatusOr<absl::Time> time = ParseMoment(text, TimesTestNow());
  return time.ok() ? absl::FormatTime("%Y-%m-%d %H:%M:%E*S", *time + LocalOffset(*time), absl::UTCTimeZone())
                   : MessageOf(time.status());
}

std::string WindowOf(std::string_view since, std::string_view until) {
  const StatusOr<TimeRange> range = ParseWindow(since, until, TimesTestNow());
  return range.ok() ? DescribeRange(*range) : MessageOf(range.status());
}

TEST_F(Times, ReadsWhatPeopleType) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> spellings = {
      {"2027-01-02 08:30:00", {"now", " NOW ", "0s"}},
      {"2027-01-02 07:00:00",
       {"90m", "1h30m", "1.5H", "1 hour 30 min ago", "-90min", "7:00", "07:00:00", "7am", "today 7:00"}},
      {"2026-12-26 08:30:00", {"7d", "1 week"}},
      {"2027-01-01 23:00:00",
       {"23:00", "Yesterday  23:00", "yesterday 11:00 pm", "2027-01-01T23:00", "2027-01-01 23:00:00",
        "2027-01-01t22:00:00z", "2027-01-01T22:00Z", "2027-01-01 17:00:00 -0500", "2027-01-02T00:00:00+02:00",
        "2027-01-02T00:00+02", "20270101T220000Z", "20270101T2300", "2027/01/01 23:00",
        "2027-01-01 22:00:00 UTC", "@1798840800", "2027-01-01T23:00:00\r"}},
      {"2027-01-01 00:00:00", {"yesterday", "2027-01-01", "2027-1-1"}},
      {"2027-01-01 23:00:00.25", {"2027-01-01T22:00:00.250Z", "2027-01-01 23:00:00,25"}},
      {"1970-01-01 01:00:00", {"99999999999d", "1900-01-01"}},
  };
  for (const auto& [meaning, texts] : spellings) {
    for (const std::string& text : texts) EXPECT_EQ(MomentOf(text), meaning) << text;
  }
}

TEST_F(Times, WritesAnAgeAsItWasTyped) {
  for (const char* text : {"7d", "36h", "1h30m", "3s", "200ms"})
    EXPECT_EQ(DescribeAge(ParseAge(text).value()), text);
}

TEST_F(Times, SaysWhyNot) {
  using testing::HasSubstr;
  EXPECT_THAT(MomentOf("10"), HasSubstr("has no unit"));
  EXPECT_THAT(MomentOf("2026-10-25 02:30"), HasSubstr("happened twice"));
  EXPECT_THAT(MomentOf("2026-03-29 02:30"), HasSubstr("never happened"));
  for (const char* text : {"", "01/02/2027", "01-02-2027", "01/02/27", "27-01-02", "25:00", "2027-02-30",
                           "1 month", "m", "yesterday noon", "1.2.3h", "@nan", "infinite-past"}) {
    EXPECT_THAT(MomentOf(text), HasSubstr("is not a time")) << text;
  }
}

TEST_F(Times, AWindowsEndFollowsItsBeginning) {
  EXPECT_EQ(WindowOf("10m", ""), "2027-01-02 08:20:00 to 08:30:00");
  EXPECT_EQ(WindowOf("yesterday 03:10", "03:15"), "2027-01-01 03:10:00 to 03:15:00");
  EXPECT_EQ(WindowOf("23:50", "00:10"), "2027-01-01 23:50:00 to 2027-01-02 00:10:00");
  EXPECT_EQ(WindowOf("2h", "1h"), "2027-01-02 06:30:00 to 07:30:00");
  EXPECT_EQ(WindowOf("1h", "2h"), "--since 1h is not before --until 2h");
  EXPECT_EQ(WindowOf("2030-01-01", ""), "--since 2030-01-01 is not in the past");
}

TEST_F(Times, AreLocalUnderAPosixRuleToo) {
  SetZone("JST-9");
  EXPECT_EQ(ParseMoment("16:00", TimesTestNow()).value(), TimesTestNow() - absl::Minutes(30));
  EXPECT_EQ(WindowOf("10m", ""), "2027-01-02 16:20:00 to 16:30:00");
  SetZone("EST5EDT,M3.2.0,M11.1.0");
  EXPECT_EQ(WindowOf("2026-07-01T12:00Z", "2026-12-01T12:00Z"), "2026-07-01 08:00:00 to 2026-12-01 07:00:00");
  EXPECT_EQ(WindowOf("2026-11-01 00:59", "2026-11-01 02:00"), "2026-11-01 00:59:00 to 02:00:00");
  EXPECT_THAT(MomentOf("2026-11-01 01:30"), testing::HasSubstr("happened twice"));
  EXPECT_THAT(MomentOf("2026-03-08 02:30"), testing::HasSubstr("never happened"));
}

}  // namespace
}  // namespace ptop
