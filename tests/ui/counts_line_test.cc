#include <gmock/gmock.h>

#include "tests/support/made_up_samples.h"
#include "ui/view/header.h"

namespace ptop {
namespace {

TEST(CountsLine, ShowsMultiplexing) {
  MadeUpSamples samples({.query = QueryOf({})});
  samples.Add("main");
  samples.store().AddCounts(0, {.enabled_nanos = 100, .multiplexed_nanos = 25});
  ViewModel model(samples, {.query = QueryOf({})});
  ASSERT_TRUE(model.Refresh().ok());
  EXPECT_THAT(CountsLine(model, 80).Text(), testing::HasSubstr("25% multiplexed"));
}

}  // namespace
}  // namespace ptop
