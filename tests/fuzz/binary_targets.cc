// What ptop reads of a binary by itself: Go's table, ARM's exception index, machine code, and whole ELF
// files.
#include <algorithm>

#include "arch/unwind_step.h"
#include "base/files.h"
#include "symbols/binary.h"
#include "symbols/code/rule_deriver.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/fuzz/seed_binaries.h"
#include "tests/support/elf_builder.h"
#include "tests/support/paths.h"

namespace ptop {
namespace {

// Asks what the resolver would about a section's code. Returns whether any of it has an unwind rule.
bool QuestionCode(Binary& binary, AddressRange code) {
  constexpr uint64_t kAddresses = 32;
  const Architecture& architecture = ArchitectureOf(binary.arch());
  bool has_rule = false;
  for (uint64_t step = 0; step < std::min(code.size, kAddresses); ++step) {
    const ElfAddress address = code.start + step * std::max<uint64_t>(code.size / kAddresses, 1);
    const std::string name(binary.FunctionAt(address).symbol);
    const std::optional<FrameRule> rule = binary.RuleAt(address);
    if (rule) CompactRule::Of(architecture, *rule);
    has_rule |= rule.has_value();
  }
  return has_rule;
}

// With no roots to search, a debug link leads nowhere.
bool QuestionBinary(std::string image) {
  const StatusOr<std::shared_ptr<Binary>> opened = Binary::Open(TargetFile::InMemory(std::move(image)), {});
  if (!opened.ok()) return false;
  Binary& binary = **opened;
  bool has_rule = false;
  int sections_left = 6;
  for (const ElfSection& section : binary.files()->binary()->sections()) {
    if (section.is_code() && sections_left-- > 0) has_rule |= QuestionCode(binary, section.range);
  }
  binary.DataAt(binary.AddressOf({0x3010}).value_or(binary.entry_point()));
  binary.AddressOfSymbol("main");
  binary.unwind_sections();
  return has_rule;
}

class GoTableTarget : public FuzzTarget {
 public:
  std::vector<std::string> Seeds() override {
    std::vector<std::string> seeds;
    for (unsigned arch = 0; arch < kFuzzedArchs.size(); ++arch) {
      for (const int version : {116, 118, 120})
        seeds.push_back(WithSwitches(arch, SeedGoTable(kFuzzedArchs[arch], version)));
    }
    seeds.push_back(WithSwitches(kMerged, std::string(16, 'x') + SeedGoTable(kFuzzedArchs[0], 120)));
    return seeds;
  }

  bool Run(std::string_view input) override {
    const uint8_t switches = TakeSwitches(input);
    return QuestionBinary(GoBinaryAround(kFuzzedArchs[switches % 4], input, switches & kMerged));
  }

 private:
  enum Switch { kMerged = 4 };
};

class ArmIndexTarget : public FuzzTarget {
 public:
  std::vector<std::string> Seeds() override { return {SeedArmTables()}; }
  bool Run(std::string_view input) override { return QuestionBinary(ArmBinaryAround(input)); }
};

class DerivedRulesTarget : public FuzzTarget {
 public:
  // Each saves a register, calls itself, and returns.
  std::vector<std::string> Seeds() override {
    return {WithSwitches(0, "\x53\xe8\xfa\xff\xff\xff\x5b\xc3"),
            WithSwitches(1, "\xfd\x7b\xbf\xa9\xff\xff\xff\x97\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6")};
  }

  bool Run(std::string_view input) override {
    const Arch arch = kFuzzedArchs[TakeSwitches(input) % 2];
    const std::shared_ptr<Binary> binary =
        Binary::FromImage(
            BuildElf(arch, {{".text", std::string(input), SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR}}), {})
            .value_or(nullptr);
    const std::unique_ptr<RuleDeriver> deriver = binary ? RuleDeriver::For(*binary) : nullptr;
    if (!deriver) return false;
    const ElfAddress start{kFirstFakeSection};
    bool has_rule = false;
    for (uint64_t step = 0; step < 8; ++step) {
      const ElfAddress address = start + input.size() * step / 8;
      const std::optional<FrameRule> rule = deriver->Derive(address, /*interrupted=*/step % 2 == 0).rule;
      if (rule) CompactRule::Of(ArchitectureOf(arch), *rule);
      has_rule |= rule.has_value();
      deriver->CouldReach(start, address);
      deriver->LooksPlanted(address);
    }
    return has_rule;
  }
};

class ElfTarget : public FuzzTarget {
 public:
  std::vector<std::string> Seeds() override {
    std::vector<std::string> seeds = {ArmBinaryAround(SeedArmTables())};
    for (const char* program : {"chain", "small_stripped", "small_debug_frame"})
      seeds.push_back(ReadFile(ProgramPath(program)).value());
    return seeds;
  }
  bool Run(std::string_view input) override { return QuestionBinary(std::string(input)); }
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeGoTableTarget() { return std::make_unique<GoTableTarget>(); }
std::unique_ptr<FuzzTarget> MakeArmIndexTarget() { return std::make_unique<ArmIndexTarget>(); }
std::unique_ptr<FuzzTarget> MakeDerivedRulesTarget() { return std::make_unique<DerivedRulesTarget>(); }
std::unique_ptr<FuzzTarget> MakeElfTarget() { return std::make_unique<ElfTarget>(); }

}  // namespace ptop
