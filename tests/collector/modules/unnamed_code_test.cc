#include "collector/modules/unnamed_code.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "base/clock.h"

namespace ptop {
namespace {

std::vector<std::string> LateNamesOf(UnnamedCode& code) {
  std::vector<std::string> names;
  code.TakeNamed([&](UnnamedCode::Place place, const std::string& name) {
    names.push_back(std::to_string(place.span) + name);
  });
  return names;
}

TEST(UnnamedCode, EachSpanGetsTheCodeThatWasThereThen) {
  UnnamedCode code;
  code.UseTimes();
  for (const uint64_t second : {1, 2, 3, 4}) {
    code.AdvanceTo(second * kNanosPerSecond);
    code.Add({0x1004});
  }
  code.Add({0x2000});
  code.OnCode({.start = {0x1000}, .size = 16, .name = "a", .time = kNanosPerSecond + kNanosPerSecond / 2});
  code.OnCode({.start = {0x1000}, .size = 16, .name = "b", .time = 3 * kNanosPerSecond + 1});
  // The third span saw both.
  EXPECT_THAT(LateNamesOf(code), testing::ElementsAre("0a", "1a", "3b"));
  code.OnCode({.start = {0x2000}, .size = 1, .name = "c"});
  EXPECT_THAT(LateNamesOf(code), testing::ElementsAre("3c"));
  EXPECT_TRUE(code.empty());
}

TEST(UnnamedCode, HoldsOnlySoManyPlaces) {
  UnnamedCode code;
  uint64_t address = 0;
  while (code.Add({address})) ++address;
  EXPECT_EQ(address, 65'536U);
  EXPECT_TRUE(code.Add({7}));
}

}  // namespace
}  // namespace ptop
