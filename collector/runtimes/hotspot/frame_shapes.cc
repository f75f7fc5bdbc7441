#include "collector/runtimes/hotspot/frame_shapes.h"

#include <algorithm>

namespace ptop::hotspot {
namespace {

using std::string_view_literals::operator""sv;

namespace x86 {

constexpr uint8_t kRax = 0, kRbx = 3, kR13 = 13;

struct Opcode {
  std::string_view start;
  size_t length;
};

// What may stand between `pop rbp` and `ret`.
constexpr Opcode kBeforeReturn[] = {
    {"\x49\x3b\x67"sv, 4}, {"\x49\x3b\xa7"sv, 7},  // cmp rsp, [r15 + n]: the safepoint poll.
    {"\x4d\x8b\x57"sv, 4}, {"\x4d\x8b\x97"sv, 7},  // mov r10, [r15 + n]: the poll up to JDK 15,
    {"\x41\x85\x02"sv, 3},                         // with test [r10], eax.
    {"\x49\x83\x7f"sv, 5}, {"\x49\x81\x7f"sv, 8},  // cmp [r15 + n], 0: a native method's exception.
    {"\x0f\x87"sv, 6},     {"\x0f\x85"sv, 6},      // ja, jne
    {"\xc5\xf8\x77"sv, 3},                         // vzeroupper
    {"\x90"sv, 1},         {"\x66"sv, 1},          // The rest is padding.
    {"\x0f\x1f\x00"sv, 3}, {"\x0f\x1f\x40"sv, 4}, {"\x0f\x1f\x44"sv, 5},
    {"\x0f\x1f\x80"sv, 7}, {"\x0f\x1f\x84"sv, 8}};

std::optional<FrameShape> AfterPrologue(std::string_view executed, uint64_t frame_bytes) {
  FrameShape shape{sizeof(uint64_t), false};
  while (!executed.empty()) {
    size_t length = 0;
    if (executed.starts_with("\x89\x84\x24")) {  // mov [rsp - n], eax: the test for stack overflow.
      length = 7;
    } else if (executed.starts_with('\x55')) {  // push rbp
      shape = {shape.bytes + sizeof(uint64_t), true};
      length = 1;
    } else if (executed.starts_with("\x48\x8b\xec") ||
               executed.starts_with("\x48\x89\xe5")) {  // mov rbp, rsp
      length = 3;
    } else if (executed.starts_with("\x48\x83\xec")) {  // sub rsp, n
      shape.bytes += ValueAt<uint8_t>(executed, 3);
      length = 4;
    } else if (executed.starts_with("\x48\x81\xec")) {
      shape.bytes += ValueAt<uint32_t>(executed, 3);
      length = 7;
    }
    if (length == 0 || length > executed.size()) return std::nullopt;
    executed.remove_prefix(length);
  }
  return shape == FrameShape{frame_bytes, true} ? std::nullopt : std::optional(shape);
}

std::optional<FrameShape> BeforeEpilogue(std::string_view ahead) {
  if (ahead.starts_with('\x5d')) return FrameShape{2 * sizeof(uint64_t), true};  // pop rbp
  while (!ahead.starts_with('\xc3')) {                                           // ret
    const auto* const opcode = std::ranges::find_if(
        kBeforeReturn, [ahead](const Opcode& each) { return ahead.starts_with(each.start); });
    if (opcode == std::end(kBeforeReturn) || opcode->length > ahead.size()) return std::nullopt;
    ahead.remove_prefix(opcode->length);
  }
  return FrameShape{sizeof(uint64_t), false};
}

bool EndsInCall(std::string_view code) {
  const auto from_end = [code](size_t back) { return ValueAt<uint8_t>(code, code.size() - back); };
  return from_end(5) == 0xe8 || (from_end(6) == 0xff && from_end(5) == 0x15) ||
         (from_end(2) == 0xff && (from_end(1) & 0xf8) == 0xd0);
}

constexpr uint8_t kReturnAddressRegisters[] = {kRax, kR13};
constexpr uint8_t kCallerSpRegisters[] = {kR13, kRbx};
constexpr FrameConventions kConventions = {.after_prologue = AfterPrologue,
                                           .before_epilogue = BeforeEpilogue,
                                           .ends_in_call = EndsInCall,
                                           .frameless = {sizeof(uint64_t), false},
                                           .link_register = kNoRegister,
                                           .code_address_mask = UINT64_MAX,
                                           .bytecode_pointer_offset = 64,
                                           .fixed_frame_bytes = 72,
                                           .bytecode_pointer_register = kR13,
                                           .return_address_registers = kReturnAddressRegisters,
                                           .caller_sp_registers = kCallerSpRegisters};

}  // namespace x86

namespace a64 {

constexpr uint32_t kPushRecord = 0xa9bf7bfd;  // stp x29, x30, [sp, #-16]!
constexpr uint32_t kPopRecord = 0xa8c17bfd;   // ldp x29, x30, [sp], #16
constexpr uint32_t kReturn = 0xd65f03c0;

bool StoresRecord(uint32_t code) { return (code & 0xffc07fff) == 0xa9007bfd; }  // stp x29, x30, [sp, #n]
bool LowersSp(uint32_t code) { return (code & 0xff8003ff) == 0xd10003ff; }      // sub sp, sp, #n
// add or sub, of an immediate or a register.
bool WritesSp(uint32_t code) {
  return (code & 0xbf80001f) == 0x9100001f || (code & 0xbfe0001f) == 0x8b20001f;
}
bool Jumps(uint32_t code) { return (code & 0x7c000000) == 0x14000000 || (code & 0xfe000000) == 0xd6000000; }

std::optional<FrameShape> AfterPrologue(std::string_view executed, uint64_t frame_bytes) {
  FrameShape shape{0, false};
  for (size_t at = 0; at < executed.size(); at += sizeof(uint32_t)) {
    const auto code = ValueAt<uint32_t>(executed, at);
    if (code == kPushRecord) shape.bytes += 2 * sizeof(uint64_t);
    if (LowersSp(code)) shape.bytes += uint64_t{code >> 10 & 0xfff} << (12 * (code >> 22 & 1));
    shape.has_saved |= code == kPushRecord || StoresRecord(code);
    if (shape.has_saved && shape.bytes >= frame_bytes) return std::nullopt;
  }
  return shape;
}

std::optional<FrameShape> BeforeEpilogue(std::string_view ahead) {
  for (size_t at = 0; at < ahead.size(); at += sizeof(uint32_t)) {
    const auto code = ValueAt<uint32_t>(ahead, at);
    if (code == kPopRecord) return FrameShape{2 * sizeof(uint64_t), true};
    if (code == kReturn) return FrameShape{0, false};
    if (WritesSp(code) || Jumps(code)) break;
  }
  return std::nullopt;
}

bool EndsInCall(std::string_view code) {
  const auto last = ValueAt<uint32_t>(code, code.size() - sizeof(uint32_t));
  return (last & 0xfc000000) == 0x94000000 || (last & 0xfffffc1f) == 0xd63f0000;  // bl, blr
}

// The caller's stack pointer comes in x13, or in x19 in later versions, and leaves in x9 or x20.
constexpr uint8_t kCallerSpRegisters[] = {13, 19, 9, 20};
constexpr FrameConventions kConventions = {.after_prologue = AfterPrologue,
                                           .before_epilogue = BeforeEpilogue,
                                           .ends_in_call = EndsInCall,
                                           .frameless = {0, false},
                                           .link_register = 30,
                                           .code_address_mask = (uint64_t{1} << 48) - 1,
                                           .bytecode_pointer_offset = 72,
                                           .fixed_frame_bytes = 80,
                                           .bytecode_pointer_register = 22,
                                           .return_address_registers = {},
                                           .caller_sp_registers = kCallerSpRegisters};

}  // namespace a64
}  // namespace

const FrameConventions& ConventionsOf(Arch arch) {
  return arch == Arch::kAarch64 ? a64::kConventions : x86::kConventions;
}

}  // namespace ptop::hotspot
