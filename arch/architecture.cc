#include "arch/architecture.h"

#include <elf.h>

#include "arch/arm.h"
#include "arch/x86.h"
#include "base/text.h"

namespace ptop {

std::optional<int> Architecture::PerfRegisterNamed(std::string_view wanted) const {
  for (size_t number = 0; number < perf_names.size(); ++number) {
    if (Lowercase(perf_names[number]) == Lowercase(wanted)) return static_cast<int>(number);
  }
  return std::nullopt;
}

const Architecture& ArchitectureOf(Arch arch) {
  static constexpr Architecture kUnknownArchitecture{.name = "unknown"};
  switch (arch) {
    case Arch::kX86_64:
      return kX86_64Architecture;
    case Arch::kI386:
      return kI386Architecture;
    case Arch::kAarch64:
      return kAarch64Architecture;
    case Arch::kArm:
      return kArmArchitecture;
    default:
      return kUnknownArchitecture;
  }
}

Arch HostArch() {
#if defined(__x86_64__)
  return Arch::kX86_64;
#elif defined(__i386__)
  return Arch::kI386;
#elif defined(__aarch64__)
  return Arch::kAarch64;
#elif defined(__arm__)
  return Arch::kArm;
#else
  return Arch::kUnknown;
#endif
}

Arch ArchNamed(std::string_view machine) {
  if (machine == "x86_64" || machine == "amd64") return Arch::kX86_64;
  if (machine.ends_with("86")) return Arch::kI386;
  if (machine.starts_with("aarch64") || machine == "arm64") return Arch::kAarch64;
  if (machine.starts_with("arm")) return Arch::kArm;
  return Arch::kUnknown;
}

Arch ArchOfElfMachine(int e_machine) {
  switch (e_machine) {
    case EM_X86_64:
      return Arch::kX86_64;
    case EM_386:
      return Arch::kI386;
    case EM_AARCH64:
      return Arch::kAarch64;
    case EM_ARM:
      return Arch::kArm;
    default:
      return Arch::kUnknown;
  }
}

}  // namespace ptop
