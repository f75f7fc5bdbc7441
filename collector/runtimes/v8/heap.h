#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "collector/runtimes/process_memory.h"
#include "collector/runtimes/v8/layout.h"

namespace ptop::v8 {

// A word of V8's is a small integer in its upper half, or an object's address plus one.
using Tagged = uint64_t;

inline bool IsObject(Tagged word) { return (word & 7) == 1 && word >> 52 == 0 && word >> 16 != 0; }
inline bool IsSmallInteger(Tagged word) { return static_cast<uint32_t>(word) == 0; }
inline int32_t IntegerOf(Tagged word) { return static_cast<int32_t>(word >> 32); }
inline uint64_t AddressOf(Tagged object) { return object - 1; }

// The first bytes of an object.
struct Object {
  template <typename Value = Tagged>
  Value At(int offset) const {
    return ValueAt<Value>({bytes.data(), bytes.size()}, offset);
  }

  int type = -1;
  std::array<char, 80> bytes{};
};

// An array's elements, as they were at one moment.
class Elements {
 public:
  Elements() = default;
  explicit Elements(std::string bytes) : bytes_(std::move(bytes)) {}
  // Zero outside it.
  Tagged operator[](int64_t index) const { return index < 0 ? 0 : ValueAt(bytes_, index * sizeof(Tagged)); }

 private:
  std::string bytes_;
};

// Reads objects, and gives nothing for one that is not of the type that was asked for. The collector moves
// and frees them at any time, so that is common.
class Heap {
 public:
  Heap(ProcessMemory& memory, Layout layout) : memory_(memory), layout_(std::move(layout)) {}

  ProcessMemory& memory() { return memory_; }
  const Layout& layout() const { return layout_; }
  const Layout::Types& types() const { return layout_.types; }
  const Layout::Offsets& offsets() const { return layout_.offsets; }

  // Every object starts with its map. Negative if this is none.
  int TypeOfMap(Tagged map);
  std::optional<Object> ReadAny(Tagged object, size_t size);
  std::optional<Object> Read(Tagged object, int type, size_t size);
  // Or another of its kind, such as `null`.
  bool IsUndefined(Tagged object);
  // Of a plain or a trusted byte array.
  std::optional<std::string> ReadBytes(Tagged array, size_t limit);
  // At most `most` of them, from any kind of fixed array.
  std::optional<Elements> ReadElements(Tagged array, size_t most);

 private:
  ProcessMemory& memory_;
  const Layout layout_;
  absl::flat_hash_map<Tagged, int> types_by_map_;
};

// A check against the heap stays valid for the next batch too, as that batch's samples were taken at about
// the time of the check.
class LastCheck {
 public:
  explicit LastCheck(uint64_t batch = 0) : batch_(batch) {}
  bool HoldsIn(uint64_t batch, uint64_t lifetime = 1) const { return batch <= batch_ + lifetime; }

 private:
  uint64_t batch_;
};

}  // namespace ptop::v8
