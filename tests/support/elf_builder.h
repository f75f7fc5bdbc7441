#pragma once

#include <elf.h>

#include <cstdint>
#include <string>
#include <vector>

#include "arch/architecture.h"

namespace ptop {

struct FakeSection {
  std::string name;
  std::string bytes;
  uint32_t type = SHT_PROGBITS;
  uint64_t flags = SHF_ALLOC;
};

inline constexpr uint64_t kFirstFakeSection = 0x100;

// An ELF file with one segment, in which addresses are offsets. The sections lie end to end from
// kFirstFakeSection.
std::string BuildElf(Arch arch, std::vector<FakeSection> sections);

}  // namespace ptop
