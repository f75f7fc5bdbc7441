#include "collector/runtimes/hotspot/code_cache.h"

#include <algorithm>

#include "collector/runtimes/hotspot/methods.h"

namespace ptop::hotspot {
namespace {

constexpr uint64_t kLargestFrameWords = 1 << 20;
// Each goes back by up to 254 segments.
constexpr int kMostSegmentHops = 512;

ProcessRange RangeBetween(uint64_t start, uint64_t end) { return {start, end > start ? end - start : 0}; }

}  // namespace

Blob* CodeCache::BlobAt(uint64_t pc) {
  if (!Contains(pc)) return nullptr;
  const auto known = by_end_.upper_bound(pc);
  const bool is_known = known != by_end_.end() && known->second->range.Contains(pc) &&
                        IsLive(*known->second, freshness_.sample());
  Blob* const blob = is_known ? known->second : Load(pc);
  return blob != nullptr && freshness_.sample() >= blob->certain_from ? blob : nullptr;
}

Blob* CodeCache::Load(uint64_t pc) {
  const CodeHeap* const heap = HeapOf(pc);
  if (bytes() >= kMostCacheBytes) return nullptr;
  const std::optional<uint64_t> start = BlobStart(*heap, pc);
  if (!start) return nullptr;
  const std::string header = ReadHeader(*start).value_or("");
  if (header.empty()) return nullptr;
  Blob blob = Describe(*start, header);
  const uint64_t end = blob.range.start + blob.range.size;
  if (blob.name.empty() || !blob.range.Contains(pc) || !heap->range.Contains(end - 1)) return nullptr;

  for (auto old = by_end_.upper_bound(*start); old != by_end_.end() && old->second->range.start < end;
       old = by_end_.erase(old)) {
    old->second->is_freed = true;
    blob.certain_from = std::max(blob.certain_from, freshness_.CertainFrom(old->second->seen_at));
  }
  return by_end_[end] = &blobs_.emplace_back(std::move(blob));
}

bool CodeCache::Recheck(Blob& blob) {
  // A process that has ended frees nothing more, and its last samples are still to be named.
  if (const std::optional<std::string> header = ReadHeader(blob.range.start)) {
    blob.is_freed =
        layout_.blob.name.In(*header) != blob.name_address ||
        layout_.blob.size.In(*header) != blob.range.size ||
        (blob.kind == Blob::Kind::kMethod && layout_.nmethod.compile_id.In(*header) != blob.compile_id);
  }
  if (!blob.is_freed) blob.seen_at = freshness_.now();
  return !blob.is_freed;
}

std::optional<uint64_t> CodeCache::BlobStart(const CodeHeap& heap, uint64_t pc) {
  constexpr uint8_t kUnused = 0xff;
  uint64_t segment = (pc - heap.range.start) >> heap.segment_shift;
  for (int hop = 0; hop < kMostSegmentHops; ++hop) {
    const uint8_t back = memory_.Get<uint8_t>(heap.segment_map + segment).value_or(kUnused);
    if (back == kUnused || back > segment) break;
    if (back == 0) return heap.range.start + (segment << heap.segment_shift) + layout_.heap_block.size;
    segment -= back;
  }
  return std::nullopt;
}

std::optional<std::string> CodeCache::ReadHeader(uint64_t start) {
  const uint64_t before = layout_.heap_block.size, size = before + layout_.nmethod.size;
  std::optional<std::string> block = memory_.Text(start - before, size, size);
  if (block) block->erase(0, layout_.heap_block.used.In(*block) != 0 ? before : size);
  return block;
}

Blob CodeCache::Describe(uint64_t start, std::string_view header) {
  Blob blob;
  blob.first_seen_at = blob.seen_at = freshness_.now();
  blob.range = {start, layout_.blob.size.In(header)};
  const uint64_t frame_words = layout_.blob.frame_size.In(header);
  blob.frame_bytes =
      frame_words < kLargestFrameWords ? static_cast<uint32_t>(frame_words * sizeof(uint64_t)) : 0;
  blob.name_address = layout_.blob.name.In(header);
  blob.name = memory_.Text(blob.name_address, kLongestName, kLongestName).value_or("");
  blob.name.resize(std::min(blob.name.size(), blob.name.find('\0')));
  if (blob.name == "Interpreter") blob.kind = Blob::Kind::kInterpreter;
  if (blob.name == "nmethod" || blob.name == "native nmethod") DescribeMethod(header, blob);
  return blob;
}

void CodeCache::DescribeMethod(std::string_view header, Blob& blob) const {
  const auto& fields = layout_.nmethod;
  const uint64_t start = blob.range.start;
  const auto address = [header](const Field& whole, uint64_t base, const Field& offset) {
    return whole.exists() ? whole.In(header) : base + offset.In(header);
  };
  blob.kind = Blob::Kind::kMethod;
  blob.compile_id = fields.compile_id.In(header);
  blob.method = fields.method.In(header);
  blob.code_begin = address(layout_.blob.code_begin, start, layout_.blob.code_offset);
  blob.entry = address(fields.verified_entry_point, blob.code_begin, fields.verified_entry_offset);
  blob.osr_entry = fields.osr_entry_point.In(header);
  blob.stubs_begin = start + fields.stub_offset.In(header);
  blob.deopt_handler = address(fields.deopt_handler_begin, start, fields.deopt_handler_offset);
  blob.deopt_method_handle_handler =
      address(fields.deopt_mh_handler_begin, start, fields.deopt_mh_handler_offset);
  blob.original_pc_offset = fields.orig_pc_offset.In(header);

  if (!fields.immutable_data.exists()) {
    const uint64_t pc_descs = start + fields.scopes_pcs_offset.In(header);
    blob.pc_descs = RangeBetween(pc_descs, start + fields.dependencies_offset.In(header));
    blob.scopes = RangeBetween(fields.scopes_data_begin.In(header), pc_descs);
    blob.metadata = RangeBetween(start + fields.metadata_offset.In(header), blob.scopes.start);
    return;
  }
  const uint64_t data = fields.immutable_data.In(header);
  blob.scopes =
      RangeBetween(data + fields.scopes_data_offset.In(header), data + fields.immutable_data_size.In(header));
  blob.pc_descs = RangeBetween(data + fields.scopes_pcs_offset.In(header), blob.scopes.start);
  if (const uint64_t apart = layout_.blob.mutable_data.In(header); layout_.blob.mutable_data.exists()) {
    blob.metadata = RangeBetween(apart + layout_.blob.relocation_size.In(header),
                                 apart + layout_.blob.mutable_data_size.In(header));
  } else {
    blob.metadata =
        RangeBetween(start + layout_.blob.data_offset.In(header) + fields.metadata_offset.In(header),
                     start + blob.range.size);
  }
}

}  // namespace ptop::hotspot
