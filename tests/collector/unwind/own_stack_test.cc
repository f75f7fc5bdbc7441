// Unwinds this thread's own stack, so that it tests whichever architecture it runs on without perf events.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <pthread.h>

#include <bit>
#include <random>
#include <thread>

#include "arch/registers.h"
#include "tests/collector/resolve/resolver_rig.h"
#include "tests/support/paths.h"

namespace ptop {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::Key;

struct OwnStack {
  uint64_t mask = 0;
  std::vector<uint64_t> registers;
  std::vector<std::byte> bytes;

  uint64_t Register(uint8_t number) const {
    return Registers::FromPerf(ArchitectureOf(HostArch()), mask, registers).Get(number).value();
  }
  SampleRecord AsSample() const {
    return {.cpu_mode = PERF_RECORD_MISC_USER,
            .ip = {Register(ArchitectureOf(HostArch()).program_counter)},
            .pid = getpid(),
            .tid = getpid(),
            .user_registers = {.abi = sizeof(void*) == 8 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32,
                               .mask = mask,
                               .values = registers},
            .user_stack = bytes};
  }
};

__attribute__((no_sanitize("address", "thread"))) void CopyOwnStack(uint64_t mask, const uintptr_t* values,
                                                                    void* result) {
  OwnStack& stack = *static_cast<OwnStack*>(result);
  stack.mask = mask;
  stack.registers.assign(values, values + std::popcount(mask));
  pthread_attr_t attributes;
  pthread_getattr_np(pthread_self(), &attributes);
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  const uintptr_t sp = stack.Register(ArchitectureOf(HostArch()).stack_pointer);
  for (uintptr_t at = sp; at < reinterpret_cast<uintptr_t>(lowest) + size; ++at) {
    stack.bytes.push_back(std::byte{*reinterpret_cast<const volatile uint8_t*>(at)});
  }
}

OwnStack CaptureOwnStack() {
  void* const library = dlopen(ProgramPath("own_stack.so").c_str(), RTLD_NOW);
  const auto chain_top =
      reinterpret_cast<void (*)(decltype(CopyOwnStack)*, void*)>(dlsym(library, "chain_top"));
  OwnStack stack;
  std::thread([&] { chain_top(CopyOwnStack, &stack); }).join();
  return stack;
}

std::map<std::string, uint64_t> UnwindOwnStack(const OwnStack& stack, UnwinderChoice unwinder) {
  ResolverRig rig({.unwinder = unwinder}, {.live = true, .arch = HostArch()});
  rig->OnSample(stack.AsSample());
  auto stacks = rig.Stacks();
  if (unwinder == UnwinderChoice::kLibunwind) {
    EXPECT_THAT(rig->remarks().notes,
                testing::Contains(testing::Field(
                    &Note::text, testing::ContainsRegex("libunwind took ([3-9]|[0-9]{2,}) steps"))));
  }
  return stacks;
}

TEST(OwnStack, TheRuleCacheAndLibunwindFindTheSameChain) {
  const OwnStack stack = CaptureOwnStack();
  const auto by_cache = UnwindOwnStack(stack, UnwinderChoice::kRuleCache);
  ASSERT_THAT(by_cache, ElementsAre(Key(EndsWith(";chain_top;chain_middle;chain_bottom;load_registers"))));
  EXPECT_EQ(UnwindOwnStack(stack, UnwinderChoice::kLibunwind), by_cache);
  // Debian's C library for 32-bit ARM has no unwind data where threads start.
  EXPECT_TRUE(HostArch() == Arch::kArm || by_cache.begin()->first.find("[truncated]") == std::string::npos);
}

TEST(OwnStack, AShortDumpGivesTheLeafEndAndSaysSo) {
  OwnStack stack = CaptureOwnStack();
  const std::string whole = UnwindOwnStack(stack, UnwinderChoice::kRuleCache).begin()->first;
  ResolverRig rig({}, {.live = true, .arch = HostArch()});
  for (size_t size = 400; size > 0; size -= 4) {
    stack.bytes.resize(size);
    rig->OnSample(stack.AsSample());
  }
  const auto cut_stacks = rig.Stacks();
  EXPECT_GE(cut_stacks.size(), 3U);
  EXPECT_GT(rig.Counts().cuts[IndexOf(CutReason::kDumpEnded)], 0U);
  for (const auto& [cut, samples] : cut_stacks) {
    const size_t mark = cut.find(";[truncated]");
    ASSERT_NE(mark, std::string::npos) << cut;
    EXPECT_THAT(whole, EndsWith(cut.substr(mark + 12)));
  }
}

TEST(OwnStack, AScrambledStackIsStillCounted) {
  OwnStack stack = CaptureOwnStack();
  stack.bytes.resize(1024);
  std::mt19937 random(5);
  for (const UnwinderChoice unwinder : {UnwinderChoice::kRuleCache, UnwinderChoice::kLibunwind}) {
    ResolverRig rig({.unwinder = unwinder}, {.live = true, .arch = HostArch()});
    for (int round = 0; round < 500; ++round) {
      OwnStack scrambled = stack;
      const auto word = [&] { return scrambled.bytes.begin() + random() % 128 * 8; };
      for (int copies = 0; copies < 30; ++copies) std::copy_n(word(), 8, word());
      rig->OnSample(scrambled.AsSample());
    }
    for (const auto& [frames, samples] : rig.Stacks()) {
      EXPECT_THAT(frames, EndsWith(";load_registers"));
      const auto depth = static_cast<size_t>(std::count(frames.begin(), frames.end(), ';'));
      EXPECT_LE(depth, stack.bytes.size() / sizeof(void*)) << "the walk went in a circle";
    }
    EXPECT_EQ(rig.Counts().samples, 500U);
  }
}

// As PEBS and IBS report it: `precise` is the sample's address and stands among the registers, and the chain
// starts where the interrupt arrived.
void SampleWithSkid(ResolverRig& rig, OwnStack stack, uint64_t precise, uint64_t interrupted) {
  stack.registers.back() = precise;
  const uint64_t chain[] = {PERF_CONTEXT_USER, interrupted};
  SampleRecord sample = stack.AsSample();
  sample.callchain = chain;
  sample.precise = true;
  rig->OnSample(sample);
}

uint64_t OwnStackFunction(const char* name) {
  return reinterpret_cast<uintptr_t>(dlsym(dlopen(ProgramPath("own_stack.so").c_str(), RTLD_NOW), name));
}

class PreciseOwnStack : public testing::Test {
 protected:
  void SetUp() override {
    if (HostArch() == Arch::kArm) GTEST_SKIP() << "no stack is whole here, and no event precise";
  }

  const OwnStack stack_ = CaptureOwnStack();
  const uint64_t pc_ = stack_.Register(ArchitectureOf(HostArch()).program_counter);
  const std::string whole_ = UnwindOwnStack(stack_, UnwinderChoice::kRuleCache).begin()->first;
  ResolverRig rig_{{}, {.live = true, .arch = HostArch()}};
};

TEST_F(PreciseOwnStack, CallsMadeBeforeTheInterruptAreLeftOut) {
  SampleWithSkid(rig_, stack_, OwnStackFunction("chain_middle"), pc_);
  EXPECT_THAT(rig_.Stacks(), ElementsAre(Key(whole_.substr(0, whole_.find(";chain_bottom")))));
}

TEST_F(PreciseOwnStack, RegistersFromThePreciseMomentKeepTheirAddress) {
  for (int sample = 0; sample < 40; ++sample)
    SampleWithSkid(rig_, stack_, pc_, OwnStackFunction("chain_top"));
  EXPECT_THAT(rig_.Stacks(), ElementsAre(Key(whole_)));
}

TEST_F(PreciseOwnStack, AFunctionThatHasReturnedGetsNoCallerByGuess) {
  SampleWithSkid(rig_, stack_, reinterpret_cast<uintptr_t>(&getpid), pc_);
  EXPECT_THAT(rig_.Stacks(), ElementsAre(Key(testing::MatchesRegex("[^;]*;\\[truncated\\];[^;]*"))));
  EXPECT_EQ(rig_.Counts().cuts[IndexOf(CutReason::kSkid)], 1U);
}

}  // namespace
}  // namespace ptop
