#include "collector/events/event_parser.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "collector/events/tracepoints.h"
#include "collector/proc/cpu_list.h"
#include "tests/support/paths.h"

namespace ptop {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A hybrid machine with three tracepoints.
class EventParserTest : public testing::Test {
 protected:
  EventParserTest() {
    for (const std::string core : {"pmus/cpu_core/", "pmus/cpu_atom/"}) {
      const bool big = core == "pmus/cpu_core/";
      Put(core + "type", big ? "4" : "10");
      Put(core + "cpus", big ? "0-1" : "2-3,6");
      Put(core + "format/event", "config:0-7,32-35");
      Put(core + "format/umask", "config:8-15");
      Put(core + "format/inv", "config:23");
      Put(core + "format/ldlat", "config1:0-15");
      Put(core + "events/mem-loads", big ? "event=0xcd,umask=0x1,ldlat=3" : "event=0xd0,umask=0x5,ldlat=3");
    }
    Put("tracing/events/sched/sched_switch/id", "316");
    Put("tracing/events/sched/sched_wakeup/id", "318");
    Put("tracing/events/irq/softirq_entry/id", "40");
  }

  void Put(const std::string& path, const std::string& content) {
    for (size_t slash = path.find('/'); slash != path.npos; slash = path.find('/', slash + 1)) {
      mkdir((root_ / path.substr(0, slash)).c_str(), 0700);
    }
    root_.Write(path, content + "\n");
  }

  StatusOr<std::vector<EventSpec>> Try(const std::string& text, bool one_group = false) {
    EventCatalog catalog(directories_);
    return ParseEvents({text}, one_group, catalog);
  }
  std::vector<EventSpec> Parse(const std::string& text) {
    const StatusOr<std::vector<EventSpec>> events = Try(text);
    EXPECT_TRUE(events.ok()) << MessageOf(events.status());
    return events.value_or(std::vector{EventSpec{.encodings = {{}, {}}}});
  }
  perf_event_attr Attr(const std::string& text) { return Parse(text)[0].encodings[0].attr; }

  TempDir root_;
  EventDirectories directories_{root_ / "pmus", {root_ / "tracing"}};
};

TEST_F(EventParserTest, GenericAndCacheNames) {
  directories_.pmus = root_ / "none";
  EXPECT_TRUE(IsSoftwareEvent(Attr("CPU-Clock"), PERF_COUNT_SW_CPU_CLOCK));
  EXPECT_TRUE(IsSoftwareEvent(Attr("cs"), PERF_COUNT_SW_CONTEXT_SWITCHES));
  EXPECT_EQ(Attr("branch-misses").type, PERF_TYPE_HARDWARE);
  EXPECT_EQ(Attr("branch-load-misses").type, PERF_TYPE_HW_CACHE);
  EXPECT_EQ(Attr("L1-dcache-load-misses").config, 0x10000U);
  EXPECT_EQ(Attr("LLC-stores").config, 0x102U);
  EXPECT_EQ(Attr("dtlb-prefetch-misses").config, 0x10203U);
  EXPECT_EQ(Attr("r1a8").type, PERF_TYPE_RAW);
  EXPECT_EQ(Attr("r1a8").config, 0x1a8U);
}

TEST_F(EventParserTest, Modifiers) {
  const perf_event_attr user = Attr("cycles:upp");
  EXPECT_TRUE(user.exclude_kernel && user.exclude_hv && !user.exclude_user && user.precise_ip == 2);
  EXPECT_TRUE(Attr("cpu-clock:k").exclude_user && Attr("cpu_core/event=1/H").exclude_guest);
  EXPECT_FALSE(Attr("cpu-clock:uk").exclude_kernel);
  EXPECT_TRUE(Parse("cycles:P")[0].most_precise);
  EXPECT_EQ(Parse("cycles:upp")[0].name, "cycles:upp");
}

TEST_F(EventParserTest, AHybridCpuGetsOneEncodingForEachKindOfCore) {
  const EventSpec event = Parse("instructions")[0];
  EXPECT_EQ(event.On(1)->attr.config, 0x4'0000'0001U);
  EXPECT_EQ(event.On(6)->attr.config, 0xa'0000'0001U);
  EXPECT_EQ(event.On(4), nullptr);
  EXPECT_EQ(Parse("r3c")[0].On(2)->attr.type, 10U);
  EXPECT_EQ(Parse("cpu_atom/cycles/")[0].On(0), nullptr);
  EXPECT_EQ(Attr("cpu_atom/cycles/").config, 0xa'0000'0000U);
  EXPECT_EQ(Parse("cpu-clock")[0].encodings.size(), 1U);
}

TEST_F(EventParserTest, TermsAndAliases) {
  EXPECT_EQ(Attr("cpu_core/event=0x1c2,umask=3,inv/").config, 0x1'0080'03c2U);
  EXPECT_EQ(Attr("cpu_core/mem-loads,ldlat=30/").config1, 30U);
  EXPECT_EQ(Parse("mem-loads/ldlat=30/P")[0].On(2)->attr.config, 0x5d0U);
  EXPECT_EQ(Parse("mem-loads/ldlat=30/P")[0].On(2)->attr.config1, 30U);
  EXPECT_EQ(Attr("faults/period=100/").sample_period, 100U);
  EXPECT_EQ(Parse("cpu_core/event=1,name=mine/")[0].name, "mine");
}

TEST_F(EventParserTest, Tracepoints) {
  EXPECT_EQ(Attr("sched:sched_switch:k").config, 316U);
  const std::vector<EventSpec> events = Parse("sched:*");
  ASSERT_EQ(events.size(), 2U);
  EXPECT_EQ(events[1].name, "sched:sched_wakeup");
  directories_.tracefs = {root_ / "none"};
  EXPECT_THAT(MessageOf(Try("sched:sched_switch").status()), HasSubstr("mount -t tracefs"));
}

TEST_F(EventParserTest, AllTracepointsAreListed) {
  Put("tracing/available_events", "sched:sched_wakeup\nirq:softirq_entry\nsched:sched_switch");
  Put("tracing/events/ftrace/print/id", "5");
  Put("tracing/events/ftrace/branch/format", "");
  EXPECT_THAT(*TracepointNames(directories_),
              ElementsAre("ftrace:print", "irq:softirq_entry", "sched:sched_switch", "sched:sched_wakeup"));
}

TEST_F(EventParserTest, ListsAndGroups) {
  const std::vector<EventSpec> events = Parse("faults, pair{cycles,cpu_core/event=1,umask=2/}:Su,cs");
  std::vector<int> groups;
  for (const EventSpec& event : events) groups.push_back(event.group);
  ASSERT_THAT(groups, ElementsAre(-1, 1, 1, -1));
  EXPECT_EQ(events[2].group_name, "pair");
  EXPECT_TRUE(events[2].leader_sampling && events[2].encodings[0].attr.exclude_kernel);
  EXPECT_EQ(Try("faults,cs", true)->back().group, 0);
}

TEST_F(EventParserTest, MistakesAreNamed) {
  const std::pair<std::string, std::string> mistakes[] = {{"cyclez", "unknown event 'cyclez'"},
                                                          {"sched:nothing", "unknown event"},
                                                          {"cycles:x", "no modifiers"},
                                                          {"cycles:pppp", "no modifiers"},
                                                          {"cpu_core/evnt=1/", "its terms are event"},
                                                          {"cpu_core/umask=256/", "does not fit its 8 bits"},
                                                          {"cpu_core/event=x/", "needs a number"},
                                                          {"cpu_core/event=1", "closing slash"},
                                                          {"{cycles,{cs,faults}}", "do not nest"},
                                                          {"{cycles", "in pairs"},
                                                          {"cycles}", "in pairs"},
                                                          {"cycles,,cs", "name is missing"},
                                                          {"", "name is missing"},
                                                          {"nopmu/event=1/", "unknown event"}};
  for (const auto& [text, explanation] : mistakes) {
    const Status status = Try(text).status();
    EXPECT_TRUE(IsUsageError(status)) << text;
    EXPECT_THAT(MessageOf(status), HasSubstr(explanation)) << text;
  }
}

TEST_F(EventParserTest, OtherNamesGoToLibpfm) {
  EXPECT_TRUE(IsSoftwareEvent(Attr("PERF_COUNT_SW_PAGE_FAULTS"), PERF_COUNT_SW_PAGE_FAULTS));
}

TEST(BranchFilterTest, WordsBecomeBits) {
  EXPECT_EQ(*ParseBranchFilter("any_call,u"),
            uint64_t{PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_USER});
  EXPECT_EQ(*ParseBranchFilter("K"), uint64_t{PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL});
  EXPECT_EQ(*ParseBranchFilter("stack,priv"),
            uint64_t{PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_PRIV_SAVE});
  EXPECT_TRUE(IsUsageError(ParseBranchFilter("calls").status()));
}

TEST(CpuListTest, RangesAndMistakes) {
  EXPECT_THAT(*ParseCpuList("5,0-2,1\n"), ElementsAre(0, 1, 2, 5));
  for (const char* text : {"a", "3-1", "-1", "1-", "0-99999999"}) EXPECT_FALSE(ParseCpuList(text)) << text;
}

}  // namespace
}  // namespace ptop
