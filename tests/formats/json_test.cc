#include "formats/json.h"

#include <nlohmann/json.hpp>

#include "tests/support/made_up_samples.h"

namespace ptop {
namespace {

nlohmann::json JsonEventsOf(const Table& table) {
  const std::string text = ToJson(std::span(&table, 1));
  EXPECT_EQ(text.find('\n'), text.size() - 1);
  return nlohmann::json::parse(text)["events"];
}

TEST(Json, HasCountsKeysAndShares) {
  MadeUpSamples samples({.query = QueryOf({.live = true, .children = true})});
  samples.Add("main;say \"\\hi\"\n\xff", 2);
  samples.Add("[truncated];main");
  samples.store().AddCounts(0, {.dropped = 4, .lost = 5, .enabled_nanos = 100, .multiplexed_nanos = 25});
  const nlohmann::json event = JsonEventsOf(samples.Ask())[0];
  EXPECT_EQ(event["name"], "cpu-clock");
  EXPECT_EQ(event["multiplexed"], 25);
  EXPECT_EQ((std::vector<int>{event["samples"], event["period"], event["lost"], event["dropped"],
                              event["truncated"]}),
            (std::vector{3, 3000, 5, 4, 1}));
  EXPECT_EQ(event["rows"][0],
            nlohmann::json::parse(
                R"({"dso": "demo", "symbol": "main", "samples": 1, "period": 1000, "period_children": 3000,
   "overhead": 33.333333, "overhead_children": 100.0})"));
  EXPECT_EQ(event["rows"][1]["symbol"], R"(say "\hi"\x0a\xff)");
}

TEST(Json, GivesEachEventOfAGroupItsOwnRows) {
  MadeUpSamples samples({}, {{.name = "a", .group = 0}, {.name = "b", .group = 0}});
  samples.Add("f");
  samples.Add("[kernel]!g", 1, {.event = 1});
  const nlohmann::json events = JsonEventsOf(samples.Ask(QueryOf({.fields = "sym,overhead_sys"})));
  EXPECT_EQ(events[1]["rows"],
            nlohmann::json::parse(R"([{"symbol": "g", "samples": 1, "period": 1000, "overhead": 100.0,
                                                        "overhead_sys": 100.0}])"));
}

TEST(Json, HasChangesWithABaseline) {
  MadeUpSamples samples({});
  samples.Add("old", 100);
  samples.store().SetBaseline(std::make_shared<Profile>(samples.store().Drain()));
  samples.Add("old", 25);
  samples.Add("new", 75);
  const nlohmann::json event = JsonEventsOf(samples.Ask(QueryOf({.sort = "sym"})))[0];
  EXPECT_EQ(event["baseline"]["samples"], 100);
  EXPECT_EQ(event["rows"][1]["overhead_baseline"], 100);
  EXPECT_EQ(event["rows"][1]["overhead_change"], -75);
  EXPECT_EQ(event["rows"][1]["overhead_significant"], true);
}

TEST(Json, HasTheTotalThatARefreshedTablesSharesAreOf) {
  MadeUpSamples samples({.half_life_seconds = 1});
  for (const char* function : {"old", "new"}) {
    samples.Add(function, 100, {.period = 1'000'000});
    samples.store().EndInterval(1);
  }
  const nlohmann::json event =
      JsonEventsOf(samples.store().Snapshot(0, QueryOf({.sort = "sym"}, {.window = Window::kDecayed})))[0];
  EXPECT_EQ(event["period"], 200'000'000);
  EXPECT_EQ(event["total"], 150'000'000);
  EXPECT_EQ(event["rows"][0]["period"], 100'000'000);
  EXPECT_EQ(event["seconds"], 1.5);
  EXPECT_EQ(event["cpus"], 0.1);
}

}  // namespace
}  // namespace ptop
