#include "collector/runtimes/v8/heap.h"

#include <algorithm>
#include <span>

namespace ptop::v8 {
namespace {

constexpr int kMapInstanceType = 12;
constexpr int kArrayLength = 8;
constexpr int kArrayHeaderSize = 16;
constexpr size_t kMostKnownMaps = 1024;

}  // namespace

int Heap::TypeOfMap(Tagged map) {
  if (const auto known = types_by_map_.find(map); known != types_by_map_.end()) return known->second;
  struct MapStart {
    Tagged map;
    std::array<char, kMapInstanceType - sizeof(Tagged)> unused;
    uint16_t type;
  };
  const auto read = [this](Tagged object) {
    return IsObject(object) ? memory_.Get<MapStart>(AddressOf(object)) : std::nullopt;
  };
  const std::optional<MapStart> own = read(map);
  const std::optional<MapStart> meta = own ? read(own->map) : std::nullopt;
  if (!meta || meta->type != types().map || meta->map != own->map) return -1;
  if (types_by_map_.size() >= kMostKnownMaps) types_by_map_.clear();
  return types_by_map_[map] = own->type;
}

std::optional<Object> Heap::ReadAny(Tagged object, size_t size) {
  Object read;
  if (!IsObject(object) || size > read.bytes.size() ||
      !memory_.Read(AddressOf(object), std::as_writable_bytes(std::span(read.bytes).first(size)))) {
    return std::nullopt;
  }
  read.type = TypeOfMap(read.At(0));
  return read.type < 0 ? std::nullopt : std::optional(read);
}

std::optional<Object> Heap::Read(Tagged object, int type, size_t size) {
  const std::optional<Object> read = ReadAny(object, size);
  return read && read->type == type ? read : std::nullopt;
}

bool Heap::IsUndefined(Tagged object) { return Read(object, types().oddball, sizeof(Tagged)).has_value(); }

std::optional<std::string> Heap::ReadBytes(Tagged array, size_t limit) {
  const std::optional<Object> header = ReadAny(array, kArrayHeaderSize);
  if (!header || (header->type != types().byte_array && header->type != types().trusted_byte_array))
    return std::nullopt;
  return memory_.Text(AddressOf(array) + kArrayHeaderSize, header->At(kArrayLength) >> 32, limit);
}

std::optional<Elements> Heap::ReadElements(Tagged array, size_t most) {
  const std::optional<Object> header = ReadAny(array, kArrayHeaderSize);
  const std::array kinds = {types().fixed_array, types().trusted_fixed_array, types().protected_fixed_array,
                            types().weak_fixed_array, types().trusted_weak_fixed_array};
  if (!header || std::find(kinds.begin(), kinds.end(), header->type) == kinds.end()) return std::nullopt;
  const size_t size = std::min<size_t>(header->At(kArrayLength) >> 32, most) * sizeof(Tagged);
  std::optional<std::string> bytes = memory_.Text(AddressOf(array) + kArrayHeaderSize, size, size);
  return bytes ? std::optional(Elements(*std::move(bytes))) : std::nullopt;
}

}  // namespace ptop::v8
