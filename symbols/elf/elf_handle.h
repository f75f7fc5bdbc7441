#pragma once

#include <gelf.h>

#include <cstddef>
#include <memory>

#include "base/byte_reader.h"

namespace ptop {

struct ElfCloser {
  void operator()(Elf* elf) const { elf_end(elf); }
};
using ElfHandle = std::unique_ptr<Elf, ElfCloser>;

// libelf only ever sees memory, never a descriptor, so that all reading goes through TargetFile.
inline ElfHandle ElfInMemory(std::byte* image, size_t size) {
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  return ElfHandle(elf_memory(reinterpret_cast<char*>(image), size));
}

}  // namespace ptop
