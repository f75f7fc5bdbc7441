#include "symbols/jit/jit_files.h"

#include <vector>

#include "base/hex_field.h"

namespace ptop {
namespace {

constexpr size_t kJitBlockBytes = 128 << 10;
constexpr size_t kLongestJitName = 4096;

// Buffers a file that is read from front to back.
class JitFileWindow {
 public:
  explicit JitFileWindow(const TargetFile& file) : file_(file) {}

  // At least `least` bytes, if the file has them.
  Bytes At(uint64_t offset, size_t least) {
    if (offset >= file_.facts().size) return {};
    const uint64_t rest = file_.facts().size - offset;
    if (offset < start_ || offset + std::min<uint64_t>(least, rest) > start_ + block_.size()) {
      start_ = offset;
      block_.resize(std::min<uint64_t>(kJitBlockBytes, rest));
      if (!file_.ReadGrowing(offset, block_).ok()) block_.clear();
    }
    return Bytes(block_).subspan(offset - start_);
  }

 private:
  const TargetFile& file_;
  uint64_t start_ = 0;
  std::vector<std::byte> block_;
};

void ParsePerfMapLine(std::string_view line, uint64_t offset, JitEventSink& sink) {
  std::string_view name = line;
  const std::optional<uint64_t> start = TakeHexField(name);
  const std::optional<uint64_t> size = start ? TakeHexField(name) : std::nullopt;
  if (!size) return;
  const uint64_t name_offset = offset + (line.size() - name.size());
  if (name.ends_with('\r')) name.remove_suffix(1);
  sink.OnCode({*start}, *size, name.substr(0, kLongestJitName), name_offset);
}

void ParseJitDumpRecord(uint32_t type, ByteReader record, uint64_t offset, JitEventSink& sink) {
  constexpr uint32_t kCodeLoad = 0;
  constexpr uint32_t kCodeMove = 1;
  constexpr size_t kLoadFields = 56;
  record.Take(32);  // Type, size, time, process, thread, and the mapping's address.
  const RuntimeAddress start{record.U64()};
  const uint64_t size_or_destination = record.U64();
  record.U64();
  if (!record.ok()) return;
  if (type == kCodeMove) sink.OnMove(start, {size_or_destination});
  if (type == kCodeLoad)
    sink.OnCode(start, size_or_destination, record.CString().substr(0, kLongestJitName),
                offset + kLoadFields);
}

}  // namespace

uint64_t ReadPerfMap(const TargetFile& file, uint64_t offset, uint64_t most_bytes, JitEventSink& sink) {
  bool inside_line = offset < file.facts().size && file.facts().size - offset > most_bytes;
  if (inside_line) offset = file.facts().size - most_bytes;
  JitFileWindow window(file);
  for (;;) {
    std::string_view text = AsText(window.At(offset, kJitBlockBytes));
    const bool is_last = text.size() < kJitBlockBytes;
    for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
      if (!std::exchange(inside_line, false)) ParsePerfMapLine(text.substr(0, end), offset, sink);
      offset += end + 1;
    }
    if (is_last) return offset;
    if (text.size() == kJitBlockBytes) {
      if (!std::exchange(inside_line, true)) ParsePerfMapLine(text, offset, sink);
      offset += text.size();
    }
  }
}

uint64_t ReadJitDump(const TargetFile& file, uint64_t offset, uint64_t most_bytes, JitEventSink& sink) {
  constexpr uint32_t kMagic = 0x4a695444;
  constexpr uint32_t kLeastHeader = 40;
  constexpr uint32_t kLeastRecord = 16;
  JitFileWindow window(file);
  const Bytes start = window.At(0, kLeastHeader);
  const bool swap = ByteReader(start).U32() != kMagic;
  ByteReader header(start, swap);
  if (header.U32() != kMagic) return offset;
  header.U32();
  const uint32_t header_size = header.U32();
  if (header_size < kLeastHeader || header_size > file.facts().size) return offset;
  offset = std::max<uint64_t>(offset, header_size);
  for (const uint64_t limit = offset + most_bytes; offset < limit;) {
    const Bytes bytes = window.At(offset, 2 * kLongestJitName);
    ByteReader prefix(bytes, swap);
    const uint32_t type = prefix.U32();
    const uint32_t size = prefix.U32();
    if (size < kLeastRecord || size > file.facts().size - offset) break;
    ParseJitDumpRecord(type, ByteReader(bytes.first(std::min<size_t>(size, bytes.size())), swap), offset,
                       sink);
    offset += size;
  }
  return offset;
}

}  // namespace ptop
