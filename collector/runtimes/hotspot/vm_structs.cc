#include "collector/runtimes/hotspot/vm_structs.h"

#include <algorithm>

namespace ptop::hotspot {
namespace {

// Several times what any version has.
constexpr size_t kMostTableEntries = 4096;
constexpr size_t kMostTablePages = 2048;
constexpr size_t kLongestTableText = 128;

// The tables point at thousands of short texts, which lie on few pages.
class TableReader {
 public:
  TableReader(ProcessMemory& memory, const TableSymbols& symbols) : memory_(memory), symbols_(symbols) {}

  uint64_t Variable(std::string_view name) {
    const auto found = symbols_.find(std::string(name));
    return found == symbols_.end() ? 0 : Word(found->second);
  }
  uint64_t Word(uint64_t address) { return ValueAt(From(address), 0); }
  uint32_t Int(uint64_t address) { return ValueAt<uint32_t>(From(address), 0); }

  std::string TextPointedAt(uint64_t pointer) {
    const uint64_t address = Word(pointer);
    std::string text(From(address).substr(0, kLongestTableText));
    if (text.find('\0') == text.npos) text += From(address + text.size()).substr(0, kLongestTableText);
    text.resize(std::min(text.size(), text.find('\0')));
    return text;
  }

 private:
  // To the end of its page. Valid until the next call.
  std::string_view From(uint64_t address) {
    constexpr uint64_t kPage = 4096;
    const uint64_t start = address - address % kPage;
    if (pages_.size() == kMostTablePages) return {};
    const auto [page, is_new] = pages_.try_emplace(start);
    if (is_new) page->second = memory_.Text(start, kPage, kPage).value_or("");
    return page->second.empty() ? std::string_view() : std::string_view(page->second).substr(address - start);
  }

  ProcessMemory& memory_;
  const TableSymbols& symbols_;
  absl::flat_hash_map<uint64_t, std::string> pages_;
};

}  // namespace

uint64_t Field::In(std::string_view object) const {
  switch (width) {
    case 1:
      return ValueAt<uint8_t>(object, offset);
    case 2:
      return ValueAt<uint16_t>(object, offset);
    case 4:
      return ValueAt<uint32_t>(object, offset);
    case 8:
      return ValueAt<uint64_t>(object, offset);
    default:
      return 0;
  }
}

uint64_t Field::Read(ProcessMemory& memory, uint64_t object) const {
  return Field{0, width}.In(memory.Text(object + offset, width, sizeof(uint64_t)).value_or(""));
}

VmStructs::VmStructs(ProcessMemory& memory, const TableSymbols& symbols) {
  TableReader table(memory, symbols);
  uint64_t entry = table.Variable("Types");
  for (size_t count = 0; count < kMostTableEntries; ++count) {
    const std::string type = table.TextPointedAt(entry + table.Variable("TypeEntryTypeNameOffset"));
    if (type.empty()) break;
    sizes_[type] = table.Word(entry + table.Variable("TypeEntrySizeOffset"));
    entry += table.Variable("TypeEntryArrayStride");
  }

  entry = table.Variable("Structs");
  for (size_t count = 0; count < kMostTableEntries; ++count) {
    std::string name = table.TextPointedAt(entry + table.Variable("StructEntryTypeNameOffset"));
    if (name.empty()) break;
    name += "::" + table.TextPointedAt(entry + table.Variable("StructEntryFieldNameOffset"));
    const std::string type = table.TextPointedAt(entry + table.Variable("StructEntryTypeStringOffset"));
    const bool is_static = table.Int(entry + table.Variable("StructEntryIsStaticOffset")) != 0;
    const uint64_t size = type.ends_with('*') || type == "address" ? sizeof(uint64_t) : SizeOf(type);
    fields_[name] = {table.Word(entry + table.Variable(is_static ? "StructEntryAddressOffset"
                                                                 : "StructEntryOffsetOffset")),
                     static_cast<uint8_t>(size == 2 || size == 4 || size == 8 ? size : 1)};
    entry += table.Variable("StructEntryArrayStride");
  }
}

Field VmStructs::FieldNamed(const std::string& name) const {
  const auto found = fields_.find(name);
  return found == fields_.end() ? Field() : found->second;
}

uint64_t VmStructs::SizeOf(const std::string& type) const {
  const auto found = sizes_.find(type);
  return found == sizes_.end() ? 0 : found->second;
}

}  // namespace ptop::hotspot
