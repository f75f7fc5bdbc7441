#include "symbols/elf/build_id.h"

#include <elf.h>

#include "base/text.h"

namespace ptop {

std::string BuildIdInNotes(Bytes notes, uint64_t alignment) {
  constexpr size_t kLongestBuildId = 64;
  const size_t unit = alignment == 8 ? 8 : 4;
  ByteReader reader(notes);
  const auto take_padded = [&](uint32_t size) {
    const Bytes field = reader.Take(size);
    reader.Take((unit - (notes.size() - reader.rest().size()) % unit) % unit);
    return field;
  };
  while (!reader.rest().empty()) {
    const uint32_t name_size = reader.U32();
    const uint32_t value_size = reader.U32();
    const uint32_t type = reader.U32();
    const std::string_view name = AsText(take_padded(name_size));
    const Bytes value = take_padded(value_size);
    if (type == NT_GNU_BUILD_ID && name == std::string_view("GNU\0", 4) && value.size() <= kLongestBuildId)
      return HexOf(value);
  }
  return "";
}

}  // namespace ptop
