#include "symbols/code/instruction_effects.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "arch/arm.h"
#include "arch/x86.h"
#include "base/byte_reader.h"
#include "base/text.h"

namespace ptop {
namespace {

using EffectKind = RegisterEffect::Kind;
using EffectFlow = InstructionEffects::Flow;

bool IsAmong(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// Capstone writes `-0x10`, `#8` or `0xfffffffffffffff0`.
std::optional<int32_t> SmallNumber(std::string_view text) {
  if (text.starts_with('#')) text.remove_prefix(1);
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const bool hex = text.starts_with("0x");
  const std::optional<uint64_t> bits = ParseInteger<uint64_t>(text.substr(hex ? 2 : 0), hex ? 16 : 10);
  if (!bits) return std::nullopt;
  const auto value = static_cast<int64_t>(negative ? -*bits : *bits);
  constexpr int64_t kLargest = 1 << 30;
  return value > -kLargest && value < kLargest ? std::optional<int32_t>(value) : std::nullopt;
}

// The pieces between commas. Those that are missing are empty.
std::array<std::string_view, 5> OperandsOf(std::string_view text) {
  std::array<std::string_view, 5> operands;
  for (std::string_view& operand : operands) {
    const size_t comma = text.find(", ");
    operand = text.substr(0, comma);
    text = comma == text.npos ? "" : text.substr(comma + 2);
  }
  return operands;
}

struct NamedRegister {
  uint8_t number = kNoRegister;
  bool is_whole = false;  // All 64 bits.

  explicit operator bool() const { return number != kNoRegister; }
};

class EffectWriter {
 protected:
  explicit EffectWriter(InstructionEffects& result) : result_(result) {}

  void Add(EffectKind kind, uint8_t to, uint8_t from = kZeroRegister, int32_t number = 0) {
    result_.effects.push_back({kind, to, from, number});
  }

  InstructionEffects& result_;
};

class X86EffectWriter : EffectWriter {
 public:
  X86EffectWriter(const Instruction& instruction, InstructionEffects& result)
      : EffectWriter(result),
        instruction_(instruction),
        name_(std::string_view(instruction.mnemonic).substr(instruction.mnemonic.rfind(' ') + 1)),
        operands_(OperandsOf(instruction.operands)) {}

  void Write() {
    result_.is_jump_to_import = name_ == "jmp" && operands_[0].find("[rip") != std::string_view::npos;
    if (instruction_.flow == Instruction::Flow::kReturn || result_.is_jump_to_import) {
      result_.flow = EffectFlow::kReturn;
      Pop(kX86_64Architecture.program_counter);
    } else if (instruction_.flow == Instruction::Flow::kCall) {
      result_.flow = EffectFlow::kCall;
    } else if (instruction_.flow == Instruction::Flow::kJump) {
      result_.flow = name_ == "jmp" ? EffectFlow::kJump : EffectFlow::kBranch;
    } else if (IsAmong(name_, {"hlt", "ud2", "int3"}) || instruction_.bytes == std::string(2, '\0')) {
      result_.flow = EffectFlow::kTrap;
      result_.is_padding = true;
    } else if (name_ == "(unknown)") {
      // A size of one is the decoder giving up. What it can measure are vector instructions.
      if (instruction_.bytes.size() == 1) result_.flow = EffectFlow::kUndecoded;
    } else if (name_ == "nop") {
      result_.is_padding = true;
    } else if (!WriteStackOperation() && !WriteMove()) {
      WriteArithmetic();
    }
  }

 private:
  static constexpr uint8_t kSp = kX86_64Architecture.stack_pointer;
  static constexpr uint8_t kFp = kX86_64Architecture.frame_pointer;

  struct Place {
    uint8_t base;
    int32_t offset;
  };

  static NamedRegister RegisterOf(std::string_view text) {
    static constexpr std::array<std::string_view, 8> kOld = {"ax", "dx", "cx", "bx", "si", "di", "bp", "sp"};
    if (text.size() < 2 || (text[0] != 'r' && text[0] != 'e')) return {};
    const auto* const old = std::find(kOld.begin(), kOld.end(), text.substr(1));
    if (old != kOld.end()) return {static_cast<uint8_t>(old - kOld.begin()), text[0] == 'r'};
    const bool is_half = text.ends_with('d');
    const std::optional<uint8_t> number = ParseInteger<uint8_t>(text.substr(1, text.size() - 1 - is_half));
    return number && *number < 16 ? NamedRegister{*number, !is_half} : NamedRegister{};
  }

  // Only a whole word at a register plus a number.
  static std::optional<Place> PlaceOf(std::string_view text) {
    constexpr std::string_view kWord = "qword ptr ";
    if (text.starts_with(kWord)) text.remove_prefix(kWord.size());
    if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
    text = text.substr(1, text.size() - 2);
    const size_t space = text.find(' ');
    const NamedRegister base = RegisterOf(text.substr(0, space));
    if (!base.is_whole) return std::nullopt;
    if (space == text.npos) return Place{base.number, 0};
    const std::optional<int32_t> offset = SmallNumber(text.substr(std::min(space + 3, text.size())));
    if (!offset) return std::nullopt;
    return Place{base.number, text[space + 1] == '-' ? -*offset : *offset};
  }

  // The register that holds the operand's value.
  uint8_t Fetch(std::string_view operand) {
    if (const NamedRegister source = RegisterOf(operand); source.is_whole) return source.number;
    if (const std::optional<Place> place = PlaceOf(operand)) {
      Add(EffectKind::kLoad, kSpareRegister, place->base, place->offset);
    } else if (const std::optional<int32_t> number = SmallNumber(operand)) {
      Add(EffectKind::kCopy, kSpareRegister, kZeroRegister, *number);
    } else {
      Add(EffectKind::kClobber, kSpareRegister);
    }
    return kSpareRegister;
  }

  void Pop(uint8_t to) {
    Add(EffectKind::kLoad, to, kSp);
    if (to != kSp) Add(EffectKind::kCopy, kSp, kSp, 8);
  }

  bool WriteStackOperation() {
    if (name_ == "push" || name_ == "pushfq") {
      Add(EffectKind::kStore, kSp, Fetch(operands_[0]), -8);
      Add(EffectKind::kCopy, kSp, kSp, -8);
    } else if (name_ == "pop" || name_ == "popfq") {
      const NamedRegister to = RegisterOf(operands_[0]);
      Pop(to ? to.number : kSpareRegister);
    } else if (name_ == "leave") {
      Add(EffectKind::kCopy, kSp, kFp);
      Pop(kFp);
    } else if (name_ == "enter") {
      result_.flow = EffectFlow::kUndecoded;
    } else {
      return false;
    }
    return true;
  }

  bool WriteMove() {
    const NamedRegister to = RegisterOf(operands_[0]);
    const std::optional<Place> to_place = PlaceOf(operands_[0]);
    const std::optional<Place> from_place = PlaceOf(operands_[1]);
    const NamedRegister from = RegisterOf(operands_[1]);
    if (name_ == "mov" && to_place) {
      Add(EffectKind::kStore, to_place->base, Fetch(operands_[1]), to_place->offset);
    } else if (name_ == "mov" && (to.is_whole || (to && SmallNumber(operands_[1])))) {
      Add(EffectKind::kCopy, to.number, Fetch(operands_[1]));
    } else if (name_ == "lea" && to.is_whole && from_place) {
      Add(EffectKind::kCopy, to.number, from_place->base, from_place->offset);
    } else if (name_ == "xchg" && to.is_whole && from.is_whole) {
      Add(EffectKind::kCopy, kSpareRegister, to.number);
      Add(EffectKind::kCopy, to.number, from.number);
      Add(EffectKind::kCopy, from.number, kSpareRegister);
    } else {
      return false;
    }
    return true;
  }

  void WriteArithmetic() {
    const NamedRegister to = RegisterOf(operands_[0]);
    const bool only_reads = IsAmong(name_, {"cmp", "test", "bt", "mul", "div", "idiv"}) ||
                            (name_ == "imul" && operands_[1].empty());
    if (!to || only_reads) return;
    if (to.is_whole && (name_ == "add" || name_ == "sub")) {
      Add(name_ == "add" ? EffectKind::kAdd : EffectKind::kSubtract, to.number, Fetch(operands_[1]));
    } else {
      Add(to.is_whole && name_ == "and" ? EffectKind::kAlign : EffectKind::kClobber, to.number);
    }
  }

  const Instruction& instruction_;
  const std::string_view name_;
  const std::array<std::string_view, 5> operands_;
};

class Aarch64EffectWriter : EffectWriter {
 public:
  Aarch64EffectWriter(const Instruction& instruction, InstructionEffects& result)
      : EffectWriter(result),
        instruction_(instruction),
        name_(instruction.mnemonic),
        word_(ByteReader(AsBytes(instruction.bytes)).U32()),
        operands_(OperandsOf(instruction.operands)) {}

  void Write() {
    // Capstone 4 knows neither pointer authentication nor SVE.
    const bool is_signed_return = (word_ & 0xfffffbff) == 0xd65f0bff;
    const bool is_indirect_call = (word_ & 0xfefff000) == 0xd63f0000;
    const bool is_indirect_jump = (word_ & 0xfefff000) == 0xd61f0000;
    const uint8_t through = word_ >> 5 & 31;
    // The ABI gives x16 and x17 to the linker's stubs.
    result_.is_jump_to_import = is_indirect_jump && (through == 16 || through == 17);
    if (name_ == "ret" || is_signed_return || result_.is_jump_to_import) {
      result_.flow = EffectFlow::kReturn;
      Add(EffectKind::kCopy, kAarch64Architecture.program_counter, name_ == "ret" ? through : kLink);
    } else if (name_ == "bl" || is_indirect_call) {
      result_.flow = EffectFlow::kCall;
      Add(EffectKind::kClobber, kLink);
    } else if (instruction_.flow == Instruction::Flow::kJump || is_indirect_jump) {
      result_.flow = name_ == "b" || is_indirect_jump ? EffectFlow::kJump : EffectFlow::kBranch;
    } else if (word_ >> 16 == 0 || name_ == "brk") {
      result_.flow = EffectFlow::kTrap;
      result_.is_padding = true;
    } else if ((word_ & 0xffa0f800) == 0x04205000) {  // addvl and addpl, by the length of a vector.
      Add(EffectKind::kClobber, word_ & 31);
    } else if (name_ == "nop") {
      result_.is_padding = true;
    } else if (instruction_.operands.find('[') != std::string::npos &&
               (name_.starts_with("ld") || name_.starts_with("st"))) {
      WriteTransfer();
    } else {
      WriteArithmetic();
    }
  }

 private:
  static constexpr uint8_t kLink = kAarch64Architecture.link_register;

  static NamedRegister RegisterOf(std::string_view text) {
    if (text == "sp") return {kAarch64Architecture.stack_pointer, true};
    if (text == "fp") return {kAarch64Architecture.frame_pointer, true};
    if (text == "lr") return {kLink, true};
    if (!text.starts_with('x') && !text.starts_with('w')) return {};
    const std::optional<uint8_t> number = ParseInteger<uint8_t>(text.substr(1));
    return number && *number <= kLink ? NamedRegister{*number, text[0] == 'x'} : NamedRegister{};
  }

  // The address is `[base]`, `[base, #8]`, `[base, #8]!`, `[base], #8`, or has a second register.
  void WriteTransfer() {
    const std::string_view text = instruction_.operands;
    const std::string_view address = text.substr(text.rfind('[') + 1);
    const size_t close = std::min(address.find(']'), address.size());
    const auto inside = OperandsOf(address.substr(0, close));
    const std::string_view after = address.substr(std::min(close + 1, address.size()));
    const NamedRegister base = RegisterOf(inside[0]);
    const std::optional<int32_t> offset = inside[1].empty() ? 0 : SmallNumber(inside[1]);
    if (!base) return;

    Add(EffectKind::kCopy, kSpareRegister, base.number);
    const bool is_pair = IsAmong(name_, {"ldp", "stp"});
    const bool is_plain = offset && (is_pair || IsAmong(name_, {"ldr", "ldur", "str", "stur"}));
    for (int index = 0; index <= is_pair; ++index) {
      const NamedRegister moved = RegisterOf(operands_[index]);
      const bool is_followed = is_plain && moved.is_whole;
      if (name_.starts_with("st")) {
        if (is_followed) Add(EffectKind::kStore, kSpareRegister, moved.number, *offset + 8 * index);
      } else if (is_followed) {
        Add(EffectKind::kLoad, moved.number, kSpareRegister, *offset + 8 * index);
      } else if (moved) {
        Add(EffectKind::kClobber, moved.number);
      }
    }
    if (after.empty()) return;
    const std::optional<int32_t> advance = after == "!" ? offset : SmallNumber(OperandsOf(after)[1]);
    Add(advance ? EffectKind::kCopy : EffectKind::kClobber, base.number, base.number, advance.value_or(0));
  }

  // A number, with the shift that may follow it.
  std::optional<int32_t> NumberAt(size_t index) const {
    const std::optional<int32_t> number = SmallNumber(operands_[index]);
    if (!number || operands_[index + 1].empty()) return number;
    const bool is_page = operands_[index + 1] == "lsl #12" && *number >= 0 && *number < 4096;
    return is_page ? std::optional(*number << 12) : std::nullopt;
  }

  void WriteArithmetic() {
    const NamedRegister to = RegisterOf(operands_[0]);
    const NamedRegister from = RegisterOf(operands_[1]);
    if (!to || IsAmong(name_, {"cmp", "cmn", "tst", "ccmp", "ccmn"})) return;
    const bool are_whole = to.is_whole && from.is_whole;
    const bool is_sum = are_whole && (name_ == "add" || name_ == "sub");
    const NamedRegister other = RegisterOf(operands_[2]);
    if (name_ == "mov" && are_whole) {
      Add(EffectKind::kCopy, to.number, from.number);
    } else if (const std::optional<int32_t> value = NumberAt(1);
               value && (name_ == "mov" || name_ == "movz")) {
      Add(EffectKind::kCopy, to.number, kZeroRegister, *value);
    } else if (const std::optional<int32_t> number = NumberAt(2); number && is_sum) {
      Add(EffectKind::kCopy, to.number, from.number, name_ == "add" ? *number : -*number);
    } else if (is_sum && other.is_whole && operands_[3].empty()) {
      Add(EffectKind::kCopy, kSpareRegister, other.number);
      Add(EffectKind::kCopy, to.number, from.number);
      Add(name_ == "add" ? EffectKind::kAdd : EffectKind::kSubtract, to.number, kSpareRegister);
    } else {
      Add(name_ == "and" ? EffectKind::kAlign : EffectKind::kClobber, to.number);
    }
  }

  const Instruction& instruction_;
  const std::string_view name_;
  const uint32_t word_;
  const std::array<std::string_view, 5> operands_;
};

}  // namespace

InstructionEffects EffectsOf(Arch arch, const Instruction& instruction) {
  InstructionEffects result{.size = static_cast<uint8_t>(instruction.bytes.size()),
                            .target = instruction.target};
  if (arch == Arch::kX86_64) {
    X86EffectWriter(instruction, result).Write();
  } else {
    Aarch64EffectWriter(instruction, result).Write();
  }
  if (result.flow == EffectFlow::kBranch && !result.target) result.flow = EffectFlow::kUndecoded;
  return result;
}

}  // namespace ptop
