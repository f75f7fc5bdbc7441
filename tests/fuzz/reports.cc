#include "tests/fuzz/reports.h"

#include "formats/folded.h"
#include "formats/json.h"
#include "formats/pprof.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/support/from_pprof.h"

namespace ptop {

StoreOptions ReportOptions(Mode mode, const std::string& sort) {
  StoreOptions options{.mode = mode, .feeder_can_wait = true};
  Require(ChooseColumns({.mode = mode, .sort = sort, .children = true}, options.query).ok(),
          "the sort keys exist");
  return options;
}

void ReportOn(ProfileStore& store, const Query& query) {
  const Table table = store.Snapshot(0, query);
  ToJson(std::span(&table, 1));
  if (!table.rows.empty()) store.TreesUnder(0, query, std::span(&table.rows[0].id, 1), {});
  const Profile profile = store.Export(query);
  ToFolded(profile, 0);
  const StatusOr<Profile> again = FromPprof(EncodePprof(profile));
  Require(again.ok(), "an export reads back: " + MessageOf(again.status()));
  for (size_t event = 0; event < profile.events.size(); ++event) {
    Require(again->events.at(event).counts.period == profile.events[event].counts.period,
            "an export keeps its totals");
  }
}

Profile SeedProfile() {
  const auto names = std::make_shared<Names>();
  const auto frame = [&](const std::string& module, std::string_view symbol, bool inlined) {
    const Function function{.module = names->Intern(Module{module, "/lib/" + module, "0b1d"}),
                            .symbol = names->Intern(symbol),
                            .start = {0x1000},
                            .size = 64,
                            .inlined = inlined};
    return names->Intern(Frame{names->Intern(function), {0x1010}, names->Intern("app.cc"), 7});
  };
  const std::vector<FrameId> frames = {frame("[kernel]", "bad\xff", false),
                                       frame("app", "_ZN3app4workEi", true), frame("app", "", false),
                                       kTruncatedFrame};
  const StringId name = names->Intern("app");
  const ContextId plain = names->Intern(Context{7, 8, 1, name, name, names->Intern("/web")});
  const ContextId detailed =
      names->Intern(Context{.branch_source = frames[0], .data = frames[2], .weight = 3});
  Profile::Event event{
      .description = {.name = "cpu-clock", .unit = Unit::kCpuNanoseconds, .has_stacks = true},
      .counts = {.samples = 5, .period = 5000},
      .stacks = {{plain, 0, 4, 2, 2000}, {detailed, 1, 2, 3, 3000}},
      .frames = frames};
  event.description.group = 0;
  Profile profile{names, {event, event}, 1'700'000'000'000'000'000, 1'000'000'000};
  profile.events[1].description.name = "page-faults";
  return profile;
}

}  // namespace ptop
