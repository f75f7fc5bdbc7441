#include "collector/runtimes/perl/sub_reader.h"

#include "base/utf8.h"

namespace ptop::perl {
namespace {

constexpr size_t kLongestText = 4096;
constexpr int kValueFlags = 12, kKeyLength = 4, kKeyText = 8;
constexpr uint16_t kOperationTypeMask = 0x1ff;

// It reads in aligned pieces, as the memory after the text may not be mapped.
std::string ReadUntilZero(ProcessMemory& memory, uint64_t address) {
  constexpr uint64_t kPiece = 256;
  for (std::string text; text.size() < kLongestText;) {
    const uint64_t from = address + text.size();
    const std::optional<std::string> piece = memory.Text(from, kPiece - from % kPiece, SIZE_MAX);
    if (!piece) break;
    const size_t end = piece->find('\0');
    text.append(*piece, 0, end);
    if (end != std::string::npos) return text;
  }
  return "";
}

}  // namespace

uint64_t SubReader::BodyOf(uint64_t value, int type) {
  const std::string head = memory_.Text(value, kValueFlags + 4, SIZE_MAX).value_or("");
  return ValueAt<uint8_t>(head, kValueFlags) == type ? ValueAt(head, 0) : 0;
}

// Names are keys of hashes. A zero follows the text, and then a byte whose lowest bit means UTF-8, not
// Latin-1.
std::optional<std::string> SubReader::ReadKey(uint64_t address) {
  const uint64_t length = memory_.Get<uint32_t>(address + kKeyLength).value_or(0);
  std::optional<std::string> text = memory_.Text(address + kKeyText, length + 2, kLongestText);
  if (length == 0 || !text || text->find('\0') != length) return std::nullopt;
  const bool is_utf8 = (text->back() & 1) != 0;
  text->resize(length);
  if (is_utf8) return text;
  std::string converted;
  for (const unsigned char character : *text) AppendUtf8(character, converted);
  return converted;
}

std::optional<std::string> SubReader::NameOfPackage(uint64_t package) {
  const uint64_t body = BodyOf(package, layout_.hash_type);
  if (body == 0) return std::nullopt;
  const uint64_t name = memory_.Get(body + layout_.package_name).value_or(0);
  // One that has had several names keeps an array of them.
  const bool has_several = memory_.Get<int32_t>(body + layout_.package_name_count).value_or(0) != 0;
  return ReadKey(has_several ? memory_.Get(name).value_or(0) : name);
}

// It is the first operation, or after the few that set up a method.
std::optional<CopiedStatement> SubReader::FirstStatement(uint64_t operation) {
  for (int step = 0; step < 4 && operation != 0; ++step) {
    const std::string bytes = memory_.Text(operation, layout_.statement_file + 8, SIZE_MAX).value_or("");
    const int type = ValueAt<uint16_t>(bytes, layout_.operation_type) & kOperationTypeMask;
    if (type == layout_.statement_type || type == layout_.statement_type + 1) {
      return CopiedStatement{operation, ValueAt(bytes, layout_.statement_file),
                             ValueAt<uint32_t>(bytes, layout_.statement_line)};
    }
    operation = ValueAt(bytes, 0);
  }
  return std::nullopt;
}

std::string SubReader::FileOf(const CopiedStatement& statement) {
  const std::optional<CopiedStatement> now = FirstStatement(statement.address);
  if (!now || now->address != statement.address || now->file != statement.file || now->line != statement.line)
    return "";
  if (is_threaded_) return ReadUntilZero(memory_, statement.file);
  // The glob of a file is named `_<FILE`.
  const uint64_t glob = BodyOf(statement.file, layout_.glob_type);
  const std::string name =
      ReadUntilZero(memory_, memory_.Get(glob + layout_.glob_name).value_or(0) + kKeyText);
  return name.starts_with("_<") ? name.substr(2) : "";
}

std::optional<LanguageFunction> SubReader::Read(const CopiedSub& sub) {
  const bool is_alive = memory_.Get(sub.body + layout_.code_start) == sub.start;
  uint64_t key = sub.name, package = 0;
  if ((sub.flags & layout_.named_flag) == 0) {
    const uint64_t glob = BodyOf(sub.name, layout_.glob_type);
    key = memory_.Get(glob + layout_.glob_name).value_or(0);
    package = memory_.Get(glob + layout_.glob_package).value_or(0);
  } else if (is_alive) {
    package = memory_.Get(sub.body + layout_.code_package).value_or(0);
  }
  std::optional<std::string> name = ReadKey(key);
  if (!name) return std::nullopt;
  if ((sub.flags & layout_.lexical_flag) == 0) {
    const std::optional<std::string> prefix = NameOfPackage(package);
    if (!prefix) return std::nullopt;
    name = *prefix + "::" + *name;
  }
  // A closure's operations outlive it. Those of a BEGIN block do not.
  const bool has_code = is_alive || (sub.flags & layout_.cloned_flag) != 0;
  const std::optional<CopiedStatement> first = has_code ? FirstStatement(sub.start) : std::nullopt;
  return LanguageFunction(*std::move(name), first ? FileOf(*first) : "", first ? first->line : 0);
}

}  // namespace ptop::perl
