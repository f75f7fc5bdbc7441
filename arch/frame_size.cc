#include "arch/frame_size.h"

#include <algorithm>

#include "base/byte_reader.h"

namespace ptop {
namespace {

uint64_t CountLeadingPushes(std::string_view code) {
  for (uint64_t pushes = 0;; ++pushes) {
    if (code.starts_with('\x41')) code.remove_prefix(1);  // For R8 to R15.
    if (code.empty() || (code.front() & 0xf8) != 0x50) return pushes;
    code.remove_prefix(1);
  }
}

// Of the first `sub $N, %rsp`, or of the `add $-128, %rsp` that compilers use for that one size.
uint64_t FirstStackGrowth(std::string_view code, bool is_64_bit) {
  for (size_t at = is_64_bit; at + 2 < code.size(); ++at) {
    if (is_64_bit && code[at - 1] != '\x48') continue;
    const std::string_view rest = code.substr(at);
    ByteReader operand(AsBytes(rest.substr(2)));
    if (rest.starts_with("\x83\xec")) return operand.U8();
    if (rest.starts_with("\x81\xec")) return operand.U32();
    if (rest.starts_with("\x83\xc4\x80")) return 128;
  }
  return 0;
}

}  // namespace

std::optional<uint64_t> BytesBelowFramePointer(const Architecture& architecture, std::string_view code,
                                               const FrameRule* rule) {
  if (architecture.arch != Arch::kX86_64 && architecture.arch != Arch::kI386) return std::nullopt;
  // The two encodings of `mov %rsp, %rbp`, less the prefix that 32-bit code lacks.
  const size_t set_at = std::min(code.find("\x89\xe5"), code.find("\x8b\xec"));
  if (set_at == code.npos) return std::nullopt;
  code.remove_prefix(set_at + 2);
  // Compilers put other instructions among the pushes, but the rule tells where the last one went.
  auto pushed = static_cast<int64_t>(CountLeadingPushes(code) * architecture.word_size);
  if (rule != nullptr) {
    for (const RegisterRule& saved : rule->registers) {
      if (saved.kind == RegisterRule::Kind::kAtCfaOffset)
        pushed = std::max(pushed, -saved.offset - rule->cfa_offset);
    }
  }
  return pushed + FirstStackGrowth(code, architecture.word_size == 8);
}

}  // namespace ptop
