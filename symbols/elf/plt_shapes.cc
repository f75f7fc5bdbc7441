#include "symbols/elf/plt_shapes.h"

#include <bit>

namespace ptop {
namespace {

using namespace std::string_view_literals;

// Reads the few instructions that x86 linkers put in a stub.
class X86StubReader {
 public:
  X86StubReader(const ElfFile& elf, AddressRange range, Bytes code)
      : elf_(elf), shape_{.range = range}, reader_(code) {}

  std::optional<PltShape> Run() {
    for (;;) {
      if (Accept("\xf3\x0f\x1e\xfa"sv) || Accept("\xf3\x0f\x1e\xfb"sv) || Accept("\xf2"sv))
        continue;                                      // endbr, bnd
      if (Accept("\x41\xbb"sv) || Accept("\xb9"sv)) {  // mov $number, %r11d or %ecx
        reader_.U32();
      } else if (Accept("\xff\x25"sv)) {  // jmp *slot
        const int32_t operand = reader_.Read<int32_t>();
        shape_.slot = elf_.word_size() == 8 ? here() + operand : ElfAddress{static_cast<uint32_t>(operand)};
      } else if (Accept("\xff\xa3"sv)) {  // jmp *slot(%ebx)
        shape_.slot = GlobalOffsetTable() + reader_.Read<int32_t>();
      } else if (Accept("\x68"sv)) {  // push $number, which on i386 counts bytes
        shape_.relocation = reader_.U32() / (elf_.word_size() == 8 ? 1 : 8);
        NotePush();
      } else if (Accept("\xff\x35"sv) || Accept("\xff\xb3"sv)) {  // The header pushes the link map.
        reader_.U32();
        shape_.pushed_before = elf_.word_size();
        NotePush();
      } else {
        break;
      }
    }
    if (!reader_.ok() || (!shape_.slot && !shape_.pushes)) return std::nullopt;
    return shape_;
  }

 private:
  ElfAddress here() const { return shape_.range.end() - reader_.rest().size(); }

  bool Accept(std::string_view bytes) {
    return AsText(reader_.rest()).starts_with(bytes) && !reader_.Take(bytes.size()).empty();
  }

  void NotePush() {
    shape_.pushes = elf_.word_size();
    shape_.push_end = here() - shape_.range.start;
  }

  // mold may point %ebx below .got.plt. Its header loads the address of that table's second word.
  int32_t DistanceFromBase() const {
    constexpr std::string_view kLoad = "\x51\x8d\x8b";  // push %ecx; lea N(%ebx), %ecx
    const ElfSection* const plt = elf_.Section(".plt");
    const std::string header(plt ? elf_.BytesAt(plt->range.start, 16).value_or("") : "");
    // Older versions start with an endbr.
    const size_t load = header.find(kLoad);
    if (load != 0 && load != 4) return 0;
    return static_cast<int32_t>(ByteReader(AsBytes(header).subspan(load + kLoad.size())).U32() - 4);
  }

  ElfAddress GlobalOffsetTable() const {
    const ElfSection* table = elf_.Section(".got.plt");
    if (table) return table->range.start - DistanceFromBase();
    table = elf_.Section(".got");
    return table ? table->range.start : ElfAddress{};
  }

  const ElfFile& elf_;
  PltShape shape_;
  ByteReader reader_;
};

// Stubs that never bind lazily may be only a jump and its padding, which each linker has its own idea of.
bool StartsWithShortStub(std::string_view code) {
  if (code.size() < 8) return false;
  const bool bounded = code.starts_with("\xf2");
  const std::string_view jump = code.substr(bounded, 2), padding = code.substr(6 + bounded, 2 - bounded);
  return (jump == "\xff\x25" || jump == "\xff\xa3") &&
         (padding == "\x66\x90" || padding == "\xcc\xcc" || padding == "\x90");
}

std::vector<PltShape> FindX86Stubs(const ElfFile& elf, ElfAddress start, Bytes code) {
  const size_t size = StartsWithShortStub(AsText(code)) ? 8 : 16;
  std::vector<PltShape> shapes;
  for (size_t offset = 0; offset + size <= code.size(); offset += size) {
    if (auto shape = X86StubReader(elf, {start + offset, size}, code.subspan(offset, size)).Run())
      shapes.push_back(*shape);
  }
  return shapes;
}

uint32_t InstructionWord(Bytes code, size_t offset) {
  return offset < code.size() ? ByteReader(code.subspan(offset)).U32() : 0;
}

// On ARM a stub runs up to the next one.
void AppendArmStub(PltShape shape, ElfAddress section_end, std::vector<PltShape>& shapes) {
  if (!shapes.empty()) shapes.back().range.size = shape.range.start - shapes.back().range.start;
  shape.range.size = section_end - shape.range.start;
  shapes.push_back(shape);
}

std::vector<PltShape> FindAarch64Stubs(ElfAddress start, Bytes code) {
  constexpr uint32_t kBranchTarget = 0xd503245f;  // bti c
  constexpr uint32_t kHeaderPush = 0xa9bf7bf0;    // stp x16, x30, [sp, #-16]!
  std::vector<PltShape> shapes;
  for (size_t offset = 0; offset < code.size(); offset += 4) {
    const uint32_t page = InstructionWord(code, offset);
    const uint32_t load = InstructionWord(code, offset + 4);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
      continue;  // adrp x16; ldr x17
    const int64_t pages = static_cast<int32_t>(((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3)) << 11) >> 11;
    PltShape shape{.slot = ElfAddress{((start.value + offset) & ~uint64_t{0xfff}) + pages * 4096 +
                                      (load >> 10 & 0xfff) * 8}};
    size_t first = offset;
    if (InstructionWord(code, first - 4) == kHeaderPush) {
      first -= 4;
      shape.pushes = 16;
    }
    if (InstructionWord(code, first - 4) == kBranchTarget) first -= 4;
    shape.range.start = start + first;
    shape.push_end = offset - first;
    AppendArmStub(shape, start + code.size(), shapes);
  }
  return shapes;
}

std::vector<PltShape> FindArmStubs(ElfAddress start, Bytes code) {
  constexpr uint32_t kHeaderPush = 0xe52de004;  // push {lr}
  constexpr uint16_t kLeaveThumb = 0x4778;      // bx pc
  const auto immediate = [](uint32_t word) {
    return std::rotr(word & 0xff, static_cast<int>(word >> 8 & 0xf) * 2);
  };
  std::vector<PltShape> shapes;
  if (InstructionWord(code, 0) == kHeaderPush)
    AppendArmStub({.range = {start}, .pushes = 4, .push_end = 4}, start + code.size(), shapes);
  for (size_t offset = 0; offset < code.size(); offset += 4) {
    uint32_t word = InstructionWord(code, offset);
    if (word >> 12 != 0xe28fc) continue;  // add ip, pc, #immediate
    const size_t first = (InstructionWord(code, offset - 4) & 0xffff) == kLeaveThumb ? offset - 4 : offset;
    auto slot = static_cast<uint32_t>(start.value + offset + 8 + immediate(word));
    while ((word = InstructionWord(code, offset += 4)) >> 12 == 0xe28cc)
      slot += immediate(word);            // add ip, ip
    if (word >> 12 != 0xe5bcf) continue;  // ldr pc, [ip, #offset]!
    AppendArmStub({.range = {start + first}, .slot = ElfAddress{slot + (word & 0xfff)}}, start + code.size(),
                  shapes);
  }
  return shapes;
}

}  // namespace

std::vector<PltShape> FindPltShapes(const ElfFile& elf, ElfAddress start, Bytes code) {
  if (elf.arch() == Arch::kAarch64) return FindAarch64Stubs(start, code);
  if (elf.arch() == Arch::kArm) return FindArmStubs(start, code);
  if (elf.arch() == Arch::kUnknown) return {};
  return FindX86Stubs(elf, start, code);
}

FrameRule PltRuleAt(Arch arch, const PltShape& shape, ElfAddress address) {
  const Architecture& architecture = ArchitectureOf(arch);
  const bool has_link = architecture.link_register != kNoRegister;
  const int pushed = shape.pushed_before + (address - shape.range.start >= shape.push_end ? shape.pushes : 0);
  const uint8_t column = has_link ? architecture.link_register : architecture.program_counter;
  const RegisterRule return_address =
      has_link && pushed == 0
          ? RegisterRule{column, RegisterRule::Kind::kInRegister, column}
          : RegisterRule{column, RegisterRule::Kind::kAtCfaOffset, -architecture.word_size};
  return {.cfa_register = architecture.stack_pointer,
          .cfa_offset = pushed + (has_link ? 0 : architecture.word_size),
          .return_address = column,
          .registers = {return_address}};
}

}  // namespace ptop
