#pragma once

#include <cstdint>

#include "collector/runtimes/copy/copy_plan.h"

namespace ptop {

// Fills in what a ListPlan copies of each node. A `place` is where a field is once it has been read.
class NodePlan {
 public:
  // Some bytes of one object.
  struct Block {
    // The place of the field at this offset in the object.
    int operator[](int offset) const { return origin + offset; }

    int origin;
  };

  // The node's first `bytes` are read.
  NodePlan(ListPlan& list, int bytes) : list_(list) { list_.blocks[0].size = bytes; }

  static Block node() { return {0}; }
  // Reads the fields from offset `first` to offset `last` of what a field points at.
  Block Follow(int pointer_place, int first, int last) {
    first &= ~7;
    list_.blocks[blocks_] = {~0ULL, first, static_cast<unsigned short>(pointer_place),
                             static_cast<unsigned short>((last & ~7) + 8 - first)};
    return {blocks_++ * kBlockBytes - first};
  }
  void Keep(int word, int place) { list_.word_places[word] = place; }
  void KeepHalves(int word, int lower_place, int upper_place) {
    Keep(word, lower_place);
    list_.upper_half_gaps[word] = static_cast<short>(upper_place - lower_place - 4);
  }

 private:
  ListPlan& list_;
  int blocks_ = 1;
};

inline uint32_t LowerHalf(uint64_t word) { return static_cast<uint32_t>(word); }
inline uint32_t UpperHalf(uint64_t word) { return static_cast<uint32_t>(word >> 32); }

}  // namespace ptop
