#include "symbols/code/instruction_flow.h"

#include <string_view>

#include "base/text.h"

namespace ptop {
namespace {

using Flow = Instruction::Flow;

std::string_view LastWordOf(std::string_view text) { return text.substr(text.rfind(' ') + 1); }

Flow FlowOnX86(std::string_view mnemonic) {
  mnemonic = LastWordOf(mnemonic);
  if (mnemonic.starts_with("call")) return Flow::kCall;
  if (mnemonic.starts_with("ret")) return Flow::kReturn;
  return mnemonic.starts_with('j') || mnemonic.starts_with("loop") ? Flow::kJump : Flow::kPlain;
}

Flow FlowOnAarch64(std::string_view mnemonic) {
  if (mnemonic == "bl" || mnemonic.starts_with("blr")) return Flow::kCall;
  if (mnemonic.starts_with("ret")) return Flow::kReturn;
  const bool jumps = mnemonic == "b" || mnemonic.starts_with("b.") || mnemonic == "br" ||
                     mnemonic.starts_with("bra") || mnemonic == "cbz" || mnemonic == "cbnz" ||
                     mnemonic == "tbz" || mnemonic == "tbnz";
  return jumps ? Flow::kJump : Flow::kPlain;
}

Flow FlowOnArm(std::string_view mnemonic, std::string_view operands) {
  constexpr std::string_view kConditions = "eq ne hs lo mi pl vs vc hi ls ge lt gt le";
  mnemonic = mnemonic.substr(0, mnemonic.find('.'));
  const auto is = [&](std::string_view base) {
    return mnemonic == base || (mnemonic.starts_with(base) && mnemonic.size() == base.size() + 2 &&
                                kConditions.find(mnemonic.substr(base.size())) != std::string_view::npos);
  };
  if (is("bl") || is("blx")) return Flow::kCall;
  if ((is("bx") && operands == "lr") || (is("pop") && operands.ends_with("pc}")) ||
      operands.starts_with("pc, [sp]"))
    return Flow::kReturn;
  const bool jumps =
      is("b") || is("bx") || is("cbz") || is("cbnz") || is("tbb") || is("tbh") || operands.starts_with("pc,");
  return jumps ? Flow::kJump : Flow::kPlain;
}

}  // namespace

void ClassifyFlow(Arch arch, Instruction& instruction) {
  const bool x86 = arch == Arch::kX86_64 || arch == Arch::kI386;
  instruction.flow = x86                  ? FlowOnX86(instruction.mnemonic)
                     : arch == Arch::kArm ? FlowOnArm(instruction.mnemonic, instruction.operands)
                                          : FlowOnAarch64(instruction.mnemonic);
  if (instruction.flow != Flow::kJump && instruction.flow != Flow::kCall) return;
  if (instruction.operands.starts_with("pc,")) return;
  std::string_view operand = x86 ? instruction.operands : LastWordOf(instruction.operands);
  if (operand.starts_with('#')) operand.remove_prefix(1);
  if (!operand.starts_with("0x")) return;
  if (const auto target = ParseInteger<uint64_t>(operand.substr(2), 16))
    instruction.target = ElfAddress{*target};
}

std::optional<ElfAddress> SlotOfIndirectBranch(const Instruction& instruction) {
  if (instruction.flow == Flow::kPlain || instruction.operands.find("rip") == std::string::npos ||
      instruction.bytes.size() < 6)
    return std::nullopt;
  return instruction.address + instruction.bytes.size() +
         ByteReader(AsBytes(instruction.bytes).last(4)).Read<int32_t>();
}

size_t VectorInstructionSize(Bytes code) {
  ByteReader reader(code);
  const uint8_t escape = reader.U8();
  if (escape != 0xc5 && escape != 0xc4 && escape != 0x62) return 0;
  const uint8_t payload = reader.U8();
  const int map = escape == 0xc5 ? 1 : payload & 7;
  reader.Take(escape == 0xc5 ? 0 : escape == 0xc4 ? 1 : 2);
  const uint8_t opcode = reader.U8();
  if (map != 1 || opcode != 0x77) {  // Only vzeroupper has no operands.
    const uint8_t modrm = reader.U8();
    const int mode = modrm >> 6;
    const int base = mode != 3 && (modrm & 7) == 4 ? reader.U8() & 7 : modrm & 7;
    reader.Take(mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
  }
  const bool has_immediate = map == 3 || (map == 1 && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
                                                       (opcode >= 0xc4 && opcode <= 0xc6)));
  reader.Take(has_immediate);
  return reader.ok() ? code.size() - reader.rest().size() : 0;
}

}  // namespace ptop
