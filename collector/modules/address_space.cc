#include "collector/modules/address_space.h"

#include <sys/sysmacros.h>

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "collector/modules/file_module.h"

namespace ptop {

// A leaf has mappings, as is all that most processes need; any other node has branches. None is empty.
struct MappingNode {
  struct Branch {
    RuntimeAddress end;  // Of its last mapping.
    std::shared_ptr<MappingNode> node;
  };

  RuntimeAddress end() const { return branches.empty() ? mappings.back().end : branches.back().end; }
  size_t size() const { return mappings.size() + branches.size(); }

  std::vector<Mapping> mappings;
  std::vector<Branch> branches;
  MappingMemory memory{1024};  // Typical, since few are full.
};

namespace {

constexpr size_t kMappingNodeSize = 48;

bool IsAnonymous(std::string_view path) {
  for (const std::string_view prefix :
       {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[heap]", "[stack", "[anon:", "[anon_shmem:"}) {
    if (path.starts_with(prefix)) return true;
  }
  return path.empty();
}

template <typename Entries>
auto FirstEndingAfter(Entries& entries, RuntimeAddress address) {
  return std::partition_point(entries.begin(), entries.end(),
                              [&](const auto& entry) { return entry.end <= address; });
}

MappingNode& Unshared(std::shared_ptr<MappingNode>& node) {
  if (node.use_count() > 1) node = std::make_shared<MappingNode>(*node);
  return *node;
}

// The first that ends after the address, or null.
const Mapping* MappingFrom(const MappingNode* node, RuntimeAddress address) {
  if (node == nullptr || node->end() <= address) return nullptr;
  while (!node->branches.empty()) node = FirstEndingAfter(node->branches, address)->node.get();
  return &*FirstEndingAfter(node->mappings, address);
}

// Erases the mappings that overlap the range. A node that loses all becomes null; others are never merged.
void EraseMappings(std::shared_ptr<MappingNode>& place, RuntimeAddress start, RuntimeAddress end) {
  MappingNode& node = Unshared(place);
  std::erase_if(node.mappings,
                [&](const Mapping& mapping) { return mapping.end > start && mapping.start < end; });
  const auto first = FirstEndingAfter(node.branches, start);
  for (auto branch = first; branch != node.branches.end(); ++branch) {
    const bool is_last = branch->end >= end;
    if (branch == first || is_last) {
      EraseMappings(branch->node, start, end);
    } else {
      branch->node = nullptr;
    }
    if (branch->node) branch->end = branch->node->end();
    if (is_last) break;
  }
  std::erase_if(node.branches, [](const MappingNode::Branch& branch) { return !branch.node; });
  if (node.size() == 0) place = nullptr;
}

template <typename Entry>
std::vector<Entry> TakeUpperHalf(std::vector<Entry>& entries) {
  const auto middle = entries.begin() + entries.size() / 2;
  std::vector<Entry> upper(std::make_move_iterator(middle), std::make_move_iterator(entries.end()));
  entries.erase(middle, entries.end());
  return upper;
}

// The mapping overlaps no other. Returns the upper half of a node that has grown too large, or null.
std::shared_ptr<MappingNode> AddMapping(std::shared_ptr<MappingNode>& place, Mapping mapping) {
  MappingNode& node = Unshared(place);
  if (node.branches.empty()) {
    const auto next = FirstEndingAfter(node.mappings, mapping.start);
    node.mappings.insert(next, std::move(mapping));
  } else {
    const auto branch = std::min(FirstEndingAfter(node.branches, mapping.start), node.branches.end() - 1);
    const std::shared_ptr<MappingNode> upper = AddMapping(branch->node, std::move(mapping));
    branch->end = branch->node->end();
    if (upper) node.branches.insert(branch + 1, {upper->end(), upper});
  }
  if (node.size() <= kMappingNodeSize) return nullptr;
  return std::make_shared<MappingNode>(
      MappingNode{TakeUpperHalf(node.mappings), TakeUpperHalf(node.branches)});
}

void ListMappings(const MappingNode& node, std::vector<Mapping>& list) {
  list.insert(list.end(), node.mappings.begin(), node.mappings.end());
  for (const MappingNode::Branch& branch : node.branches) ListMappings(*branch.node, list);
}

}  // namespace

Mapping Mapping::Of(const MmapRecord& record) {
  // Old recordings give the kernel a length that runs past the end of the address space.
  const uint64_t length = std::min(record.length, UINT64_MAX - record.start.value);
  return {.start = record.start,
          .end = record.start + length,
          .offset = record.path == "[vdso]" ? FileOffset() : record.offset,
          .file = std::make_shared<MappedFile>(MappedFile{
              .path = std::string(record.path),
              .build_id = HexOf(record.build_id),
              .device = makedev(record.device_major, record.device_minor),
              .inode = record.inode,
              .generation = record.generation,
              .time = record.time,
              .executable = record.executable,
              .generated = record.executable && IsAnonymous(record.path),
              .memory = MappingMemory(sizeof(MappedFile) + 2 * sizeof(Mapping) + record.path.size())})};
}

void AddressSpace::Insert(Mapping mapping) {
  if (mapping.start >= mapping.end) return;
  // A JIT that flips its pages between writable and executable reports the same code again and again.
  const Mapping* const old = Find(mapping.start);
  if (old != nullptr && old->file->generated && mapping.file->generated && mapping.end <= old->end) return;

  Erase(mapping.start, mapping.end);
  Add(std::move(mapping));
}

void AddressSpace::Erase(RuntimeAddress start, RuntimeAddress end) {
  const Mapping* const next = MappingFrom(root_.get(), start);
  if (start >= end || next == nullptr || next->start >= end) return;
  const Mapping first = *next;
  const Mapping* const at_end = Find(end - 1);
  const Mapping last = at_end != nullptr ? *at_end : Mapping();
  EraseMappings(root_, start, end);
  if (first.start < start) Add({first.start, start, first.offset, first.file});
  if (last.end > end) Add({end, last.end, last.offset + (end - last.start), last.file});
}

void AddressSpace::EraseFiles(RuntimeAddress start, RuntimeAddress end) {
  constexpr int kMostLookedAt = 256;
  for (int looked_at = 0; looked_at < kMostLookedAt; ++looked_at) {
    const Mapping* const next = MappingFrom(root_.get(), start);
    if (start >= end || next == nullptr || next->start >= end) return;
    const RuntimeAddress after = std::min(next->end, end);
    if (!next->file->generated) Erase(start, after);
    start = after;
  }
  Erase(start, end);
}

size_t AddressSpace::Thin(size_t bytes) {
  std::vector<Mapping> all = mappings();
  const auto worth = [](const Mapping& mapping) {
    const MappedFile& file = *mapping.file;
    // What was mapped before sampling began has lasted, and so is likely to be there still.
    return std::tuple(file.module && file.module->binary() != nullptr, file.time == 0, file.time);
  };
  std::sort(all.begin(), all.end(), [&](const Mapping& a, const Mapping& b) { return worth(a) > worth(b); });
  size_t kept = 0;
  for (; kept < all.size() && all[kept].file->memory.bytes() <= bytes; ++kept)
    bytes -= all[kept].file->memory.bytes();
  if (kept == all.size()) return 0;
  root_ = nullptr;
  for (size_t next = 0; next < kept; ++next) Add(all[next]);
  return all.size() - kept;
}

void AddressSpace::Add(Mapping mapping) {
  if (!root_) root_ = std::make_shared<MappingNode>();
  if (const std::shared_ptr<MappingNode> upper = AddMapping(root_, std::move(mapping))) {
    root_ = std::make_shared<MappingNode>(
        MappingNode{.branches = {{root_->end(), root_}, {upper->end(), upper}}});
  }
}

const Mapping* AddressSpace::Find(RuntimeAddress address) const {
  const Mapping* const found = MappingFrom(root_.get(), address);
  return found != nullptr && found->start <= address ? found : nullptr;
}

uint64_t AddressSpace::CodeAddressMask() const {
  return empty() ? UINT64_MAX : UINT64_MAX >> std::countl_zero(root_->end().value);
}

std::vector<Mapping> AddressSpace::mappings() const {
  std::vector<Mapping> list;
  if (root_) ListMappings(*root_, list);
  return list;
}

}  // namespace ptop
