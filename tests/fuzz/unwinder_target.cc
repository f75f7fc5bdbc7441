// Arbitrary registers and stacks: walked through the unwind tables of real binaries, or stepped once by an
// arbitrary rule with DWARF expressions.
#include <dlfcn.h>
#include <dwarf.h>
#include <gnu/libc-version.h>

#include <bit>
#include <map>

#include "arch/code_shapes.h"
#include "arch/unwind_step.h"
#include "base/files.h"
#include "collector/resolve/resolver.h"
#include "symbols/binary.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/fuzz/reports.h"
#include "tests/fuzz/seed_binaries.h"
#include "tests/support/paths.h"
#include "tests/support/record_builder.h"

namespace ptop {
namespace {

// Random bytes would seldom point anywhere. So a word of the input is a byte that chooses a region, and three
// for the place in it.
enum FuzzedRegion : uint8_t { kLibcRegion, kProgramRegion, kGoRegion, kArmRegion, kJitRegion, kStackRegion };
constexpr uint8_t kNumberRegion = 6;
constexpr uint8_t kWideRegion = 7;  // Eight more bytes follow.
constexpr uint64_t kRegionBytes = 1 << 24;

uint64_t StartOfRegion(uint8_t region) { return (region + 1) * 4 * kRegionBytes; }

std::string FuzzedWord(uint8_t region, uint32_t place) {
  return ByteWriter(false).U32(place << 8 | region).bytes();
}

uint64_t ReadFuzzedWord(ByteReader& reader) {
  const uint32_t word = reader.U32();
  const uint8_t region = word % 8;
  if (region == kWideRegion) return reader.U64();
  return region == kNumberRegion ? static_cast<int32_t>(word) >> 8 : StartOfRegion(region) + (word >> 8);
}

struct FuzzedThread {
  // Its registers, and then its stack to the end of the input.
  FuzzedThread(const Architecture& architecture, ByteReader& reader) {
    registers.resize(std::popcount(architecture.perf_mask));
    for (uint64_t& value : registers) value = architecture.Wrap(ReadFuzzedWord(reader));
    ByteWriter words(false);
    while (!reader.rest().empty()) words.Number(ReadFuzzedWord(reader), architecture.word_size);
    const Bytes bytes = AsBytes(words.bytes());
    stack.assign(bytes.begin(), bytes.end());
  }

  std::vector<uint64_t> registers;
  std::vector<std::byte> stack;
};

// One process that maps a file in each region.
class FuzzedProcess {
 public:
  FuzzedProcess(const std::string& root, const Architecture& architecture, UnwinderChoice unwinder)
      : architecture_(architecture),
        histograms_({{.name = "test", .has_stacks = true}}, ReportOptions(Mode::kNormal, "sym")),
        resolver_({.needs = {.stacks = true}, .unwinder = unwinder, .symfs = root, .symfs_only = true},
                  {.arch = architecture.arch}, histograms_) {
    const std::string go = fmt::format("/go-{}", architecture.name);
    const std::string_view paths[] = {"/libc", "/program", go, "/arm", "//anon"};
    for (uint8_t region = 0; region < kStackRegion; ++region) {
      resolver_.OnMmap({.pid = 1,
                        .tid = 1,
                        .start = {StartOfRegion(region)},
                        .length = kRegionBytes,
                        .path = paths[region]});
    }
  }

  // Whether it finds a caller.
  bool Walk(const FuzzedThread& thread, std::span<const uint64_t> kernel_chain) {
    const Registers registers = Registers::FromPerf(architecture_, architecture_.perf_mask, thread.registers);
    const SampleRecord sample{
        .cpu_mode = PERF_RECORD_MISC_USER,
        .ip = {FrameCursor::Of(architecture_, registers).pc},
        .pid = 1,
        .tid = 1,
        .callchain = kernel_chain,
        .user_registers = {PERF_SAMPLE_REGS_ABI_64, architecture_.perf_mask, thread.registers},
        .user_stack = thread.stack};
    resolver_.OnSample(sample);
    resolver_.OnSample(sample);
    resolver_.Flush();
    const Profile::Event event = histograms_.Drain().events[0];
    Require(event.counts.samples == 2, "every sample is counted");
    Require(event.stacks.size() == 1, "the cache of rules changes no stack");
    return event.stacks[0].depth > (event.counts.truncated != 0 ? 2 : 1);
  }

 private:
  const Architecture& architecture_;
  Histograms histograms_;
  Resolver resolver_;
};

std::vector<DwarfOperation> ReadFuzzedExpression(ByteReader& reader) {
  std::vector<DwarfOperation> operations(reader.U8() % 16);
  for (size_t index = 0; index < operations.size(); ++index)
    operations[index] = {reader.U8(), ReadFuzzedWord(reader), reader.U8(), 3 * index};
  return operations;
}

FrameRule ReadFuzzedRule(ByteReader& reader) {
  const auto offset = [&] { return static_cast<int64_t>(ReadFuzzedWord(reader)); };
  FrameRule rule{reader.U8(), offset(), ReadFuzzedExpression(reader), reader.U8(), reader.U8() % 2 != 0};
  rule.registers.resize(reader.U8() % 8);
  for (RegisterRule& saved : rule.registers)
    saved = {reader.U8(), static_cast<RegisterRule::Kind>(reader.U8() % 6), offset(),
             ReadFuzzedExpression(reader)};
  return rule;
}

bool StepByFuzzedRule(const Architecture& architecture, ByteReader reader) {
  const std::string_view code = AsText(reader.rest()).substr(0, 16);
  CallEnding(architecture.arch, code);
  LeafShapeOf(architecture.arch, code.substr(0, code.size() / 2), code.substr(code.size() / 2));
  SignalReturnRule(architecture.arch, code);

  const FrameRule rule = ReadFuzzedRule(reader);
  const FuzzedThread thread(architecture, reader);
  Registers registers = Registers::FromPerf(architecture, architecture.perf_mask, thread.registers);
  FrameCursor cursor = FrameCursor::Of(architecture, registers);
  const StackDump dump{cursor.sp, thread.stack, architecture.word_size};
  const CompactRule compact = CompactRule::Of(architecture, rule);
  if (compact.takes_compact_step() && CompactStep(compact, dump, cursor))
    Require(cursor.sp > dump.start, "a compact step moves up the stack");
  return GeneralStep(architecture, rule, dump, registers);
}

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
      seeds.push_back(
          WithSwitches(number | kOneRule, SeedRule(architecture) + SeedThread(architecture, in_go)));
      seeds.push_back(
          WithSwitches(number, SeedThread(architecture, architecture.arch == Arch::kArm ? in_arm : in_go)));
      // The first frame is Go's, which is sure to lead to a caller.
      for (size_t at = 0; architecture.arch == HostArch() && at < callers.size(); at += 4) {
        const std::string thread = SeedThread(architecture, callers.substr(at, 4), in_go);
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
        .first->second.Walk(thread, chain);
  }

 private:
  enum Switch { kLibunwind = 4, kOneRule = 8, kKernelChain = 16 };

  // One return address for each kind of rule that the file has.
  std::vector<std::string> AddressesOfEachRule(const std::string& name, uint8_t region) const {
    const std::string image = ReadFile(folder_ / name).value();
    const std::shared_ptr<Binary> binary = Binary::Open(TargetFile::InMemory(image), {}).value();
    std::map<int, std::string> by_kind;
    for (uint32_t offset = 0; offset < std::min<size_t>(image.size(), 300'000); offset += 8) {
      const std::optional<FrameRule> rule =
          binary->RuleAt(binary->AddressOf({offset}).value_or(ElfAddress()));
      if (!rule) continue;
      const CompactRule compact = CompactRule::Of(ArchitectureOf(binary->arch()), *rule);
      by_kind.try_emplace(static_cast<int>(compact.kind) * 2 + rule->signal_frame,
                          FuzzedWord(region, offset + 1));
    }
    std::vector<std::string> addresses;
    for (const auto& [kind, address] : by_kind) addresses.push_back(address);
    return addresses;
  }

  // Every register but the program counter points into a stack that is full of one return address.
  static std::string SeedThread(const Architecture& architecture, const std::string& caller,
                                std::string pc = "") {
    std::string thread;
    if (pc.empty()) pc = caller;
    for (size_t number = 0; number < architecture.perf_to_dwarf.size(); ++number) {
      if (!(architecture.perf_mask >> number & 1)) continue;
      const uint8_t dwarf = architecture.perf_to_dwarf[number];
      thread += dwarf == architecture.program_counter
                    ? pc
                    : FuzzedWord(kStackRegion, dwarf == architecture.stack_pointer ? 0 : 64);
    }
    for (int word = 0; word < 32; ++word) thread += caller;
    return thread;
  }

  // The CFA is the stack pointer plus 16, and the return address is 8 below it.
  static std::string SeedRule(const Architecture& architecture) {
    const auto byte = [](int value) { return std::string(1, static_cast<char>(value)); };
    const auto operation = [&](int atom, uint32_t number) {
      return byte(atom) + FuzzedWord(kNumberRegion, number) + byte(0);
    };
    const std::string column = byte(architecture.program_counter);
    const std::string zero = FuzzedWord(kNumberRegion, 0);
    return byte(0) + zero + byte(1) + operation(DW_OP_breg0 + architecture.stack_pointer, 16) + column +
           byte(0) + byte(1) + column + byte(static_cast<int>(RegisterRule::Kind::kAtExpression)) + zero +
           byte(3) + operation(DW_OP_lit8, 0) + operation(DW_OP_minus, 0) + operation(DW_OP_skip, 0);
  }

  TempDir folder_;
  std::map<int, FuzzedProcess> processes_;
  uint64_t runs_ = 0;
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeUnwinderTarget() { return std::make_unique<UnwinderTarget>(); }

}  // namespace ptop
