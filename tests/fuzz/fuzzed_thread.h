#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "arch/architecture.h"
#include "base/byte_reader.h"

namespace ptop {

// Random bytes would seldom point anywhere. So a word of the input is a byte that chooses a region, and three
// for the place in it. A number is those three alone; a wide one has eight more bytes.
enum FuzzedRegion : uint8_t {
  kLibcRegion,
  kProgramRegion,
  kGoRegion,
  kArmRegion,
  kJitRegion,
  kStackRegion,
  kNumberRegion,
  kWideRegion
};
inline constexpr uint64_t kRegionBytes = 1 << 24;

inline uint64_t StartOfRegion(uint8_t region) { return (region + 1) * 4 * kRegionBytes; }
std::string FuzzedWord(uint8_t region, uint32_t place);
uint64_t ReadFuzzedWord(ByteReader& reader);

struct FuzzedThread {
  // Its registers, and then its stack to the end of the input.
  FuzzedThread(const Architecture& architecture, ByteReader& reader);

  std::vector<uint64_t> registers;
  std::vector<std::byte> stack;
};

// Every register but the program counter points into a stack that is full of one return address.
std::string SeedThread(const Architecture& architecture, const std::string& pc, const std::string& caller);

// Reads a rule, with DWARF expressions, and a thread. Returns whether the rule leads to a caller.
bool StepByFuzzedRule(const Architecture& architecture, ByteReader reader);
std::string SeedRule(const Architecture& architecture);

}  // namespace ptop
