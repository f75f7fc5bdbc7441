#pragma once

#include <vector>

#include "symbols/elf/elf_file.h"

namespace ptop {

// The code, unwind data and dynamic symbols of a file whose section headers were removed.
std::vector<ElfSection> ImpliedSections(const ElfFile& elf);

}  // namespace ptop
