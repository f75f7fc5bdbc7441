#include "tests/fuzz/seed_binaries.h"

#include "tests/support/elf_builder.h"
#include "tests/support/record_builder.h"

namespace ptop {
namespace {

constexpr size_t kSeedExtabBytes = 64;

// Both of Go's prologues on x86-64, and a call on each architecture.
FakeSection SeedCode() {
  std::string code;
  while (code.size() < kSeedCodeBytes)
    code += "\x55\x48\x89\xe5\x90\x48\x89\x6c\x24\x90\x90\xe8\x01\x01\x01\x97";
  return {.name = ".text", .bytes = code, .flags = SHF_ALLOC | SHF_EXECINSTR};
}

}  // namespace

std::string SeedGoTable(Arch arch, int version) {
  using namespace std::string_view_literals;
  constexpr std::string_view kNames = "main.work\0runtime.goexit\0runtime.asyncPreempt\0"sv;
  constexpr uint32_t kNameOffsets[] = {0, 10, 25};
  // No frame for one byte, then 24 bytes of it, then none.
  constexpr std::string_view kStackUse = "\0\x02\x01\x30\x18\x2f\x07\0"sv;
  const size_t word = ArchitectureOf(arch).word_size;
  const bool relative = version != 116;
  const size_t field = relative ? 4 : word;
  const size_t names = 8 + (relative ? 8 : 7) * word;
  const size_t values = names + kNames.size();

  ByteWriter out(false);
  out.U32(version == 116 ? 0xfffffffa : (version == 118 ? 0xfffffff0 : 0xfffffff1)).U16(0).U16(word << 8 | 1);
  out.Number(3, word).Number(0, word);
  if (relative) out.Number(kFirstFakeSection, word);
  for (const size_t offset : {names, values, values, values, values + kStackUse.size()})
    out.Number(offset, word);
  out.Raw(kNames).Raw(kStackUse);
  ByteWriter descriptions(false);
  const uint64_t text = relative ? 0 : kFirstFakeSection;
  for (int function = 0; function < 3; ++function) {
    out.Number(text + 32 * function, field).Number(7 * field + descriptions.bytes().size(), field);
    descriptions.Number(text + 32 * function, field).U32(kNameOffsets[function]).U64(0).U32(1);
    descriptions.Raw(std::string(version == 120 ? 20 : 16, '\0')).U32(relative && function == 1 ? 0x100 : 0);
  }
  return out.Number(text + 96, field).Raw(descriptions.bytes()).bytes();
}

std::string GoBinaryAround(Arch arch, std::string_view table, bool merged) {
  return BuildElf(
      arch,
      {SeedCode(), {merged ? ".data.rel.ro" : ".gopclntab", std::string(table)}, {".go.buildinfo", "go"}});
}

std::string SeedArmTables() {
  constexpr uint32_t kExtab = kFirstFakeSection + kSeedCodeBytes;
  constexpr uint32_t kIndex = kExtab + kSeedExtabBytes;
  ByteWriter out(false);
  out.U32(0x8101b108).U32(0xc9018400).U32(0x40).U32(0x01b201b3).U32(0x018a00b0);
  out.Raw(std::string(kSeedExtabBytes - out.bytes().size(), '\0'));
  const auto distance_to = [&](uint32_t address) {
    return (address - kExtab - out.bytes().size()) & INT32_MAX;
  };
  uint32_t function = kFirstFakeSection;
  // Opcodes in place, a refusal, or the address of a longer entry.
  for (const uint32_t entry : {0x80a8b0b0U, 0x80978408U, 1U, kExtab, kExtab + 8}) {
    out.U32(distance_to(function));
    out.U32(entry >= kExtab && entry < kIndex ? distance_to(entry) : entry);
    function += 16;
  }
  return out.bytes();
}

std::string ArmBinaryAround(std::string_view tables) {
  const std::string_view extab = tables.substr(0, kSeedExtabBytes);
  return BuildElf(Arch::kArm, {SeedCode(),
                               {".ARM.extab", std::string(extab)},
                               {".ARM.exidx", std::string(tables.substr(extab.size())), SHT_ARM_EXIDX}});
}

}  // namespace ptop
