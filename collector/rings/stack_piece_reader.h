#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <cstdint>
#include <memory>

#include "collector/records/copied_stack.h"
#include "collector/records/stack_piece.h"

struct ring_buffer;

namespace ptop {

// Empties the BPF program's ring of stack pages, and puts each sample's together. All that it has given out
// and that is still held takes at most 32 MiB; beyond that, copies are shed. Reader thread only.
class StackPieceReader {
 public:
  // The descriptor stays the caller's. False if the ring cannot be mapped.
  bool Open(int ring_fd);
  bool is_open() const { return ring_ != nullptr; }

  // Also forgets copies whose receipts the kernel has lost.
  void Read(uint64_t now);
  // Never null.
  std::shared_ptr<const CopiedStack> Take(StackReceipt receipt);
  // For a piece from the ring. False if it was shed.
  bool Add(const StackPiece& piece);

 private:
  struct Close {
    void operator()(ring_buffer* ring) const;
  };
  // Copies go back on the resolver thread, and may outlive the reader.
  using HeldBytes = std::shared_ptr<std::atomic<size_t>>;
  struct CountedStack : CopiedStack {
    ~CountedStack() { *held -= bytes.size(); }
    HeldBytes held;
  };
  struct Waiting {
    std::shared_ptr<CountedStack> stack;
    uint64_t since = 0;
    size_t pieces = 0;
  };

  void Drain();
  Waiting& WaitingFor(uint64_t serial);

  std::unique_ptr<ring_buffer, Close> ring_;
  absl::flat_hash_map<uint64_t, Waiting> waiting_;
  HeldBytes held_ = std::make_shared<std::atomic<size_t>>();
  uint64_t now_ = 0;
  size_t drained_ = 0;
};

}  // namespace ptop
