#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "collector/runtimes/process_memory.h"

namespace ptop::hotspot {

// Where one of the JVM's C++ objects keeps an integer or a pointer.
struct Field {
  bool exists() const { return width != 0; }
  uint64_t end() const { return offset + width; }
  // From a copy of the object. Zero if the copy is too short.
  uint64_t In(std::string_view object) const;
  // Zero if it cannot be read. A static field needs no object.
  uint64_t Read(ProcessMemory& memory, uint64_t object = 0) const;

  uint64_t offset = 0;  // A static field's address.
  uint8_t width = 0;
};

// The addresses of libjvm's variables whose names start with kTablePrefix, by the rest of the name.
using TableSymbols = absl::flat_hash_map<std::string, uint64_t>;
inline constexpr std::string_view kTablePrefix = "gHotSpotVM";

// The description of its own types that HotSpot exports for debuggers.
class VmStructs {
 public:
  // Whatever can be read: the tables are filled in while the library is being loaded.
  VmStructs(ProcessMemory& memory, const TableSymbols& symbols);

  // Such as "Method::_constMethod". One that is neither an integer nor a pointer counts as a byte.
  Field FieldNamed(const std::string& name) const;
  // Zero for an unknown type.
  uint64_t SizeOf(const std::string& type) const;

 private:
  absl::flat_hash_map<std::string, Field> fields_;
  absl::flat_hash_map<std::string, uint64_t> sizes_;
};

}  // namespace ptop::hotspot
