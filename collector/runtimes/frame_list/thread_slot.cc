#include "collector/runtimes/frame_list/thread_slot.h"

#include <array>
#include <cstdlib>

namespace ptop {
namespace {

// The thread pointer is this near to the anchor, the first block of pthread keys this near after it, and the
// thread-local variables of the libraries that a program starts with this near to the thread pointer.
constexpr int64_t kAnchorToThreadPointer = 2048, kAnchorToLastKey = 640, kThreadLocalBytes = 16384;

// The nearest address, within `reach` after `start` or before it if negative, whose word `accepts` takes.
std::optional<uint64_t> NearestWord(ProcessMemory& memory, uint64_t start, int64_t reach,
                                    const std::function<bool(uint64_t address, uint64_t word)>& accepts) {
  using Piece = std::array<uint64_t, 64>;
  std::optional<Piece> piece;
  uint64_t piece_start = 1;
  for (int64_t distance = 8; distance <= std::abs(reach); distance += 8) {
    const uint64_t address = (start & ~uint64_t{7}) + (reach < 0 ? -distance : distance);
    const uint64_t offset = address % sizeof(Piece);
    if (address - offset != piece_start) piece = memory.Get<Piece>(piece_start = address - offset);
    if (!piece) break;
    const uint64_t word = (*piece)[offset / 8];
    if (word != 0 && word % 8 == 0 && accepts(address, word)) return address;
  }
  return std::nullopt;
}

std::optional<uint64_t> ThreadPointerNear(RuntimeHost& host, uint64_t anchor) {
  ProcessMemory& memory = host.memory();
  // On x86-64 it points at itself, and so does the word two on.
  if (host.arch() == Arch::kX86_64) {
    return NearestWord(memory, anchor, -kAnchorToThreadPointer, [&](uint64_t address, uint64_t word) {
      return word == address && memory.Get(address + 16) == address;
    });
  }
  // On ARM it points at the table of thread-local blocks, whose first comes just after the thread pointer.
  return NearestWord(memory, anchor, kAnchorToThreadPointer, [&](uint64_t address, uint64_t table) {
    const uint64_t first_block = memory.Get(table + 16).value_or(0) - address;
    return first_block >= 16 && first_block <= 128;
  });
}

}  // namespace

std::optional<ThreadSlot> FindThreadSlot(RuntimeHost& host, uint64_t anchor,
                                         const std::function<bool(uint64_t)>& is_state) {
  const std::optional<uint64_t> pointer = ThreadPointerNear(host, anchor);
  if (!pointer) return std::nullopt;

  ThreadSlot slot{.pointer_past_anchor = static_cast<int64_t>(*pointer - anchor)};
  const auto holds_state = [&](uint64_t address, uint64_t word) {
    slot.offset = static_cast<int64_t>(address - *pointer);
    slot.first_state = word;
    return is_state(word);
  };
  if (NearestWord(host.memory(), anchor, kAnchorToLastKey, holds_state) ||
      NearestWord(host.memory(), *pointer,
                  host.arch() == Arch::kX86_64 ? -kThreadLocalBytes : kThreadLocalBytes, holds_state))
    return slot;
  return std::nullopt;
}

}  // namespace ptop
