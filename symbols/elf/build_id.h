#pragma once

#include <cstdint>
#include <string>

#include "base/byte_reader.h"

namespace ptop {

// Hexadecimal, or empty. It takes bare notes, as the kernel's own come in no ELF file.
std::string BuildIdInNotes(Bytes notes, uint64_t alignment);

}  // namespace ptop
