#include "collector/runtimes/v8/instructions.h"

#include <optional>
#include <string>

#include "arch/code_shapes.h"

namespace ptop::v8 {

uint32_t FrameSetUpSize(Arch arch, std::string_view first_instructions) {
  // `stp fp, lr, [sp, #-16]!; mov fp, sp`, or `push rbp; mov rbp, rsp`.
  const std::string_view set_up =
      arch == Arch::kAarch64 ? std::string_view("\xfd\x7b\xbf\xa9\xfd\x03\x00\x91", 8) : "\x55\x48\x89\xe5";
  const size_t found = first_instructions.find(set_up);
  return found == std::string_view::npos ? 0 : found + set_up.size();
}

bool IsInEpilogue(Arch arch, ProcessMemory& memory, uint64_t pc) {
  constexpr size_t kLongestEpilogue = 32;
  const std::string before =
      memory.Text(pc - kLongestEpilogue, kLongestEpilogue, kLongestEpilogue).value_or("");
  // `ldp fp, lr, [sp], #16`, or `mov rsp, rbp; pop rbp`.
  const std::string_view tear_down = arch == Arch::kAarch64 ? "\xfd\x7b\xc1\xa8" : "\x48\x8b\xe5\x5d";
  const size_t found = before.rfind(tear_down);
  if (found == std::string::npos) return false;
  const std::string_view since = std::string_view(before).substr(found + tear_down.size());
  // It ends with a plain `ret`, or is only a `ret` that drops the arguments.
  if (arch == Arch::kAarch64) return since.find("\xc0\x03\x5f\xd6") == std::string_view::npos;
  return since.find('\xc3') == std::string_view::npos && !since.starts_with('\xc2');
}

bool IsAfterCall(Arch arch, ProcessMemory& memory, uint64_t address) {
  const std::optional<std::string> before = memory.Text(address - kCallBytes, kCallBytes, kCallBytes);
  return before && CallEnding(arch, *before).is_call;
}

}  // namespace ptop::v8
