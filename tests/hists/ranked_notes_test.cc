#include "hists/ranked_notes.h"

#include <gmock/gmock.h>

#include "tests/support/made_up_samples.h"

namespace ptop {
namespace {

TEST(RankedNotes, ThoseOnMostOfTheProfileComeFirst) {
  using testing::HasSubstr;
  EXPECT_THAT(RankedNotes({{"small", 6}, "unmeasured", {"large", 90}}, {}),
              testing::ElementsAre(HasSubstr("large"), HasSubstr("unmeasured"), HasSubstr("small")));
}

TEST(RankedNotes, HiddenTimeRanksByHowMuchIsUnsampled) {
  MadeUpSamples samples({});
  const std::vector<Note> notes = {{"stripped", 50}, {"hidden", Note::kUnsampledPart}};
  samples.store().AddCounts(0, {.cpu_nanos = 10, .unsampled_nanos = 1});
  EXPECT_EQ(RankedNotes(notes, samples.Ask(QueryOf({}))).front().text, "stripped");
  samples.store().AddCounts(0, {.cpu_nanos = 90, .unsampled_nanos = 90});
  EXPECT_EQ(RankedNotes(notes, samples.Ask(QueryOf({}))).front().text, "hidden");
}

TEST(RankedNotes, NameWhatAFilterListsInVain) {
  using testing::HasSubstr;
  MadeUpSamples samples({});
  const auto notes_under = [&](const Filter& filter) {
    return RankedNotes({}, samples.Ask(QueryOf({}, {.filter = filter})));
  };
  EXPECT_THAT(notes_under({.comms = {"demo"}}), testing::IsEmpty());
  samples.Add("_Z3addi;[kernel]!read");
  EXPECT_THAT(notes_under({.comms = {"demo"},
                           .dsos = {"demo", "[kernel.kallsyms]"},
                           .symbols = {"add", "_Z3addi"},
                           .pids = {7}}),
              testing::IsEmpty());
  EXPECT_THAT(
      notes_under(
          {.comms = {"demo", "Demo"}, .dsos = {"libc"}, .symbols = {"add", "read", "sub"}, .pids = {8}}),
      testing::ElementsAre(
          HasSubstr("--dsos: nothing matches 'libc';"), HasSubstr("--pid: nothing matches '8';"),
          HasSubstr("--comms: nothing matches 'Demo';"), HasSubstr("--symbols: nothing matches 'sub';")));
}

}  // namespace
}  // namespace ptop
