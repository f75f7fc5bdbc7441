#pragma once

#include <string>
#include <string_view>

#include "arch/architecture.h"

namespace ptop {

// Tiny ELF files around a table. Their code starts at kFirstFakeSection.
inline constexpr size_t kSeedCodeBytes = 128;

// A pclntab with an ordinary function, a root and one that a signal enters. `version` is 116, 118 or 120.
std::string SeedGoTable(Arch arch, int version);
// With `merged`, the table is in the section where an external linker puts it.
std::string GoBinaryAround(Arch arch, std::string_view table, bool merged = false);

// 64 bytes of .ARM.extab, and then .ARM.exidx.
std::string SeedArmTables();
std::string ArmBinaryAround(std::string_view tables);

}  // namespace ptop
