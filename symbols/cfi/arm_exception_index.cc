#include "symbols/cfi/arm_exception_index.h"

#include <array>

#include "arch/arm.h"
#include "base/binary_search.h"
#include "symbols/elf/encoded_pointer.h"

namespace ptop {
namespace {

constexpr uint32_t kArmCannotUnwind = 1;
constexpr uint32_t kArmCompactModel = 0x80000000;

// Follows the virtual stack pointer, as a register plus an offset.
class ArmOpcodeMachine {
 public:
  explicit ArmOpcodeMachine(Bytes opcodes) : reader_(opcodes) {}

  std::optional<FrameRule> Run() {
    constexpr uint8_t kFinish = 0xb0;
    while (!reader_.rest().empty()) {
      const uint8_t opcode = reader_.U8();
      if (opcode == kFinish) break;
      if (!Step(opcode) || !reader_.ok()) return std::nullopt;
    }
    return Rule();
  }

 private:
  static constexpr uint8_t kSp = kArmArchitecture.stack_pointer;
  static constexpr uint8_t kLr = kArmArchitecture.link_register;
  static constexpr uint8_t kPc = kArmArchitecture.program_counter;

  bool Step(uint8_t opcode) {
    if (opcode < 0x40) return Skip(opcode * 4 + 4);
    if (opcode < 0x80) return Skip(-((opcode & 0x3f) * 4 + 4));
    if (opcode < 0x90) return Pop(((opcode & 0x0f) << 8 | reader_.U8()) << 4);
    if (opcode < 0xa0) return Rebase(opcode & 0x0f);
    if (opcode < 0xb0) return Pop(((2 << (opcode & 7)) - 1) << 4 | (opcode & 8 ? 1 << kLr : 0));
    if (opcode == 0xb1) {
      const uint8_t mask = reader_.U8();
      return mask < 0x10 && Pop(mask);
    }
    if (opcode == 0xb2) return Skip(0x204 + static_cast<int64_t>(ReadVarint(reader_) & 0x3fffffff) * 4);
    return SkipCoprocessorRegisters(opcode);
  }

  bool SkipCoprocessorRegisters(uint8_t opcode) {
    // The FSTMFDX forms store one word more.
    if (opcode == 0xb3) return Skip(((reader_.U8() & 0x0f) + 1) * 8 + 4);
    if ((opcode & 0xf8) == 0xb8) return Skip(((opcode & 7) + 1) * 8 + 4);
    if (opcode == 0xc6 || opcode == 0xc8 || opcode == 0xc9) return Skip(((reader_.U8() & 0x0f) + 1) * 8);
    if (opcode == 0xc7) return Skip(__builtin_popcount(reader_.U8() & 0x0f) * 4);
    if ((opcode & 0xf8) == 0xc0 || (opcode & 0xf8) == 0xd0) return Skip(((opcode & 7) + 1) * 8);
    return false;
  }

  bool Skip(int64_t bytes) {
    offset_ += bytes;
    return true;
  }

  bool Pop(uint32_t mask) {
    for (size_t number = 0; number < saved_at_.size(); ++number) {
      if (mask >> number & 1) saved_at_[number] = std::exchange(offset_, offset_ + 4);
    }
    popped_ = true;
    return mask != 0;
  }

  // A rule has one base, so that must be settled before anything is popped.
  bool Rebase(uint8_t number) {
    base_ = number;
    offset_ = 0;
    return !popped_ && number != kSp && number != kPc;
  }

  FrameRule Rule() const {
    FrameRule rule{
        .cfa_register = base_, .cfa_offset = offset_, .return_address = saved_at_[kPc] ? kPc : kLr};
    rule.signal_frame = saved_at_[kPc] && saved_at_[kSp];
    for (size_t number = 0; number < saved_at_.size(); ++number) {
      if (const std::optional<int64_t> place = saved_at_[number])
        rule.registers.push_back(
            {static_cast<uint8_t>(number), RegisterRule::Kind::kAtCfaOffset, *place - offset_});
    }
    if (!saved_at_[rule.return_address])
      rule.registers.push_back({kLr, RegisterRule::Kind::kInRegister, kLr});
    return rule;
  }

  ByteReader reader_;
  uint8_t base_ = kSp;
  int64_t offset_ = 0;
  bool popped_ = false;
  std::array<std::optional<int64_t>, 16> saved_at_;
};

// Opcodes run from a word's high byte down.
void AppendArmOpcodes(uint32_t word, int count, std::string& opcodes) {
  while (count-- > 0) opcodes += static_cast<char>(word >> (count * 8));
}

std::string ArmOpcodesInWords(ByteReader words) {
  uint32_t word = words.U32();
  const uint32_t model = word >> 24;
  int in_first_word = 3;
  uint32_t more_words = 0;
  if (!(word & kArmCompactModel)) {
    // The word named a personality routine. Those of GCC and LLVM are followed by opcodes.
    word = words.U32();
    more_words = word >> 24;
  } else if (model == 0x81 || model == 0x82) {
    in_first_word = 2;
    more_words = word >> 16 & 0xff;
  } else if (model != 0x80) {
    return "";
  }
  std::string opcodes;
  AppendArmOpcodes(word, in_first_word, opcodes);
  while (more_words-- > 0) AppendArmOpcodes(words.U32(), 4, opcodes);
  return words.ok() ? opcodes : "";
}

}  // namespace

std::optional<FrameRule> DecodeArmUnwindOpcodes(Bytes opcodes) { return ArmOpcodeMachine(opcodes).Run(); }

std::unique_ptr<ArmExceptionIndex> ArmExceptionIndex::Open(const std::shared_ptr<const ElfFile>& elf) {
  const ElfSection* section = elf->arch() == Arch::kArm ? elf->SectionOfType(SHT_ARM_EXIDX) : nullptr;
  if (!section) return nullptr;
  auto index = std::make_unique<ArmExceptionIndex>();
  index->elf_ = elf;
  index->start_ = section->range.start;
  index->image_ = SectionImage::Loaded(elf, {section, elf->Section(".ARM.extab")});
  return index->image_ ? std::move(index) : nullptr;
}

// The index's words are signed 31-bit distances.
ElfAddress ArmExceptionIndex::TargetOf(size_t word) const {
  const auto distance = static_cast<int32_t>(ByteReader(index().subspan(word * 4)).U32() << 1) >> 1;
  return {static_cast<uint32_t>(start_.value + word * 4 + distance) & ~1u};
}

size_t ArmExceptionIndex::EntriesUpTo(ElfAddress address) const {
  return CountWhile(index().size() / 8, [&](size_t entry) { return TargetOf(entry * 2) <= address; });
}

std::string ArmExceptionIndex::OpcodesOf(size_t entry) const {
  constexpr size_t kLongestEntry = 8 + 255 * 4;
  const Bytes field = index().subspan(entry * 8 + 4, 4);
  const uint32_t word = ByteReader(field).U32();
  if (word == kArmCannotUnwind) return "";
  if (word & kArmCompactModel) return ArmOpcodesInWords(ByteReader(field));
  const std::string words = elf_->BytesAt(TargetOf(entry * 2 + 1), kLongestEntry).value_or("");
  return ArmOpcodesInWords(ByteReader(AsBytes(words)));
}

std::optional<FrameRule> ArmExceptionIndex::RuleAt(ElfAddress address) const {
  const size_t count = EntriesUpTo(address);
  if (count == 0 || !elf_->CodeSectionAt(address)) return std::nullopt;
  const std::string opcodes = OpcodesOf(count - 1);
  return opcodes.empty() ? std::nullopt : DecodeArmUnwindOpcodes(AsBytes(opcodes));
}

AddressRange ArmExceptionIndex::EntryAround(ElfAddress address, AddressRange range) const {
  const size_t count = EntriesUpTo(address);
  const ElfAddress start = count > 0 ? std::max(range.start, TargetOf(count * 2 - 2)) : range.start;
  const ElfAddress end =
      count < index().size() / 8 ? std::min(range.end(), TargetOf(count * 2)) : range.end();
  return {start, end - start};
}

}  // namespace ptop
