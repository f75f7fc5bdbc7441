#pragma once

#include <optional>

#include "collector/modules/address_space.h"
#include "symbols/binary.h"

namespace ptop {

// Some programs copy their text to anonymous or huge pages, and map those in its place. Whether this mapping
// could be such a copy:
bool MayHoldMovedText(const Mapping& mapping);

// If `copy` holds text of `binary`, of which `part` is a mapping in the same process, this gives it as a
// mapping of that file. The process's memory decides if it can be read; `tid` is zero where it may not be.
// Otherwise the place must leave no doubt, since a JIT may be given the addresses of a library that was
// unloaded.
std::optional<Mapping> AsMovedText(const Mapping& copy, const Mapping& part, Binary& binary, int tid);

}  // namespace ptop
