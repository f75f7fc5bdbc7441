#include "collector/modules/moved_text.h"

#include <elf.h>

#include <algorithm>
#include <memory>
#include <string>

#include "collector/proc/remote_memory.h"

namespace ptop {
namespace {

enum class TextCopy { kSame, kDifferent, kUnknown };

// Compares a few stretches. One may differ, as a breakpoint or a patch makes it.
TextCopy CompareText(Binary& binary, AddressRange text, uint64_t bias, int tid) {
  constexpr uint64_t kStretches = 8, kStretchBytes = 64;
  int same = 0, different = 0;
  for (uint64_t stretch = 0; stretch < kStretches && tid != 0; ++stretch) {
    const ElfAddress at = text.start + text.size / kStretches * stretch;
    const std::string in_file = binary.CodeAt(at, std::min(kStretchBytes, text.end() - at));
    std::string in_memory(in_file.size(), '\0');
    if (ReadRemoteMemory(tid, at.value + bias, std::as_writable_bytes(std::span(in_memory))) !=
        in_file.size())
      break;
    // It may not have been filled yet.
    if (in_memory.find_first_not_of('\0') != std::string::npos) ++(in_memory == in_file ? same : different);
  }
  if (same + different == 0) return TextCopy::kUnknown;
  return same > different ? TextCopy::kSame : TextCopy::kDifferent;
}

// Unlike a library, it is never unloaded.
bool IsProgram(const ElfFile& elf) {
  const auto has = [&](uint32_t type) {
    return std::ranges::count(elf.segments(), type, &ElfSegment::type) != 0;
  };
  return has(PT_INTERP) || !has(PT_DYNAMIC);
}

}  // namespace

bool MayHoldMovedText(const Mapping& mapping) {
  // libhugetlbfs uses a file that it has deleted.
  return mapping.file->executable && (mapping.file->generated || mapping.file->path.ends_with(" (deleted)"));
}

std::optional<Mapping> AsMovedText(const Mapping& copy, const Mapping& part, Binary& binary, int tid) {
  const ElfFile& elf = *binary.files()->binary();
  const uint64_t part_size = part.end - part.start;
  // Segments may share a page of the file, so more than one can be what `part` maps.
  for (const ElfSegment& own : elf.segments()) {
    if (own.type != PT_LOAD || own.executable != part.file->executable ||
        own.offset.value >= part.offset.value + part_size ||
        own.offset.value + own.range.size <= part.offset.value)
      continue;
    const uint64_t bias = part.start.value - part.offset.value + own.offset.value - own.range.start.value;
    for (const ElfSegment& text : elf.segments()) {
      const uint64_t text_start = text.range.start.value + bias;
      const uint64_t start = std::max(copy.start.value, text_start);
      const uint64_t end = std::min(copy.end.value, text_start + text.range.size);
      if (text.type != PT_LOAD || !text.executable || start >= end) continue;
      const TextCopy found = CompareText(binary, {{start - bias}, end - start}, bias, tid);
      const bool replaces_part = part.file->executable && copy.start == part.start && copy.end == part.end;
      const bool leaves_no_doubt =
          (part.file->executable && IsProgram(elf)) || (replaces_part && part_size > 65536);
      if (found == TextCopy::kDifferent || (found == TextCopy::kUnknown && !leaves_no_doubt)) continue;
      auto file = part.file->executable ? part.file : std::make_shared<MappedFile>(*part.file);
      file->executable = true;
      // A copy in huge pages may begin before the file does.
      const uint64_t lead = std::min(start - copy.start.value, text.offset.value + (start - text_start));
      return Mapping{{start - lead}, copy.end, text.offset + (start - text_start) - lead, std::move(file)};
    }
  }
  return std::nullopt;
}

}  // namespace ptop
