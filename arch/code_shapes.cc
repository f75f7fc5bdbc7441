#include "arch/code_shapes.h"

#include <array>
#include <span>

#include "arch/arm.h"
#include "arch/x86.h"
#include "base/byte_reader.h"

namespace ptop {
namespace {

using std::string_view_literals::operator""sv;

bool IsX86(Arch arch) { return arch == Arch::kX86_64 || arch == Arch::kI386; }
uint32_t LeadingWord(std::string_view code) { return ByteReader(AsBytes(code)).U32(); }

// The length of `call *operand` from its opcode on.
size_t X86IndirectCallLength(uint8_t mod_rm, uint8_t sib) {
  const int mod = mod_rm >> 6;
  const bool has_sib = mod != 3 && (mod_rm & 7) == 4;
  const bool absolute = mod == 0 && ((has_sib ? sib : mod_rm) & 7) == 5;
  return 2 + has_sib + (mod == 1 ? 1 : 0) + (mod == 2 || absolute ? 4 : 0);
}

CallShape X86CallEnding(std::string_view code) {
  if (code.size() >= 5 && code[code.size() - 5] == '\xe8') {
    return {.is_call = true, .target = static_cast<int32_t>(LeadingWord(code.substr(code.size() - 4)))};
  }
  for (size_t length = 2; length <= code.size(); ++length) {
    ByteReader call(AsBytes(code.substr(code.size() - length)));
    const uint8_t opcode = call.U8();
    const uint8_t mod_rm = call.U8();
    if (opcode == 0xff && (mod_rm >> 3 & 7) == 2 && X86IndirectCallLength(mod_rm, call.U8()) == length) {
      return {.is_call = true};
    }
  }
  return {};
}

// The distance of a `b` or `bl`, from its end.
int64_t Aarch64BranchDistance(uint32_t instruction) {
  return (static_cast<int32_t>(instruction << 6) >> 4) - 4;
}

std::string_view AfterEndBranch(std::string_view code) {
  return code.starts_with("\xf3\x0f\x1e") ? code.substr(std::min<size_t>(4, code.size())) : code;
}

CallShape Aarch64CallEnding(std::string_view code) {
  if (code.size() < 4) return {};
  const uint32_t instruction = LeadingWord(code.substr(code.size() - 4));
  const bool branch_and_link = (instruction & 0xfc000000) == 0x94000000;
  if (branch_and_link) return {.is_call = true, .target = Aarch64BranchDistance(instruction)};
  return {.is_call = (instruction & 0xfefff000) == 0xd63f0000};  // blr, and its authenticating forms.
}

LeafShape X86LeafShape(std::string_view before, std::string_view after) {
  before = AfterEndBranch(before);
  if (before.empty() || after.starts_with('\xc3')) return LeafShape::kFrameless;
  if (before == "\x55") return LeafShape::kFramePushed;
  // The two encodings of `mov %rsp, %rbp`, less the prefix that 32-bit code lacks.
  const bool framed = before.find("\x89\xe5") != before.npos || before.find("\x8b\xec") != before.npos;
  return framed ? LeafShape::kFramed : LeafShape::kMaybeFrameless;
}

LeafShape Aarch64LeafShape(std::string_view before, std::string_view after) {
  if (before.empty() || LeadingWord(after) == 0xd65f03c0) return LeafShape::kFrameless;  // ret
  for (size_t offset = 0; offset < before.size(); offset += 4) {
    const bool sets_frame_pointer = (LeadingWord(before.substr(offset)) & 0xffc003ff) == 0x910003fd;
    if (sets_frame_pointer) return LeafShape::kFramed;
  }
  return LeafShape::kMaybeFrameless;
}

// In a signal frame, the stack pointer is at a ucontext, whose registers start after its flags, link and
// stack.
constexpr int64_t kX86SavedContext = 40;
// A siginfo, the head of a ucontext and the fault address come first.
constexpr int64_t kAarch64SavedContext = 128 + 176 + 8;

// The kernel saved the registers in `order`, starting `offset` bytes above the stack pointer.
FrameRule SavedContextRule(const Architecture& architecture, int64_t offset, std::span<const uint8_t> order) {
  FrameRule rule{.cfa_register = architecture.stack_pointer,
                 .return_address = architecture.program_counter,
                 .signal_frame = true};
  for (const uint8_t number : order) {
    rule.registers.push_back({.number = number, .kind = RegisterRule::Kind::kAtCfaOffset, .offset = offset});
    offset += architecture.word_size;
  }
  return rule;
}

}  // namespace

CallShape CallEnding(Arch arch, std::string_view code) {
  if (IsX86(arch)) return X86CallEnding(code);
  return arch == Arch::kAarch64 ? Aarch64CallEnding(code) : CallShape();
}

std::optional<int64_t> SoleJumpDistance(Arch arch, std::string_view function) {
  if (function.size() > kSoleJumpBytes) return std::nullopt;
  if (arch == Arch::kAarch64 && function.size() >= 4) {
    const uint32_t last = LeadingWord(function.substr(function.size() - 4));
    return last >> 26 == 5 ? std::optional(Aarch64BranchDistance(last)) : std::nullopt;
  }
  ByteReader reader(AsBytes(AfterEndBranch(function)));
  const uint8_t opcode = reader.U8();
  if (!IsX86(arch) || (opcode != 0xe9 && opcode != 0xeb)) return std::nullopt;
  const int32_t distance = opcode == 0xe9 ? reader.Read<int32_t>() : int32_t{reader.Read<int8_t>()};
  return distance - static_cast<int64_t>(reader.rest().size());
}

LeafShape LeafShapeOf(Arch arch, std::string_view before, std::string_view after) {
  if (IsX86(arch)) return X86LeafShape(before, after);
  return arch == Arch::kAarch64 ? Aarch64LeafShape(before, after) : LeafShape::kFramed;
}

FrameRule FramelessRule(const Architecture& architecture, LeafShape shape) {
  if (const uint8_t link = architecture.link_register; link != kNoRegister) {
    return {.cfa_register = architecture.stack_pointer,
            .return_address = link,
            .registers = {{.number = link, .kind = RegisterRule::Kind::kInRegister, .offset = link}}};
  }
  const int64_t word = architecture.word_size;
  const uint8_t pc = architecture.program_counter;
  return {.cfa_register = architecture.stack_pointer,
          .cfa_offset = shape == LeafShape::kFramePushed ? 2 * word : word,
          .return_address = pc,
          .registers = {{.number = pc, .kind = RegisterRule::Kind::kAtCfaOffset, .offset = -word}}};
}

size_t OpeningStackMoveLength(Arch arch, std::string_view function) {
  if (arch == Arch::kAarch64) {
    const uint32_t first = LeadingWord(function);
    const bool pushes_pair = (first & 0xfbe003e0) == 0xa9a003e0;
    const bool subtracts = (first & 0xff8003ff) == 0xd10003ff;
    return pushes_pair || subtracts ? 4 : 0;
  }
  const std::string_view code = AfterEndBranch(function);
  if (arch != Arch::kX86_64 || code.size() < 2) return 0;
  const bool has_prefix = code[0] == '\x41';
  const size_t length = (code[has_prefix] & 0xf8) == 0x50  ? 1 + has_prefix  // push
                        : code.starts_with("\x48\x83\xec") ? 4               // sub, in two sizes
                        : code.starts_with("\x48\x81\xec") ? 7
                                                           : 0;
  return length == 0 ? 0 : length + function.size() - code.size();
}

std::optional<uint64_t> SavedStackPointerOffset(Arch arch) {
  if (arch == Arch::kX86_64) return kX86SavedContext + 15 * 8;
  if (arch == Arch::kAarch64) return kAarch64SavedContext + 31 * 8;
  return std::nullopt;
}

std::optional<FrameRule> SignalReturnRule(Arch arch, std::string_view code) {
  if (arch == Arch::kX86_64 && code.starts_with("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"sv)) {
    static constexpr std::array<uint8_t, 17> kOrder = {8, 9, 10, 11, 12, 13, 14, 15, 5,
                                                       4, 6, 3,  1,  0,  2,  7,  16};
    return SavedContextRule(kX86_64Architecture, kX86SavedContext, kOrder);
  }
  if (arch == Arch::kAarch64 && code.starts_with("\x68\x11\x80\xd2\x01\x00\x00\xd4"sv)) {
    return SavedContextRule(kAarch64Architecture, kAarch64SavedContext, kArmPerfToDwarf);
  }
  return std::nullopt;
}

}  // namespace ptop
