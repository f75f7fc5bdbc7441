// The walk that a ListPlan describes, for the BPF program and for its stand-in. The includer defines
// PTOP_READ_TARGET(reader, to, size, from), which gives zero, or else fills `to` with zeros.
#pragma once

#include "copy_plan.h"

#define PTOP_INLINE static inline __attribute__((always_inline))

#ifdef __cplusplus
namespace ptop {
#endif

struct __attribute__((aligned(8))) NodeWorkArea {
  // Places are masked, not checked, so there is room for any that the mask lets through.
  unsigned char bytes[1024];
};

PTOP_INLINE unsigned long long WordInArea(const struct NodeWorkArea* area, unsigned place) {
  unsigned long long word;
  __builtin_memcpy(&word, __builtin_assume_aligned(area->bytes + (place & 1016), 8), sizeof word);
  return word;
}

PTOP_INLINE unsigned HalfInArea(const struct NodeWorkArea* area, unsigned place) {
  unsigned half;
  __builtin_memcpy(&half, __builtin_assume_aligned(area->bytes + (place & 1020), 4), sizeof half);
  return half;
}

// How far a list has been followed.
struct ListWalk {
  unsigned long long next, end;
  unsigned long long header;  // Of the next array.
};

PTOP_INLINE int WalkHasEnded(const struct ListWalk* walk) {
  return walk->next == walk->end && walk->header == 0;
}

PTOP_INLINE void BeginWalk(void* reader, const struct ListPlan* list, unsigned long long base,
                           struct ListWalk* walk) {
  for (unsigned step = 0; step < kHeadSteps && step < list->head_steps; ++step)
    PTOP_READ_TARGET(reader, &base, sizeof base, base + list->head_offsets[step]);
  walk->next = list->array.stride == 0 ? base : 0;
  walk->end = 0;
  walk->header = list->array.stride == 0 ? 0 : base;
}

PTOP_INLINE unsigned long long BoundInArea(const struct NodeWorkArea* area, const struct ArrayBound* bound) {
  return WordInArea(area, bound->pointer_place) +
         (long long)(int)HalfInArea(area, bound->number_place) * bound->scale + bound->offset;
}

// So the verifier sees that it is from 1 to kBlockBytes.
PTOP_INLINE unsigned SizeOfBlock(const struct BlockPlan* block) {
  return ((block->size - 1) & (kBlockBytes - 1)) + 1;
}

enum StepResult { kStepFailed, kStepSkipped, kStepCopied };

// Takes one step of a walk that has not ended: it opens an array, or skips a node, or copies one.
PTOP_INLINE enum StepResult StepWalk(void* reader, const struct ListPlan* list, struct ListWalk* walk,
                                     struct NodeWorkArea* area, struct CopiedNode* node) {
  if (walk->next == walk->end) {
    if (PTOP_READ_TARGET(reader, area->bytes, kArrayHeaderBytes, walk->header) != 0) return kStepFailed;
    walk->next = BoundInArea(area, &list->array.first);
    walk->end = BoundInArea(area, &list->array.end);
    walk->header = WordInArea(area, list->next_place);
    return kStepSkipped;
  }
  node->address = walk->next;
  if (PTOP_READ_TARGET(reader, area->bytes, SizeOfBlock(list->blocks), walk->next + list->blocks[0].offset) !=
      0)
    return kStepFailed;
  walk->next += list->array.stride;
  if ((list->array.skipped_kinds >> (area->bytes[0] & 15) & 1) != 0 && walk->next != walk->end)
    return kStepSkipped;
  for (unsigned index = 1; index < kNodeBlocks && list->blocks[index].size != 0; ++index) {
    const struct BlockPlan* block = &list->blocks[index];
    const unsigned long long from = WordInArea(area, block->pointer_place) & block->pointer_mask;
    // The kernel refuses the highest address at once, whereas a null pointer costs a page fault.
    PTOP_READ_TARGET(reader, area->bytes + index * kBlockBytes, SizeOfBlock(block),
                     from == 0 ? ~0ULL : from + block->offset);
  }
  for (unsigned index = 0; index < kNodeWords; ++index) {
    const unsigned place = list->word_places[index];
    node->words[index] = HalfInArea(area, place) |
                         (unsigned long long)HalfInArea(area, place + 4 + list->upper_half_gaps[index]) << 32;
  }
  if (list->array.stride == 0) walk->next = WordInArea(area, list->next_place);
  return kStepCopied;
}

#ifdef __cplusplus
}  // namespace ptop
#endif
