#include "collector/resolve/address_space.h"

#include <sys/sysmacros.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/text.h"

namespace ptop {
namespace {

bool IsAnonymous(std::string_view path) {
  for (const std::string_view prefix :
       {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[heap]", "[stack", "[anon:", "[anon_shmem:"}) {
    if (path.starts_with(prefix)) return true;
  }
  return path.empty();
}

bool EndsAfter(RuntimeAddress address, const Mapping& mapping) { return address < mapping.end; }

}  // namespace

Mapping Mapping::Of(const MmapRecord& record) {
  // Old recordings give the kernel a length that runs past the end of the address space.
  const uint64_t length = std::min(record.length, UINT64_MAX - record.start.value);
  return {.start = record.start,
          .end = record.start + length,
          .offset = record.path == "[vdso]" ? FileOffset() : record.offset,
          .file = std::make_shared<MappedFile>(
              MappedFile{.path = std::string(record.path),
                         .build_id = HexOf(record.build_id),
                         .device = makedev(record.device_major, record.device_minor),
                         .inode = record.inode,
                         .time = record.time,
                         .executable = record.executable,
                         .generated = record.executable && IsAnonymous(record.path)})};
}

void AddressSpace::Insert(Mapping mapping) {
  if (mapping.start >= mapping.end) return;
  // A JIT that flips its pages between writable and executable reports the same code again and again.
  const Mapping* const old = Find(mapping.start);
  if (old != nullptr && old->file->generated && mapping.file->generated && mapping.end <= old->end) return;

  if (mappings_.use_count() > 1) mappings_ = std::make_shared<std::vector<Mapping>>(*mappings_);
  std::vector<Mapping>& all = *mappings_;
  const auto first = std::upper_bound(all.begin(), all.end(), mapping.start, EndsAfter);
  const auto last =
      std::find_if(first, all.end(), [&](const Mapping& other) { return other.start >= mapping.end; });
  std::vector<Mapping> pieces;
  if (first != last && first->start < mapping.start) {
    pieces.push_back({first->start, mapping.start, first->offset, first->file});
  }
  pieces.push_back(mapping);
  if (first != last && (last - 1)->end > mapping.end) {
    const Mapping& cut = *(last - 1);
    pieces.push_back({mapping.end, cut.end, cut.offset + (mapping.end - cut.start), cut.file});
  }
  all.insert(all.erase(first, last), pieces.begin(), pieces.end());
}

const Mapping* AddressSpace::Find(RuntimeAddress address) const {
  const auto found = std::upper_bound(mappings_->begin(), mappings_->end(), address, EndsAfter);
  return found != mappings_->end() && found->start <= address ? &*found : nullptr;
}

uint64_t AddressSpace::CodeAddressMask() const {
  return mappings_->empty() ? UINT64_MAX : UINT64_MAX >> std::countl_zero(mappings_->back().end.value);
}

}  // namespace ptop
