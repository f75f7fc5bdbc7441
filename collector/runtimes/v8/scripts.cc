#include "collector/runtimes/v8/scripts.h"

#include <algorithm>

#include "collector/runtimes/v8/heap_strings.h"
#include "net/url.h"

namespace ptop::v8 {
namespace {

constexpr int kScriptSource = 8;
constexpr int kScriptName = 16;
constexpr int kScriptLineOffset = 24;
constexpr int kScriptId = 64;
constexpr int kScriptSize = 72;

constexpr uint32_t kLongestFileName = 4096;
constexpr uint32_t kLongestSource = 64 << 20;
constexpr size_t kMostSourceLines = 1 << 20;

// An ES module is named by its URL.
std::string PathOfScript(std::string_view name) {
  if (!name.starts_with("file:///")) return std::string(name);
  name.remove_prefix(std::string_view("file://").size());
  return PercentDecoded(name.substr(0, name.find_first_of("?#")));
}

// V8 finds them only when a stack trace needs them, so they are seldom in the heap.
void FindLineEnds(Heap& heap, Tagged source, Script& script) {
  constexpr uint32_t kPiece = 1 << 16;
  constexpr char16_t kLineSeparator = 0x2028, kParagraphSeparator = 0x2029;
  while (script.units_read < kLongestSource && script.line_ends.size() < kMostSourceLines) {
    // One more, to see what follows a carriage return.
    const std::u16string units = ReadUnits(heap, source, script.units_read, kPiece + 1).value_or(u"");
    const uint32_t count = std::min<size_t>(units.size(), kPiece);
    for (uint32_t index = 0; index < count; ++index) {
      const char16_t unit = units[index];
      if (unit == '\n' || (unit == '\r' && units[index + 1] != '\n') || unit == kLineSeparator ||
          unit == kParagraphSeparator)
        script.line_ends.push_back(script.units_read + index);
    }
    script.units_read += count;
    if (units.size() <= kPiece) break;
  }
  script.line_ends.shrink_to_fit();
}

}  // namespace

uint32_t Script::LineAt(int64_t position) const {
  if (position < 0 || position > units_read || units_read == 0) return 0;
  const int64_t lines_before =
      std::lower_bound(line_ends.begin(), line_ends.end(), position) - line_ends.begin();
  return std::max<int64_t>(0, lines_before + line_offset + 1);
}

const Script* Scripts::At(Tagged script) {
  const auto read = [&] { return heap_.Read(script, heap_.types().script, kScriptSize); };
  const auto key_of = [&](const Object& object) {
    return std::tuple(script, object.At(kScriptId), object.At(kScriptName));
  };
  const std::optional<Object> object = read();
  if (!object) return nullptr;
  if (const auto known = scripts_.find(key_of(*object)); known != scripts_.end()) return &known->second;

  Script made;
  made.file = PathOfScript(ReadString(heap_, object->At(kScriptName), kLongestFileName).value_or(""));
  made.id = IntegerOf(object->At(kScriptId));
  made.line_offset = IntegerOf(object->At(kScriptLineOffset));
  FindLineEnds(heap_, object->At(kScriptSource), made);
  // Its strings may have moved meanwhile, or the ration of reads run out.
  const std::optional<Object> after = read();
  if (!after || key_of(*after) != key_of(*object) || after->At(kScriptSource) != object->At(kScriptSource))
    return nullptr;
  bytes_ += sizeof made + made.file.size() + made.line_ends.size() * sizeof(uint32_t);
  return &scripts_.emplace(key_of(*object), std::move(made)).first->second;
}

}  // namespace ptop::v8
