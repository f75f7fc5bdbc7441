// Plans against models of the machines that users have.
#include <gmock/gmock.h>

#include "collector/plan/event_listing.h"
#include "collector/plan/planner.h"
#include "tests/collector/plan/machine_model.h"

namespace ptop {
namespace {

using testing::HasSubstr;

const Needs kMemoryNeeds{.mode = Mode::kMemory};

Machine Unprivileged(Machine machine) {
  machine.paranoid = 2;
  return machine;
}

StatusOr<SamplingPlan> TryPlanOn(const Machine& machine, const SamplingOptions& options,
                                 const Needs& needs = {}, bool guests = false) {
  MachineModel model(machine);
  const EventOpener open_event = model.opener();
  ASSIGN_OR_RETURN(const KernelAccess access,
                   ProbeKernelAccess(open_event, 0, PerfPolicy::OfThisProcess(model.directories().sysctls)));
  EventCatalog catalog(model.directories());
  return PlanSampling(
      options, needs,
      {.access = access, .open_event = open_event, .catalog = catalog, .cpus = {0, 1}, .guests = guests});
}

SamplingPlan PlanOn(const Machine& machine, const SamplingOptions& options, const Needs& needs = {},
                    bool guests = false) {
  const StatusOr<SamplingPlan> plan = TryPlanOn(machine, options, needs, guests);
  EXPECT_TRUE(plan.ok()) << MessageOf(plan.status());
  return plan.value_or(SamplingPlan{.events = {{.encodings = {{}}}, {.encodings = {{}}}}});
}

std::string RefusalOn(const Machine& machine, const SamplingOptions& options, const Needs& needs = {}) {
  return MessageOf(TryPlanOn(machine, options, needs).status());
}

TEST(Machines, EveryOneSamplesCyclesOnAllItsCores) {
  for (const Machine& machine :
       {Machine::Intel(), Machine::IntelHybrid(), Machine::Amd(6, 1), Machine::Amd(6, 14),
        Machine::ArmBigLittle(6, 1), Machine::ArmBigLittle(6, 6), Machine::Virtual()}) {
    for (const Machine& as_user : {machine, Unprivileged(machine)}) {
      const SamplingPlan plan = PlanOn(as_user, {.stacks = StackCollection::kUnwind});
      EXPECT_EQ(plan.events[0].name, "cycles") << machine.cores[0].pmu;
      EXPECT_TRUE(plan.events[0].On(0) != nullptr && plan.events[0].On(1) != nullptr);
      EXPECT_FALSE(plan.IsPerCpuOnly());
    }
  }
}

TEST(Machines, BranchRecordsOfOnesOwnCodeNeedNoPrivilege) {
  const Machine machine = Unprivileged(Machine::Intel());
  EXPECT_TRUE(PlanOn(machine, {.branch_filter = "any"}).attr(0).exclude_hv);
  EXPECT_THAT(RefusalOn(machine, {.branch_filter = "any,k"}), HasSubstr("perf_event_paranoid=1"));
  EXPECT_THAT(RefusalOn(Unprivileged(Machine::Virtual()), {.branch_filter = "any"}),
              HasSubstr("no such branch records"));
}

TEST(Machines, ArmNamesItsPmusOnlyWhereTheKernelTakesThat) {
  EXPECT_EQ(PlanOn(Machine::ArmBigLittle(6, 6), {.events = {"instructions"}}).attr(0).config, 0x8'0000'0001U);
  const Machine old = Machine::ArmBigLittle(6, 1);
  EXPECT_EQ(PlanOn(old, {.events = {"instructions"}}).attr(0).config, 1U);
  EXPECT_EQ(PlanOn(old, {.events = {"armv8_cortex_a76/cycles/"}}).events[0].On(1), nullptr);
  EXPECT_THAT(RefusalOn(old, {.branch_filter = "any"}), HasSubstr("no such branch records"));
  MachineModel model(old);
  const EventListing listing = ListEvents("cycles", model.opener(), model.directories());
  EXPECT_THAT(listing.events, testing::Contains(testing::Field(&ListedEvent::kind, "hardware")));
  EXPECT_THAT(listing.notes, testing::Each(testing::Not(HasSubstr("no hardware counters"))));
}

TEST(Machines, IbsFollowsTasksOnlyFromLinux62) {
  const SamplingOptions precise{.events = {"cycles:P"}};
  EXPECT_EQ(PlanOn(Machine::Amd(6, 1), precise).attr(0).precise_ip, 2U);
  EXPECT_TRUE(PlanOn(Machine::Amd(6, 1), precise).IsPerCpuOnly());
  EXPECT_TRUE(PlanOn(Machine::Amd(6, 1), {}, kMemoryNeeds).IsPerCpuOnly());
  EXPECT_FALSE(PlanOn(Machine::Amd(6, 2), precise).IsPerCpuOnly());
  EXPECT_EQ(PlanOn(Unprivileged(Machine::Amd(6, 1)), precise).attr(0).precise_ip, 0U);
}

TEST(Machines, UnprivilegedIbsTakesTheKernelsFilterOrAsksForPrivilege) {
  const perf_event_attr attr = PlanOn(Unprivileged(Machine::Amd(6, 14)), {}, kMemoryNeeds).attr(0);
  EXPECT_TRUE(attr.type == kIbsOpType && attr.config2 == 1 && attr.exclude_kernel);
  EXPECT_THAT(RefusalOn(Unprivileged(Machine::Amd(6, 12)), {}, kMemoryNeeds), HasSubstr("needs privilege"));
}

TEST(Machines, GuestsAreLeftOutUnlessAskedFor) {
  EXPECT_TRUE(PlanOn(Machine::Intel(), {}).attr(0).exclude_guest);
  EXPECT_FALSE(PlanOn(Machine::Intel(), {}, {}, /*guests=*/true).attr(0).exclude_guest);
  for (const char* event : {"cycles:G", "cycles:GH", "cpu-clock"})
    EXPECT_FALSE(PlanOn(Machine::Intel(), {.events = {event}}).attr(0).exclude_guest) << event;
  EXPECT_FALSE(PlanOn(Machine::Amd(6, 12), {.events = {"cycles:pp"}}).attr(0).exclude_guest);
  Machine host = Machine::Intel();
  host.runs_mediated_guest = true;
  EXPECT_EQ(PlanOn(host, {.events = {"cycles:P"}}, {}, /*guests=*/true).attr(0).precise_ip, 3U);
}

TEST(Machines, LoadLatencyGetsItsCompanionUnseenAndOnlyWhereNeeded) {
  for (const SamplingOptions& options : {SamplingOptions{}, SamplingOptions{.events = {"mem-loads:P"}}}) {
    const SamplingPlan plan = PlanOn(Machine::IntelHybrid(), options, kMemoryNeeds);
    ASSERT_EQ(plan.events.size(), 1U);
    EXPECT_EQ(plan.events[0].On(0)->companion, kMemLoadsAux);
    EXPECT_EQ(plan.events[0].On(1)->companion, std::nullopt);
  }
  EXPECT_THAT(RefusalOn(Machine::Intel(), {.events = {"{cycles,mem-loads:P}"}}, kMemoryNeeds),
              HasSubstr("needs mem-loads-aux"));
  EXPECT_EQ(PlanOn(Machine::Intel(), {.events = {"{cycles,mem-loads-aux,mem-loads:P}"}}, kMemoryNeeds)
                .attr(2)
                .precise_ip,
            3U);
}

TEST(Machines, WithoutPebsMemoryModeIsRefused) {
  EXPECT_THAT(RefusalOn(Machine::Virtual(), {}, kMemoryNeeds), HasSubstr("cannot sample memory accesses"));
}

TEST(Machines, MembersOfAGroupAreTriedToo) {
  EXPECT_EQ(PlanOn(Machine::Virtual(), {.events = {"{cycles,instructions}:P"}}).attr(1).precise_ip, 0U);
  EXPECT_EQ(PlanOn(Machine::Intel(), {.events = {"{cycles,instructions}:P"}}).attr(1).precise_ip, 3U);
  EXPECT_EQ(PlanOn(Machine::Intel(), {.events = {"{cycles,instructions}:SP"}}).attr(1).precise_ip, 0U);
  EXPECT_EQ(PlanOn(Machine::ArmBigLittle(6, 1), {.events = {"{cycles,instructions}"}}).attr(1).config, 1U);
  EXPECT_THAT(RefusalOn(Machine::Virtual(), {.events = {"{cycles,instructions:pp}"}}),
              HasSubstr("that precisely"));
  EXPECT_THAT(RefusalOn(Machine::Intel(), {.events = {"{r1,r2,r3,r4,r5}"}}), HasSubstr("r5 does not fit"));
}

}  // namespace
}  // namespace ptop
