#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace ptop {

// A main thread's stack dump continues past its outermost frame, through padding, arguments and the
// environment, which are often most of it. The resolver records their size here, so that the reader can skip
// them. Any thread. It is a cache: one process may displace another.
class StackTops {
 public:
  // `end` is the address at which the dump ended.
  void Note(int pid, uint64_t end, uint64_t unused_bytes) {
    if (unused_bytes <= kBytesMask)
      SlotOf(pid).store(KeyOf(pid, end) | unused_bytes, std::memory_order_relaxed);
  }
  uint64_t UnusedBytes(int pid, uint64_t end) {
    const uint64_t entry = SlotOf(pid).load(std::memory_order_relaxed);
    return (entry & ~kBytesMask) == KeyOf(pid, end) ? entry & kBytesMask : 0;
  }
  // For exec and a reused id. Without address randomisation the new stack ends where the old one did, so it
  // could not be told apart.
  void Forget(int pid) { SlotOf(pid).store(0, std::memory_order_relaxed); }

 private:
  static constexpr uint64_t kBytesMask = 0xffff;

  static uint64_t KeyOf(int pid, uint64_t end) { return (end * 31 + pid) * 0x9e3779b97f4a7c15 & ~kBytesMask; }
  std::atomic<uint64_t>& SlotOf(int pid) { return slots_[static_cast<unsigned>(pid) % slots_.size()]; }

  std::array<std::atomic<uint64_t>, 1024> slots_{};
};

}  // namespace ptop
