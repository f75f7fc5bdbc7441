#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collector/runtimes/hotspot/freshness.h"
#include "collector/runtimes/hotspot/vm_layout.h"
#include "collector/runtimes/runtime.h"

namespace ptop::hotspot {

struct LineStart {
  uint16_t bytecode_index;
  uint16_t line;
};

struct Method {
  // Zero if the class has no line numbers. An index outside the bytecode stands for the method's entry.
  uint32_t LineAt(uint64_t bytecode_index) const;

  LanguageFunction function;
  ProcessRange bytecode;         // Empty for a native method.
  std::vector<LineStart> lines;  // By index.
};

// Reads and remembers the JVM's Method objects. What it returns lives as long as it does.
class Methods {
 public:
  Methods(ProcessMemory& memory, const VmLayout& layout, Freshness& freshness)
      : memory_(memory), layout_(layout), freshness_(freshness) {}

  // Null unless a method is there. Classes get unloaded, so it looks again if it last did before
  // `seen_since`.
  const Method* At(uint64_t address, uint64_t seen_since);
  // One that live code points at. It has been there at least since that code was first seen.
  const Method* OfCode(uint64_t address, uint64_t code_seen_at);

  size_t bytes() const { return bytes_; }

 private:
  // What tells a method from a later one in the same place.
  struct Identity {
    bool operator==(const Identity&) const = default;

    uint64_t const_method = 0, pool = 0, klass = 0, name_symbol = 0;
    std::string class_name;
  };
  struct Headers {
    std::string const_method, pool;
  };
  struct Known {
    const Method* method;
    uint64_t seen_at, certain_from;
    const Identity* identity;
  };

  const Known* Find(uint64_t address, uint64_t seen_since);
  std::optional<Identity> Identify(uint64_t address, Headers& headers);
  const Method* Load(const Identity& identity, const Headers& headers);
  std::vector<LineStart> ReadLines(uint64_t const_method, std::string_view header);
  uint64_t PoolEntry(uint64_t pool, std::string_view header, uint64_t index);
  std::string SymbolText(uint64_t symbol);

  ProcessMemory& memory_;
  const VmLayout& layout_;
  Freshness& freshness_;
  absl::flat_hash_map<uint64_t, Known> known_;
  std::deque<Method> methods_;
  std::deque<Identity> identities_;
  size_t bytes_ = 0;
};

// No cache grows past this, even within one sample.
inline constexpr size_t kMostCacheBytes = size_t{32} << 20;

}  // namespace ptop::hotspot
