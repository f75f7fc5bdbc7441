#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "collector/runtimes/hotspot/freshness.h"
#include "collector/runtimes/hotspot/vm_layout.h"
#include "collector/runtimes/runtime.h"

namespace ptop::hotspot {

// One piece of generated code.
struct Blob {
  enum class Kind : uint8_t {
    kInterpreter,
    kMethod,  // Compiled, or the wrapper of a native method.
    kStub,
  };

  Kind kind = Kind::kStub;
  bool is_freed = false;
  uint32_t frame_bytes = 0;  // With the return address. Zero if it has no frame, or no fixed one.
  uint64_t seen_at = 0, certain_from = 0;
  uint64_t first_seen_at = 0;  // Its methods cannot be unloaded while it lives.
  ProcessRange range;          // With its header.
  uint64_t name_address = 0, compile_id = 0;
  std::string name;

  // The rest is for a method.
  uint64_t method = 0;
  uint64_t code_begin = 0, entry = 0, osr_entry = 0, stubs_begin = 0;
  // A frame whose code was invalidated returns to one of these, and keeps its real return address in a slot.
  uint64_t deopt_handler = 0, deopt_method_handle_handler = 0, original_pc_offset = 0;
  ProcessRange pc_descs, scopes, metadata;
};

// Finds the blob that holds an address. What it returns lives as long as it does.
class CodeCache {
 public:
  CodeCache(ProcessMemory& memory, const VmLayout& layout, const Freshness& freshness)
      : memory_(memory), layout_(layout), freshness_(freshness) {}

  bool Contains(uint64_t pc) const { return HeapOf(pc) != nullptr; }
  // The one that was there when the sample was taken, if that can be told.
  Blob* BlobAt(uint64_t pc);
  // It looks again if it last did before `seen_since`.
  bool IsLive(Blob& blob, uint64_t seen_since) {
    return !blob.is_freed && (blob.seen_at >= seen_since || Recheck(blob));
  }

  size_t bytes() const { return blobs_.size() * (sizeof(Blob) + kLongestName); }

 private:
  static constexpr size_t kLongestName = 48;

  const CodeHeap* HeapOf(uint64_t pc) const {
    for (const CodeHeap& heap : layout_.heaps) {
      if (heap.range.Contains(pc)) return &heap;
    }
    return nullptr;
  }
  Blob* Load(uint64_t pc);
  bool Recheck(Blob& blob);
  std::optional<uint64_t> BlobStart(const CodeHeap& heap, uint64_t pc);
  // Nothing if it cannot be read, and empty if its block is free.
  std::optional<std::string> ReadHeader(uint64_t start);
  Blob Describe(uint64_t start, std::string_view header);
  void DescribeMethod(std::string_view header, Blob& blob) const;

  ProcessMemory& memory_;
  const VmLayout& layout_;
  const Freshness& freshness_;
  std::deque<Blob> blobs_;
  absl::btree_map<uint64_t, Blob*> by_end_;  // No two overlap.
};

}  // namespace ptop::hotspot
