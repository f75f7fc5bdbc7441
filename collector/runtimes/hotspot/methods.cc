#include "collector/runtimes/hotspot/methods.h"

#include <algorithm>
#include <utility>

#include "collector/runtimes/hotspot/java_names.h"
#include "collector/runtimes/hotspot/packed_stream.h"

namespace ptop::hotspot {
namespace {

constexpr size_t kLongestSymbol = 2048;
constexpr size_t kUsualSymbolBytes = 128;
constexpr uint64_t kLongestLineTable = 64 << 10;
constexpr uint64_t kHasLineTable = 1;

}  // namespace

uint32_t Method::LineAt(uint64_t bytecode_index) const {
  if (bytecode_index >= bytecode.size) return function.first_line();
  const auto after = std::partition_point(lines.begin(), lines.end(), [&](const LineStart& start) {
    return start.bytecode_index <= bytecode_index;
  });
  return after == lines.begin() ? function.first_line() : (after - 1)->line;
}

const Method* Methods::At(uint64_t address, uint64_t seen_since) {
  const Known* const known = Find(address, seen_since);
  return known != nullptr && freshness_.sample() >= known->certain_from ? known->method : nullptr;
}

const Method* Methods::OfCode(uint64_t address, uint64_t code_seen_at) {
  const Known* const known = Find(address, code_seen_at);
  return known != nullptr && freshness_.sample() >= std::min(known->certain_from, code_seen_at)
             ? known->method
             : nullptr;
}

const Methods::Known* Methods::Find(uint64_t address, uint64_t seen_since) {
  const auto old = known_.find(address);
  if (old != known_.end() && old->second.seen_at >= seen_since) return &old->second;
  Headers headers;
  std::optional<Identity> identity = Identify(address, headers);
  uint64_t certain_from = 0;
  if (old != known_.end()) {
    // An unreadable method has not been replaced by another. All become unreadable when the process exits.
    if (!identity || *identity == *old->second.identity) {
      old->second.seen_at = freshness_.now();
      return &old->second;
    }
    certain_from = freshness_.CertainFrom(old->second.seen_at);
    freshness_.OnClassReplaced();
    known_.erase(old);
  }
  const Method* const method = identity ? Load(*identity, headers) : nullptr;
  if (method == nullptr) return nullptr;
  bytes_ += sizeof(Identity) + identity->class_name.size() + 2 * sizeof(Known);
  return &(known_[address] = {method, freshness_.now(), certain_from,
                              &identities_.emplace_back(*std::move(identity))});
}

std::optional<Methods::Identity> Methods::Identify(uint64_t address, Headers& headers) {
  const auto read_object = [this](uint64_t object, uint64_t size) {
    return object == 0 || object % sizeof(uint64_t) != 0 ? "" : memory_.Text(object, size, size).value_or("");
  };
  Identity identity;
  const Field& const_method = layout_.method.const_method;
  identity.const_method = const_method.In(read_object(address, const_method.end()));
  headers.const_method = read_object(identity.const_method, layout_.const_method.size);
  identity.pool = layout_.const_method.constants.In(headers.const_method);
  headers.pool = read_object(identity.pool, layout_.pool.size);
  identity.klass = layout_.pool.holder.In(headers.pool);
  const std::string klass =
      read_object(identity.klass, std::max(layout_.klass.name.end(), layout_.klass.constants.end()));
  if (klass.empty()) return std::nullopt;

  // Checks that these pointers are what they should be: a class and its constant pool point at each other. A
  // method that was running when an agent redefined its class still has the earlier pool.
  const uint64_t pool = layout_.klass.constants.In(klass);
  if (pool != identity.pool && layout_.pool.holder.Read(memory_, pool) != identity.klass) return std::nullopt;
  identity.name_symbol =
      PoolEntry(identity.pool, headers.pool, layout_.const_method.name_index.In(headers.const_method));
  identity.class_name = SymbolText(layout_.klass.name.In(klass));
  if (identity.class_name.empty()) return std::nullopt;
  return identity;
}

const Method* Methods::Load(const Identity& identity, const Headers& headers) {
  const std::string name = SymbolText(identity.name_symbol);
  if (name.empty() || bytes_ > kMostCacheBytes) return nullptr;
  const uint64_t file_index = layout_.pool.source_file_name_index.exists()
                                  ? layout_.pool.source_file_name_index.In(headers.pool)
                                  : layout_.klass.source_file_name_index.Read(memory_, identity.klass);
  const std::string file = SymbolText(PoolEntry(identity.pool, headers.pool, file_index));
  std::vector<LineStart> lines = ReadLines(identity.const_method, headers.const_method);
  LanguageFunction function(QualifiedName(identity.class_name, name), SourcePathOf(identity.class_name, file),
                            lines.empty() ? 0 : lines.front().line);
  bytes_ += sizeof(Method) + function.bytes() + lines.capacity() * sizeof(LineStart);
  const ProcessRange bytecode{identity.const_method + layout_.const_method.size,
                              layout_.const_method.code_size.In(headers.const_method)};
  return &methods_.emplace_back(Method{std::move(function), bytecode, std::move(lines)});
}

// The table follows the bytecode. Each entry is the difference from the last, in one byte if it fits.
std::vector<LineStart> Methods::ReadLines(uint64_t const_method, std::string_view header) {
  constexpr uint8_t kEnd = 0, kLongForm = 0xff;
  const uint64_t start = layout_.const_method.size + layout_.const_method.code_size.In(header);
  const uint64_t end = layout_.const_method.words.In(header) * sizeof(uint64_t);
  if ((layout_.const_method.flags.In(header) & kHasLineTable) == 0 || end <= start) return {};
  const std::string table =
      memory_.Text(const_method + start, std::min(end - start, kLongestLineTable), kLongestLineTable)
          .value_or("");

  PackedStream stream(table, layout_.version);
  std::vector<LineStart> lines;
  uint32_t index = 0, line = 0;
  for (uint8_t step = stream.Byte(); step != kEnd; step = stream.Byte()) {
    index += step == kLongForm ? stream.Signed() : step >> 3;
    line += step == kLongForm ? stream.Signed() : step & 7;
    lines.push_back({static_cast<uint16_t>(index), static_cast<uint16_t>(line)});
  }
  if (!stream.ok()) return {};
  std::stable_sort(lines.begin(), lines.end(), [](const LineStart& a, const LineStart& b) {
    return a.bytecode_index < b.bytecode_index;
  });
  return lines;
}

uint64_t Methods::PoolEntry(uint64_t pool, std::string_view header, uint64_t index) {
  if (index == 0 || index >= layout_.pool.length.In(header)) return 0;
  // Older versions keep a flag in the lowest bit.
  return memory_.Get(pool + layout_.pool.size + index * sizeof(uint64_t)).value_or(0) & ~uint64_t{1};
}

// Empty unless it could be a name.
std::string Methods::SymbolText(uint64_t symbol) {
  if (symbol == 0) return "";
  const uint64_t body = layout_.symbol.body.offset;
  const std::string start = memory_.Text(symbol, kUsualSymbolBytes, kUsualSymbolBytes).value_or("");
  const uint64_t length =
      start.empty() ? layout_.symbol.length.Read(memory_, symbol) : layout_.symbol.length.In(start);
  std::string text = body + length <= start.size()
                         ? start.substr(body, length)
                         : memory_.Text(symbol + body, length, kLongestSymbol).value_or("");
  if (std::any_of(text.begin(), text.end(), [](unsigned char c) { return c < ' '; })) text.clear();
  return text;
}

}  // namespace ptop::hotspot
