// Arbitrary registers and stacks: walked through the unwind tables of real binaries, or stepped once by an
// arbitrary rule with DWARF expressions.
#include <dlfcn.h>
#include <gnu/libc-version.h>

#include <map>

#include "arch/code_shapes.h"
#include "arch/unwind_step.h"
#include "base/files.h"
#include "collector/resolve/resolver.h"
#include "symbols/binary.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/fuzz/fuzzed_thread.h"
#include "tests/fuzz/reports.h"
#include "tests/fuzz/seed_binaries.h"
#include "tests/support/paths.h"

namespace ptop {
namespace {

// One process that maps a file in each region.
class FuzzedProcess {
 public:
  FuzzedProcess(const std::string& root, const Architecture& architecture, UnwinderChoice unwinder)
      : architecture_(architecture),
        store_({{.name = "test", .has_stacks = true}}, ReportOptions(Mode::kNormal, "sym")),
        resolver_({.needs = {.stacks = true}, .unwinder = unwinder, .symfs = root, .symfs_only = true},
                  {.arch = architecture.arch}, store_) {
    const std::string go = fmt::format("/go-{}", architecture.name);
    const std::string_view paths[] = {"/libc", "/program", go, "/arm", "//anon"};
    for (uint8_t region = 0; region < kStackRegion; ++region) {
      resolver_.OnMmap({.pid = 1,
                        .tid = 1,
                        .start = {StartOfRegion(region)},
                        .length = kRegionBytes,
                        .path = paths[region]});
    }
    // Part of the generated code gives way to a file that is not there.
    resolver_.OnMmap({.pid = 1,
                      .tid = 1,
                      .start = {StartOfRegion(kJitRegion)},
                      .length = kRegionBytes / 2,
                      .path = "/missing"});
  }

  // Whether it finds a caller.
  bool Walk(const FuzzedThread& thread, std::span<const uint64_t> kernel_chain, bool is_blocked) {
    const Registers registers = Registers::FromPerf(architecture_, architecture_.perf_mask, thread.registers);
    SampleRecord sample{
        .cpu_mode = PERF_RECORD_MISC_USER,
        .ip = {FrameCursor::Of(architecture_, registers).pc},
        .pid = 1,
        .tid = 1,
        .callchain = kernel_chain,
        .user_registers = {PERF_SAMPLE_REGS_ABI_64, architecture_.perf_mask, thread.registers},
        .user_stack = thread.stack};
    sample.blocked_turn = is_blocked;
    resolver_.OnSample(sample);
    resolver_.OnSample(sample);
    resolver_.Flush();
    const Profile::Event event = store_.Drain().events[0];
    Require(event.counts.samples == 2, "every sample is counted");
    Require(event.stacks.size() == 1, "the cache of rules changes no stack");
    return event.stacks[0].depth > (event.counts.truncated != 0 ? 2 : 1);
  }

 private:
  const Architecture& architecture_;
  ProfileStore store_;
  Resolver resolver_;
};

class UnwinderTarget : public FuzzTarget {
 public:
  UnwinderTarget() {
    Dl_info libc{};
    dladdr(gnu_get_libc_version(), &libc);
    folder_.Write("libc", ReadFile(libc.dli_fname).value());
    folder_.Write("program", ReadFile(ProgramPath("small_stripped")).value());
    folder_.Write("arm", ArmBinaryAround(SeedArmTables()));
    for (const Arch arch : kFuzzedArchs)
      folder_.Write(fmt::format("go-{}", ArchitectureOf(arch).name),
                    GoBinaryAround(arch, SeedGoTable(arch, 120)));
  }

  std::vector<std::string> Seeds() override {
    std::string callers;
    for (const std::string& address : AddressesOfEachRule("libc", kLibcRegion)) callers += address;
    for (const std::string& address : AddressesOfEachRule("program", kProgramRegion)) callers += address;
    const std::string in_go = FuzzedWord(kGoRegion, 0x110), in_arm = FuzzedWord(kArmRegion, 0x104);
    std::vector<std::string> seeds;
    for (unsigned number = 0; number < kFuzzedArchs.size(); ++number) {
      const Architecture& architecture = ArchitectureOf(kFuzzedArchs[number]);
      const std::string& own = architecture.arch == Arch::kArm ? in_arm : in_go;
      const std::string simple = SeedThread(architecture, own, own);
      seeds.push_back(WithSwitches(number | kOneRule, SeedRule(architecture) + simple));
      seeds.push_back(WithSwitches(number, simple));
      seeds.push_back(WithSwitches(number | kBlocked, simple));
      // The first frame is Go's, which is sure to lead to a caller.
      for (size_t at = 0; architecture.arch == HostArch() && at < callers.size(); at += 4) {
        const std::string thread = SeedThread(architecture, in_go, callers.substr(at, 4));
        seeds.push_back(WithSwitches(number | (at % 8 == 0 ? kLibunwind : kKernelChain), thread + callers));
      }
    }
    return seeds;
  }

  bool Run(std::string_view input) override {
    const uint8_t switches = TakeSwitches(input);
    const Architecture& architecture = ArchitectureOf(kFuzzedArchs[switches % 4]);
    ByteReader reader(AsBytes(input));
    if (switches & kOneRule) return StepByFuzzedRule(architecture, reader);
    const FuzzedThread thread(architecture, reader);
    std::vector<uint64_t> chain;
    if (switches & kKernelChain) {
      chain.push_back(PERF_CONTEXT_USER);
      for (ByteReader words(AsBytes(input.substr(input.size() / 8 * 4))); !words.rest().empty();)
        chain.push_back(ReadFuzzedWord(words));
    }
    // Reading the C library again for each input would leave no time for anything else.
    if (++runs_ % 20'000 == 0) processes_.clear();
    const UnwinderChoice unwinder =
        switches & kLibunwind ? UnwinderChoice::kLibunwind : UnwinderChoice::kRuleCache;
    return processes_.try_emplace(switches % 8, folder_.path(), architecture, unwinder)
        .first->second.Walk(thread, chain, (switches & kBlocked) != 0);
  }

 private:
  enum Switch { kLibunwind = 4, kOneRule = 8, kKernelChain = 16, kBlocked = 32 };

  // One return address for each kind of rule that the file has.
  std::vector<std::string> AddressesOfEachRule(const std::string& name, uint8_t region) const {
    const std::string image = ReadFile(folder_ / name).value();
    const std::shared_ptr<Binary> binary = Binary::Open(TargetFile::InMemory(image), {}).value();
    std::map<int, std::string> by_kind;
    for (uint32_t offset = kCallBytes - 1; offset < std::min<size_t>(image.size(), 300'000); offset += 4) {
      const std::optional<FrameRule> rule =
          binary->RuleAt(binary->AddressOf({offset}).value_or(ElfAddress()));
      if (!rule) continue;
      const CompactRule compact = CompactRule::Of(ArchitectureOf(binary->arch()), *rule);
      // A walk takes no caller that a call cannot have left.
      const std::string_view before = std::string_view(image).substr(offset + 1 - kCallBytes, kCallBytes);
      if (!CallEnding(binary->arch(), before).is_call && !rule->signal_frame && binary->arch() != Arch::kArm)
        continue;
      by_kind.try_emplace(static_cast<int>(compact.kind) * 2 + rule->signal_frame,
                          FuzzedWord(region, offset + 1));
    }
    std::vector<std::string> addresses;
    for (const auto& [kind, address] : by_kind) addresses.push_back(address);
    return addresses;
  }

  TempDir folder_;
  std::map<int, FuzzedProcess> processes_;
  uint64_t runs_ = 0;
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeUnwinderTarget() { return std::make_unique<UnwinderTarget>(); }

}  // namespace ptop
