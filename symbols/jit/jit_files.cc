#include "symbols/jit/jit_files.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/hex_field.h"
#include "symbols/cfi/call_frame_info.h"
#include "symbols/elf/assembled_elf.h"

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
  sink.OnCode({{*start}, *size, name.substr(0, kLongestJitName), name_offset});
}

void ParseJitDumpRecord(uint32_t type, ByteReader record, uint64_t offset, bool has_times,
                        JitEventSink& sink) {
  constexpr uint32_t kCodeLoad = 0;
  constexpr uint32_t kCodeMove = 1;
  constexpr size_t kLoadFields = 56;
  constexpr uint32_t kUnwinding = 4;
  if (type == kUnwinding) return sink.OnUnwinding(offset);
  record.Take(8);  // Type and size.
  const uint64_t stamp = record.U64(), time = has_times ? stamp : 0;
  record.Take(16);  // Process, thread, and the mapping's address.
  const RuntimeAddress start{record.U64()};
  const uint64_t size_or_destination = record.U64();
  record.U64();
  if (!record.ok()) return;
  if (type == kCodeMove) sink.OnMove(start, {size_or_destination}, time);
  if (type == kCodeLoad)
    sink.OnCode({start, size_or_destination, record.CString().substr(0, kLongestJitName),
                 offset + kLoadFields, time});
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
  header.Take(12);  // Machine, padding and process.
  sink.OnHeader(header.U64());
  // With this flag, times are counts of the CPU's cycles.
  const bool has_times = (header.U64() & 1) == 0;
  offset = std::max<uint64_t>(offset, header_size);
  for (const uint64_t limit = offset + most_bytes; offset < limit && !sink.full();) {
    const Bytes bytes = window.At(offset, 2 * kLongestJitName);
    ByteReader prefix(bytes, swap);
    const uint32_t type = prefix.U32();
    const uint32_t size = prefix.U32();
    if (size < kLeastRecord || size > file.facts().size - offset) break;
    ParseJitDumpRecord(type, ByteReader(bytes.first(std::min<size_t>(size, bytes.size())), swap), offset,
                       has_times, sink);
    offset += size;
  }
  return offset;
}

std::optional<FrameRule> ReadJitRule(const TargetFile& file, uint64_t offset, uint64_t into_code, Arch arch) {
  constexpr uint64_t kMostFrameBytes = 64 << 10;
  std::array<uint32_t, 4> header{};  // Magic, version, size and machine.
  std::array<uint64_t, 5> record{};  // Type and size, time, size of the data, of its index, and in memory.
  if (!file.ReadGrowing(0, std::as_writable_bytes(std::span(header))).ok() ||
      !file.ReadGrowing(offset, std::as_writable_bytes(std::span(record))).ok() || record[2] <= record[3] ||
      record[2] > kMostFrameBytes)
    return std::nullopt;
  // The data is an .eh_frame and then its index.
  std::vector<std::byte> frames(record[2] - record[3]);
  if (!file.ReadGrowing(offset + sizeof record, frames).ok()) return std::nullopt;
  uint16_t machine = header[3];
  // CPython leaves it out.
  for (const uint16_t known : {EM_X86_64, EM_AARCH64, EM_386, EM_ARM}) {
    if (machine == EM_NONE && ArchOfElfMachine(known) == arch) machine = known;
  }
  if (ArchOfElfMachine(machine) != arch) return std::nullopt;
  const std::shared_ptr<const ElfFile> elf =
      AssembleElf(machine, ArchitectureOf(arch).word_size, {{".eh_frame", frames, {uint64_t{1} << 30}}});
  const std::unique_ptr<CallFrameInfo> info = elf ? CallFrameInfo::FromEhFrame(elf) : nullptr;
  if (!info || info->Ranges().empty()) return std::nullopt;
  // JITs differ in where they take the data to lie, but its first entry begins with the code.
  return info->RuleAt(info->Ranges().front().start + into_code);
}

}  // namespace ptop
