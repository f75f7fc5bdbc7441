#include "collector/plan/planner.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include <cerrno>

#include "arch/architecture.h"
#include "base/clock.h"
#include "collector/live/coverage_check.h"
#include "collector/rings/buffer_sizes.h"

namespace ptop {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// Against a made-up kernel, which answers each request with an errno, or zero.
class SamplingPlanTest : public testing::Test {
 protected:
  StatusOr<SamplingPlan> Plan(const SamplingOptions& options, const Needs& needs = {}) {
    const EventOpener open_event = [&](const OpenRequest& request) {
      const int error = kernel_(request);
      return error != 0 ? -error : open("/dev/null", O_RDONLY | O_CLOEXEC);
    };
    ASSIGN_OR_RETURN(access_, ProbeKernelAccess(open_event, 0, policy_));
    EventCatalog catalog({"/nonexistent", {}});
    return PlanSampling(options, needs, {access_, open_event, catalog, {0}});
  }
  std::string Refusal(const SamplingOptions& options, const Needs& needs = {}) {
    return MessageOf(Plan(options, needs).status());
  }
  void RefuseWith(int error, bool (*when)(const perf_event_attr&)) {
    kernel_ = [=](const OpenRequest& request) { return when(request.attr) ? error : 0; };
  }

  std::function<int(const OpenRequest&)> kernel_ = [](const OpenRequest&) { return 0; };
  PerfPolicy policy_;
  KernelAccess access_;
};

TEST_F(SamplingPlanTest, OnlyTheDefaultEventFallsBack) {
  EXPECT_EQ(Plan({})->events[0].name, "cycles");
  RefuseWith(ENOENT, [](const perf_event_attr& attr) { return attr.type != PERF_TYPE_SOFTWARE; });
  EXPECT_EQ(Plan({})->events[0].name, "cpu-clock");
  EXPECT_THAT(Refusal({.events = {"cycles"}}),
              AllOf(HasSubstr("no hardware counters"), HasSubstr("-e cpu-clock")));
  EXPECT_THAT(Refusal({.branch_filter = "any"}), HasSubstr("branch records"));
  EXPECT_THAT(Refusal({}, {.mode = Mode::kMemory}), HasSubstr("cannot sample memory accesses"));
}

TEST_F(SamplingPlanTest, ATotalRefusalNamesItsCause) {
  RefuseWith(EACCES, [](const perf_event_attr&) { return true; });
  for (const int level : {3, 4}) {
    policy_.paranoid = level;
    EXPECT_THAT(Refusal({}),
                AllOf(HasSubstr(fmt::format("is {}", level)), HasSubstr("perf_event_paranoid=2")));
  }
  policy_.root = true;
  EXPECT_THAT(Refusal({}), HasSubstr("--cap-add SYS_ADMIN"));
  policy_.paranoid = 2;
  EXPECT_THAT(Refusal({}), HasSubstr("security module"));
  policy_.seccomp = true;
  RefuseWith(EPERM, [](const perf_event_attr&) { return true; });
  EXPECT_THAT(Refusal({}), HasSubstr("seccomp"));
}

TEST_F(SamplingPlanTest, WithoutPrivilegeTheKernelIsLeftOutAndThatIsSaid) {
  kernel_ = [](const OpenRequest& request) {
    return request.tid < 0 || !request.attr.exclude_kernel ? EACCES : 0;
  };
  const SamplingPlan plan = *Plan({.stacks = StackCollection::kUnwind});
  EXPECT_TRUE(plan.attr(0).exclude_kernel && plan.attr(0).exclude_callchain_kernel);
  EXPECT_THAT(plan.notes, testing::Contains(HasSubstr("kernel time is hidden")));
  for (const char* event : {"cycles:k", "context-switches"}) {
    EXPECT_THAT(Refusal({.events = {event}}), HasSubstr("perf_event_paranoid=1"));
  }
}

TEST_F(SamplingPlanTest, AnOlderKernelGetsOnlyWhatItKnows) {
  RefuseWith(EINVAL, [](const perf_event_attr& attr) {
    return attr.ksymbol || (attr.read_format & PERF_FORMAT_LOST);
  });
  EXPECT_TRUE(Plan({})->attr(0).sample_type & PERF_SAMPLE_CGROUP);
  EXPECT_TRUE(access_.tracking.mmap2 && access_.tracking.cgroup && !access_.tracking.ksymbol);
  EXPECT_FALSE(access_.tracking.build_id) << "it corrupts the mappings that other profilers get";
  RefuseWith(EINVAL, [](const perf_event_attr& attr) {
    return attr.inherit && (attr.sample_type & PERF_SAMPLE_READ);
  });
  EXPECT_FALSE(Plan({.events = {"{cycles,faults}:S"}})->inheritable);
}

TEST_F(SamplingPlanTest, ThePartThatTheKernelRefusesIsBlamed) {
  RefuseWith(EOPNOTSUPP, [](const perf_event_attr& attr) { return attr.precise_ip > 1; });
  EXPECT_EQ(Plan({.events = {"cycles:P"}})->attr(0).precise_ip, 1U);
  EXPECT_THAT(Refusal({.events = {"cycles:pp"}}), HasSubstr("that precisely"));
  RefuseWith(EPERM,
             [](const perf_event_attr& attr) { return (attr.sample_type & PERF_SAMPLE_REGS_INTR) != 0; });
  EXPECT_THAT(Refusal({.interrupt_registers = std::vector<std::string>()}), HasSubstr("lockdown"));
  RefuseWith(EINVAL, [](const perf_event_attr& attr) { return attr.sample_period != 0; });
  EXPECT_THAT(Refusal({.events = {"cycles"}}), HasSubstr("counted here but not sampled"));
}

TEST_F(SamplingPlanTest, Rates) {
  EXPECT_EQ(Plan({})->attr(0).sample_freq, 997U);
  EXPECT_FALSE(Plan({.frequency = 997})->default_rate);
  EXPECT_FALSE(Plan({.events = {"faults"}, .period = 10})->attr(0).sample_type & PERF_SAMPLE_PERIOD);
  EXPECT_THAT(Refusal({.events = {"cpu-clock"}, .period = 100}), HasSubstr("nanoseconds"));
  policy_.max_sample_rate = 1'000'000;
  EXPECT_EQ(Plan({.events = {"cpu-clock"}, .max_frequency = true})->attr(0).sample_freq, 100'000U);
  EXPECT_EQ(Plan({.max_frequency = true})->attr(0).sample_freq, 1'000'000U);
  policy_.max_sample_rate = 500;
  EXPECT_EQ(Plan({})->attr(0).sample_freq, 500U);
  EXPECT_EQ(Plan({.max_frequency = true})->attr(0).sample_freq, 500U);
  EXPECT_EQ(Plan({.frequency = 501})->attr(0).sample_freq, 500U);
  EXPECT_THAT(Plan({.frequency = 501})->notes,
              testing::Contains(HasSubstr("perf_event_max_sample_rate=501")));
}

TEST_F(SamplingPlanTest, ModesAskForTheirFields) {
  const SamplingPlan group = *Plan({.events = {"{cycles,instructions}:S"}});
  EXPECT_TRUE((group.attr(0).sample_type & PERF_SAMPLE_READ) &&
              (group.attr(0).read_format & PERF_FORMAT_GROUP));
  EXPECT_EQ(group.attr(1).sample_period, 0U);
  EXPECT_EQ(Plan({.branch_filter = "any"})->attr(0).branch_sample_type, uint64_t{PERF_SAMPLE_BRANCH_ANY});
  EXPECT_TRUE(Plan({.events = {"faults"}}, {.mode = Mode::kMemory})->attr(0).sample_type &
              PERF_SAMPLE_DATA_SRC);
  EXPECT_EQ(Plan({}, {.registers = {"sp"}})->attr(0).sample_regs_intr,
            uint64_t{1} << *ArchitectureOf(HostArch()).PerfRegisterNamed("sp"));
  EXPECT_THAT(Refusal({}, {.registers = {"zz"}}), HasSubstr("no register 'zz'"));
}

TEST(BufferSizerTest, RingsFollowTheRateAndStayInBudget) {
  const SamplingOptions unwinding{.stacks = StackCollection::kUnwind};
  constexpr size_t kBudget = 40 << 20;
  const BufferSizer busy(unwinding, 4000, 2, kBudget);
  EXPECT_LE(2 * busy.Preferred().samples, kBudget);
  EXPECT_EQ(busy.StackDump(busy.Preferred().samples), kLargestStackDump);
  const BufferSizer fast(unwinding, 20'000, 2, kBudget);
  EXPECT_LT(fast.StackDump(fast.Preferred().samples), kLargestStackDump / 2);
  const BufferSizer large(unwinding, 997, 256, kBudget);
  EXPECT_GE(large.StackDump(large.Preferred().samples), 32U << 10);
  EXPECT_LE(BufferSizer(unwinding, 49, 2, kBudget).Preferred().samples, 4U << 20);
  EXPECT_LE(BufferSizer({}, 4000, 2, kBudget).Preferred().samples, 256U << 10);

  RingSizes sizes = busy.Preferred();
  while (busy.Shrink(sizes)) ASSERT_GE(sizes.samples, 4 * busy.StackDump(sizes.samples));
  EXPECT_LE(sizes.samples + sizes.tasks, 128U << 10);
}

TEST(CoverageCheckTest, ShortThreadsAreNoticedEvenAfterALongCalm) {
  CoverageCheck check(kNanosPerMilli);
  EXPECT_FALSE(check.WorthMeasuring(4));
  check.Add({100 * kNanosPerSecond, 100'000, 40});
  EXPECT_FALSE(check.undercounts());
  ASSERT_TRUE(check.WorthMeasuring(200));
  check.Add({100 * kNanosPerSecond + 40 * kNanosPerMilli, 100'002, 200});
  EXPECT_TRUE(check.undercounts());
}

TEST(CoverageCheckTest, GivesTheShareThatWentUnsampled) {
  CoverageCheck check(kNanosPerMilli);
  for (uint64_t second = 1; second <= 3; ++second)
    check.Add({second * kNanosPerSecond, second * 250, second * 4000});
  EXPECT_EQ(check.UnsampledNanos() * 100 / check.running_nanos(), 75U);
}

TEST(CoverageCheckTest, StealTimeAloneIsNoUndercount) {
  CoverageCheck check(kNanosPerMilli);
  for (uint64_t second = 1; second <= 60; ++second)
    check.Add({second * kNanosPerSecond, second * 500, second * 8});
  EXPECT_FALSE(check.undercounts());
}

}  // namespace
}  // namespace ptop
