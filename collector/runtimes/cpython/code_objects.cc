#include "collector/runtimes/cpython/code_objects.h"

#include <algorithm>

#include "base/utf8.h"

namespace ptop::cpython {
namespace {

constexpr size_t kMostCharacters = 1024;
constexpr size_t kMostLineTableBytes = size_t{256} << 10;
constexpr size_t kMostThreadCopies = 1024;
constexpr size_t kMostTypes = 64;
constexpr size_t kLongestTypeName = sizeof "bytes";
// A process that makes code without end must not grow the cache between two rounds of housekeeping.
constexpr size_t kMostBytes = size_t{16} << 20;

}  // namespace

void CodeObjects::Forget() {
  by_address_ = {};
  type_names_ = {};
  bytes_ = 0;
}

Code* CodeObjects::Find(uint64_t address, const CodeIdentity& identity, uint64_t batch) {
  if (bytes_ > kMostBytes) Forget();
  const auto [place, is_new] = by_address_.try_emplace(address);
  Entry& entry = place->second;
  if (entry.code && entry.code->identity == identity) return entry.code.get();
  if (is_new) bytes_ += sizeof *place;
  if (entry.failed_in_batch == batch) return nullptr;
  std::unique_ptr<Code> code = Read(address, identity);
  if (!code) {
    entry.failed_in_batch = batch;
    return nullptr;
  }
  bytes_ += sizeof(Code) + code->function.bytes() + code->lines.bytes();
  entry.code = std::move(code);
  return entry.code.get();
}

std::unique_ptr<Code> CodeObjects::Read(uint64_t address, const CodeIdentity& identity) {
  const std::string object =
      memory_.Text(address, layout_.code_lines + sizeof(uint64_t), SIZE_MAX).value_or("");
  const bool is_alive =
      HasType(object, "code") &&
      identity == CodeIdentity{ValueAt(object, layout_.code_first_line & ~7),
                               ValueAt(object, layout_.code_file), ValueAt(object, layout_.code_name),
                               ValueAt(object, layout_.code_lines)};
  std::optional<std::string> name = ReadString(identity.name), file = ReadString(identity.file);
  if (!name || !file) return nullptr;
  // A module's own code is freed once it has been imported. Its name never is, and its functions keep its
  // file.
  if (!is_alive && (*name != "<module>" || !(file->ends_with(".py") || file->starts_with("<frozen "))))
    return nullptr;
  const auto first_line =
      static_cast<uint32_t>(identity.first_line_word >> 8 * (layout_.code_first_line & 7));
  const int minor = is_alive ? layout_.minor : 10;  // In which an empty table gives no lines.
  return std::make_unique<Code>(Code{address, identity,
                                     LanguageFunction(*std::move(name), *std::move(file), first_line),
                                     LineTable(minor, first_line, is_alive ? ReadBytes(identity.lines) : ""),
                                     is_alive ? 2 * ValueAt(object, layout_.object_size) : 0});
}

bool CodeObjects::HasType(std::string_view object, std::string_view name) {
  const uint64_t type = ValueAt(object, layout_.object_type);
  if (type_names_.size() > kMostTypes) type_names_.clear();
  const auto [known, is_new] = type_names_.try_emplace(type);
  if (is_new) {
    const std::string text =
        memory_.Text(memory_.Get(type + layout_.type_name).value_or(0), kLongestTypeName, SIZE_MAX)
            .value_or("");
    known->second = text.substr(0, text.find('\0'));
  }
  const bool matches = known->second == name;
  if (!matches) type_names_.erase(known);
  return matches;
}

std::optional<std::string> CodeObjects::ReadString(uint64_t address) {
  const std::string object = memory_.Text(address, layout_.ascii_data, SIZE_MAX).value_or("");
  const auto state = ValueAt<uint32_t>(object, layout_.string_state);
  const size_t width = state >> layout_.string_width_bit & 7;
  const uint64_t length = ValueAt(object, layout_.object_size);
  if (!HasType(object, "str") || (state >> layout_.string_compact_bit & 1) == 0 || length > kMostCharacters ||
      (width != 1 && width != 2 && width != 4))
    return std::nullopt;
  const bool is_ascii = (state >> layout_.string_ascii_bit & 1) != 0;
  std::optional<std::string> data =
      memory_.Text(address + (is_ascii ? layout_.ascii_data : layout_.wide_data), length * width, SIZE_MAX);
  if (!data || is_ascii) return data;
  std::string text;
  for (size_t at = 0; at < data->size(); at += width) {
    char32_t character = 0;
    std::memcpy(&character, data->data() + at, width);
    AppendUtf8(character, text);
  }
  return text;
}

std::string CodeObjects::ReadBytes(uint64_t address) {
  const std::string object = memory_.Text(address, layout_.bytes_data, SIZE_MAX).value_or("");
  if (!HasType(object, "bytes")) return "";
  return memory_.Text(address + layout_.bytes_data, ValueAt(object, layout_.object_size), kMostLineTableBytes)
      .value_or("");
}

// The array is a count, then a pointer for each thread.
void CodeObjects::ReadThreadCopies(Code& code) {
  const uint64_t array = memory_.Get(code.address + layout_.code_thread_copies).value_or(0);
  const size_t count = std::min<uint64_t>(memory_.Get(array).value_or(0), kMostThreadCopies);
  if (count > code.thread_copies.size()) bytes_ += (count - code.thread_copies.size()) * sizeof(uint64_t);
  code.thread_copies.resize(count);
  if (!memory_.Read(array + sizeof(uint64_t), std::as_writable_bytes(std::span(code.thread_copies))))
    code.thread_copies.clear();
}

uint32_t CodeObjects::LineOf(Code& code, uint64_t instruction) {
  if (layout_.minor <= 10) {
    const auto index = static_cast<int32_t>(instruction);
    return index < 0
               ? code.function.first_line()
               : code.lines.LineAt(uint64_t{static_cast<uint32_t>(index)} * (layout_.minor == 10 ? 2 : 1));
  }
  const uint64_t offset = instruction - (code.address + layout_.code_instructions);
  if (offset < code.instruction_bytes) return code.lines.LineAt(offset);
  // A frame that has not begun points just before its code.
  if (offset == static_cast<uint64_t>(-2)) return code.function.first_line();
  for (int attempt = 0; layout_.code_thread_copies != 0 && attempt < 2; ++attempt) {
    if (attempt == 1) ReadThreadCopies(code);
    for (const uint64_t copy : code.thread_copies) {
      if (instruction - copy < code.instruction_bytes) return code.lines.LineAt(instruction - copy);
    }
  }
  return 0;
}

}  // namespace ptop::cpython
