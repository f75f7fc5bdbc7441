#include "collector/runtimes/ruby/objects.h"

#include <array>

namespace ptop::ruby {
namespace {

constexpr size_t kLongestString = 4096;
// An object starts with flags, whose lowest are its type.
constexpr uint64_t kTypeMask = 0x1f, kClass = 2, kModule = 3, kString = 5, kArray = 7;
// Set in a string whose text is elsewhere, and in an array whose elements are not.
constexpr uint64_t kStorageFlag = 1 << 13;
constexpr int kLength = 16, kStringPointer = 24, kArrayElements = 16, kArrayPointer = 32, kObjectBytes = 40;

}  // namespace

std::optional<std::string> Objects::String(uint64_t address) {
  const std::string object = memory_.Text(address, kObjectBytes, SIZE_MAX).value_or("");
  const uint64_t flags = ValueAt(object, 0);
  if ((flags & kTypeMask) != kString) return std::nullopt;
  if ((flags & kStorageFlag) != 0)
    return memory_.Text(ValueAt(object, kStringPointer), ValueAt(object, kLength), kLongestString);
  // 3.1 has a short one's length in its flags, and its text in the length's place.
  const uint64_t length = layout_.string_text == kLength ? flags >> 14 & 31 : ValueAt(object, kLength);
  return memory_.Text(address + layout_.string_text, length, kLongestString);
}

std::optional<uint64_t> Objects::Element(uint64_t array, uint64_t index) {
  const std::string object = memory_.Text(array, kObjectBytes, SIZE_MAX).value_or("");
  const uint64_t flags = ValueAt(object, 0);
  const bool is_embedded = (flags & kStorageFlag) != 0;
  if ((flags & kTypeMask) != kArray || index >= (is_embedded ? flags >> 15 & 127 : ValueAt(object, kLength)))
    return std::nullopt;
  return memory_.Get((is_embedded ? array + kArrayElements : ValueAt(object, kArrayPointer)) + 8 * index);
}

std::string Objects::NameOfClass(uint64_t address) {
  const uint64_t type = memory_.Get(address).value_or(0) & kTypeMask;
  if (type != kClass && type != kModule) return "";
  const std::string name = String(memory_.Get(address + layout_.class_name).value_or(0)).value_or("");
  // One that is in an anonymous class has that one's address in its name.
  return name.starts_with('#') ? "" : name;
}

std::string Objects::PrefixOf(uint64_t owner) {
  if (layout_.class_name == 0) return "";
  const uint64_t flags = memory_.Get(owner).value_or(0);
  const bool is_singleton = (flags & kTypeMask) == kClass && (flags & layout_.singleton_flag) != 0;
  const std::string name =
      NameOfClass(is_singleton ? memory_.Get(owner + layout_.class_attached).value_or(0) : owner);
  return name.empty() ? "" : name + (is_singleton ? '.' : '#');
}

// The table is an array of arrays, which have a name and a symbol for each of 512 numbers.
std::optional<std::string> Objects::NameIn(uint64_t symbols, uint64_t id) {
  constexpr uint64_t kNumbersInArray = 512, kMostOperators = 256;
  // Other ids have their kind in their lowest four bits.
  const uint64_t number = id < kMostOperators ? id : id >> 4;
  const std::optional<uint64_t> names = Element(memory_.Get(symbols).value_or(0), number / kNumbersInArray);
  const std::optional<uint64_t> name = names ? Element(*names, number % kNumbersInArray * 2) : std::nullopt;
  return name ? String(*name) : std::nullopt;
}

bool Objects::FindSymbols(uint64_t variable) {
  constexpr uint64_t kPage = 4096, kMostPages = 64, kMostSymbols = 1 << 28;
  for (uint64_t back = 0; symbols_ == 0 && back < kMostPages; ++back) {
    const uint64_t page = (variable / kPage - back) * kPage;
    const auto words = memory_.Get<std::array<uint64_t, kPage / 8 + 2>>(page - 16);
    if (!words) break;
    // It follows a count and a pointer. An operator's id is its character.
    for (size_t at = 2; symbols_ == 0 && at < words->size(); ++at) {
      const uint64_t count = (*words)[at - 2], address = page + 8 * (at - 2);
      if (count > 0x80 && count < kMostSymbols && (*words)[at - 1] != 0 && (*words)[at] != 0 &&
          NameIn(address, '+') == "+")
        symbols_ = address;
    }
  }
  return symbols_ != 0;
}

}  // namespace ptop::ruby
