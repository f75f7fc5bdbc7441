// What is copied from a thread at the moment of a sample, and how. It is C, shared by the BPF program and by
// the reader that stands in for it without privilege. A plan describes linked lists and arrays by offsets,
// so neither knows any runtime.
#pragma once

#ifdef __cplusplus
namespace ptop {
#endif

enum {
  kCopiedLists = 2,
  kCopiedNodes = 480,  // Of all lists together. A per-CPU map's value holds at most 32 KiB.
  kListSteps = 1024,   // For one list, with the nodes that are skipped.
  kHeadSteps = 3,
  kNodeBlocks = 6,
  kBlockBytes = 128,
  kNodeWords = 7,
  kArrayHeaderBytes = 48,
  kZeroPlace = 1016,  // A place in the work area that always holds a null pointer.
};

enum ListBase { kNoList, kThreadPointer, kFramePointer, kAddressZero };

// Some bytes of a node, or of an object that it leads to. They are read into their place in a work area of
// kNodeBlocks times kBlockBytes.
struct BlockPlan {
  unsigned long long
      pointer_mask;              // For tagged pointers. Unused in the first block, which is the node's own.
  int offset;                    // From the node, or from the pointer.
  unsigned short pointer_place;  // In the work area, in an earlier block.
  unsigned short size;           // Up to kBlockBytes. Zero for no block.
};

// An address that an array's header gives: a pointer in it, plus a 32-bit number in it times `scale`, plus
// `offset`.
struct ArrayBound {
  unsigned short pointer_place, number_place;
  short scale, offset;
};

// For nodes that lie side by side. The list's head and `next_place` then lead to headers, one for each array.
struct ArrayPlan {
  short stride;  // From one node to the next. Zero for a linked list.
  // Bit N skips the nodes that have N in their lowest four bits, but for an array's last.
  unsigned short skipped_kinds;
  struct ArrayBound first, end;
};

struct ListPlan {
  // The first node: from the base, add an offset and follow the pointer there, `head_steps` times.
  long long head_offsets[kHeadSteps];
  unsigned base;  // A ListBase.
  unsigned head_steps;
  struct BlockPlan blocks[kNodeBlocks];
  // In the work area, and multiples of eight: the pointer to the next node, and the words to keep.
  unsigned short next_place;
  unsigned short word_places[kNodeWords];
  // To keep two 32-bit numbers in one word, whose place is then any multiple of four: how much further than
  // usual its upper half lies.
  short upper_half_gaps[kNodeWords];
  struct ArrayPlan array;
};

struct CopyPlan {
  struct ListPlan lists[kCopiedLists];
};

// Tells address spaces apart without ids, which differ between pid namespaces. A fork keeps it, and so its
// parent's plan, and an exec changes it.
struct AddressSpaceKey {
  unsigned long long start_stack, start_code, end_code;
};

struct CopiedNode {
  unsigned long long address;
  unsigned long long words[kNodeWords];  // Zero where a block could not be read.
};

struct CopiedHeader {
  unsigned long long thread_pointer;
  unsigned short counts[kCopiedLists];  // The nodes of each list follow, in order.
  unsigned char ended[kCopiedLists];    // Whether the list was followed to its end.
};

#ifdef __cplusplus
}  // namespace ptop
#endif
