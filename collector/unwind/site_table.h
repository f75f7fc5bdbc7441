#pragma once

#include <cstddef>
#include <cstdint>

#include "arch/code_shapes.h"
#include "arch/unwind_step.h"
#include "base/page_allocator.h"
#include "base/prefetch.h"

namespace ptop {

enum class FrameId : uint32_t;  // The walk copies these, and never looks inside.
// A site keeps its unwind rule when the store replaces its Names. It then has this frame, until it is next
// met and named again.
inline constexpr FrameId kUnnamedSite{UINT32_MAX};

// Where Go moves between a goroutine's stack and that of its thread, on which C runs.
enum class GoSwitch : uint8_t { kNone, kCallsC, kCalledFromC };

// All that a stack walk needs to know about one address, so that a frame costs one probe.
struct Site {
  const FrameRule* rule = nullptr;
  FrameId frame = kUnnamedSite;
  CompactRule compact;
  LeafShape leaf_shape = LeafShape::kFramed;  // Where there is no rule.
  bool nameless : 1 = false;
  // A thread starts here or in the C library just above, so a frame-pointer chain that ends here is whole.
  bool starts_thread : 1 = false;
  bool lacks_binary : 1 = false;
  bool is_generated : 1 = false;
  bool is_main : 1 = false;
  bool is_entry_point : 1 = false;
  // Its function gives a runtime away.
  bool tells_of_runtime : 1 = false;
  // The kernel waits here for work.
  bool is_idle : 1 = false;
  // Generated code and Go keep a frame pointer whatever their unwind data says.
  bool keeps_frame_pointer : 1 = false;
  GoSwitch go_switch = GoSwitch::kNone;
};

// A hash table of sites by position. A walk is a chain of look-ups that each miss the CPU's cache, so a
// look-up must touch one cache line, which can be prefetched. Abseil's tables touch two, one after the other.
class SiteTable {
  static constexpr uint64_t kVacant = UINT64_MAX;
  struct Slot {
    uint64_t position = kVacant;
    Site site;
  };
  static_assert(sizeof(Slot) <= 32);

 public:
  // Small enough to stay in registers. Valid until the next Insert.
  struct View {
    const Slot* slots;
    size_t mask;

    size_t HomeOf(uint64_t position) const { return (position * 0x9e3779b97f4a7c15 >> 32) & mask; }
    void Prefetch(uint64_t position) const { PrefetchLine(&slots[HomeOf(position)]); }
    const Site* Find(uint64_t position) const {
      for (size_t place = HomeOf(position); slots[place].position != kVacant; place = (place + 1) & mask) {
        if (slots[place].position == position) return &slots[place].site;
      }
      return nullptr;
    }
  };

  View view() const { return {slots_.data(), slots_.size() - 1}; }
  // The position must be new. The result is valid until the next call.
  const Site& Insert(uint64_t position, const Site& site);

  // The position must be there.
  void Name(uint64_t position, FrameId frame) { const_cast<Site*>(view().Find(position))->frame = frame; }

  void ForgetNames() {
    for (Slot& slot : slots_) slot.site.frame = kUnnamedSite;
  }
  bool empty() const { return size_ == 0; }
  size_t bytes() const { return slots_.size() * sizeof(Slot); }

 private:
  Slot& Place(const Slot& slot);

  LargeVector<Slot> slots_ = LargeVector<Slot>(4);
  size_t size_ = 0;
};

}  // namespace ptop
