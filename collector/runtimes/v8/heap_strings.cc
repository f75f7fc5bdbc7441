#include "collector/runtimes/v8/heap_strings.h"

#include <algorithm>
#include <cstring>

#include "base/utf8.h"

namespace ptop::v8 {
namespace {

// A string's instance type is a set of bits.
constexpr int kFirstNonString = 128;
constexpr int kShapeMask = 7;
constexpr int kOneByteBit = 8;
constexpr int kUncachedBit = 16;  // Only a C++ call could tell where its characters are.
enum StringShape { kSequential = 0, kJoined = 1, kExternal = 2, kSliced = 3, kForwarding = 5 };

constexpr int kStringLength = 12;
constexpr int kStringHeaderSize = 16;
constexpr int kMostStringParts = 64;

class StringReader {
 public:
  explicit StringReader(Heap& heap) : heap_(heap) {}

  // Appends what the string has of the range, and gives its whole length.
  std::optional<uint32_t> Append(Tagged string, uint64_t from, uint64_t end) {
    const std::optional<Object> header =
        --parts_left_ >= 0 ? heap_.ReadAny(string, kStringHeaderSize) : std::nullopt;
    if (!header || header->type >= kFirstNonString) return std::nullopt;
    const auto length = header->At<uint32_t>(kStringLength);
    end = std::min<uint64_t>(end, length);
    const bool read =
        from >= end || AppendBody(AddressOf(string) + kStringHeaderSize, header->type, from, end);
    return read ? std::optional(length) : std::nullopt;
  }

  std::u16string units;

 private:
  bool AppendBody(uint64_t body, int type, uint64_t from, uint64_t end) {
    const auto word = [&](size_t index) {
      return heap_.memory().Get(body + index * sizeof(Tagged)).value_or(0);
    };
    switch (type & kShapeMask) {
      case kSequential:
        return AppendCharacters(body, type, from, end);
      case kExternal:
        return (type & kUncachedBit) == 0 && AppendCharacters(word(1), type, from, end);
      case kForwarding:
        return Append(word(0), from, end).has_value();
      case kSliced: {
        const uint64_t start = word(1) >> 32;
        return Append(word(0), start + from, start + end).has_value();
      }
      case kJoined: {
        const std::optional<uint32_t> first = Append(word(0), from, end);
        return first &&
               (end <= *first || Append(word(1), std::max<uint64_t>(from, *first) - *first, end - *first));
      }
      default:
        return false;
    }
  }

  bool AppendCharacters(uint64_t address, int type, uint64_t from, uint64_t end) {
    const size_t width = (type & kOneByteBit) != 0 ? 1 : 2, count = end - from, before = units.size();
    const std::optional<std::string> bytes =
        heap_.memory().Text(address + from * width, count * width, count * width);
    if (address == 0 || !bytes) return false;
    units.resize(before + count);
    if (width == 2) {
      std::memcpy(&units[before], bytes->data(), bytes->size());
    } else {
      std::transform(bytes->begin(), bytes->end(), &units[before],
                     [](unsigned char latin1) { return latin1; });
    }
    return true;
  }

  Heap& heap_;
  int parts_left_ = kMostStringParts;
};

}  // namespace

std::optional<std::u16string> ReadUnits(Heap& heap, Tagged string, uint32_t from, uint32_t most) {
  StringReader reader(heap);
  if (!reader.Append(string, from, uint64_t{from} + most)) return std::nullopt;
  return std::move(reader.units);
}

std::optional<std::string> ReadString(Heap& heap, Tagged string, uint32_t most) {
  const std::optional<std::u16string> units = ReadUnits(heap, string, 0, most);
  if (!units) return std::nullopt;
  constexpr char32_t kHigh = 0xd800, kLow = 0xdc00, kHalf = 0x3ff, kReplacement = 0xfffd;
  std::string text;
  for (size_t index = 0; index < units->size(); ++index) {
    char32_t character = (*units)[index];
    const char32_t next = (*units)[index + 1];
    if ((character & ~kHalf) == kHigh && (next & ~kHalf) == kLow) {
      character = 0x10000 + ((character & kHalf) << 10) + (next & kHalf);
      ++index;
    } else if (character >= kHigh && character <= kLow + kHalf) {
      character = kReplacement;
    }
    AppendUtf8(character, text);
  }
  return text;
}

}  // namespace ptop::v8
