// The walk that a ListPlan describes, for the BPF program and for its stand-in. The includer defines
// PTOP_READ_TARGET(reader, to, size, from), which gives zero, or else fills `to` with zeros.
#pragma once

#include "copy_plan.h"

#ifdef __cplusplus
namespace ptop {
#endif

struct __attribute__((aligned(8))) NodeWorkArea {
  // Places are masked, not checked, so there is room for any that the mask lets through.
  unsigned char bytes[512 + 8];
};

static inline __attribute__((always_inline)) unsigned long long WordInArea(const struct NodeWorkArea* area,
                                                                           unsigned place) {
  unsigned long long word;
  __builtin_memcpy(&word, __builtin_assume_aligned(area->bytes + (place & 504), 8), sizeof word);
  return word;
}

static inline __attribute__((always_inline)) unsigned long long FirstNode(void* reader,
                                                                          const struct ListPlan* list,
                                                                          unsigned long long base) {
  for (unsigned step = 0; step < kHeadSteps && step < list->head_steps; ++step)
    PTOP_READ_TARGET(reader, &base, sizeof base, base + list->head_offsets[step]);
  return base;
}

// Copies the node at `*address`, and moves that to the next. Returns zero if the node cannot be read.
static inline __attribute__((always_inline)) int CopyNode(void* reader, const struct ListPlan* list,
                                                          unsigned long long* address,
                                                          struct NodeWorkArea* area,
                                                          struct CopiedNode* node) {
  for (unsigned index = 0; index < kNodeBlocks; ++index) {
    const struct BlockPlan* block = &list->blocks[index];
    const unsigned long long from =
        index == 0 ? *address : WordInArea(area, block->pointer_place) & block->pointer_mask;
    // So the verifier sees that it is from 1 to kBlockBytes.
    const unsigned size = ((block->size - 1) & (kBlockBytes - 1)) + 1;
    if (block->size == 0) break;
    if (PTOP_READ_TARGET(reader, area->bytes + index * kBlockBytes, size, from + block->offset) != 0 &&
        index == 0)
      return 0;
  }
  node->address = *address;
  for (unsigned index = 0; index < kNodeWords; ++index)
    node->words[index] = WordInArea(area, list->word_places[index]);
  *address = WordInArea(area, list->next_place);
  return 1;
}

#ifdef __cplusplus
}  // namespace ptop
#endif
