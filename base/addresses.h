#pragma once

#include <compare>
#include <cstdint>
#include <utility>

namespace ptop {

// A position in one address space. Positions in different spaces do not mix.
template <typename Space>
struct Address {
  uint64_t value = 0;

  constexpr auto operator<=>(const Address&) const = default;
  constexpr Address operator+(uint64_t bytes) const { return {value + bytes}; }
  constexpr Address operator-(uint64_t bytes) const { return {value - bytes}; }
  constexpr uint64_t operator-(Address other) const { return value - other.value; }

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, Address address) {
    return Hash::combine(std::move(hash), address.value);
  }
};

// Where a running process, or the kernel, has something.
using RuntimeAddress = Address<struct RuntimeSpace>;
// The virtual address that an ELF file's symbols, CFI and DWARF speak of.
using ElfAddress = Address<struct ElfSpace>;
using FileOffset = Address<struct FileSpace>;

}  // namespace ptop
