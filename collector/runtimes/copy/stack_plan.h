// What is copied of a thread's stacks at the moment of a sample, besides the kernel's dump. It is C, shared
// with the BPF program. A plan is for a region of addresses, and holds for a sample whose stack pointer is
// there. So it needs no ids, which differ between pid namespaces, and nothing of the kernel's own types.
#pragma once

#ifdef __cplusplus
namespace ptop {
#endif

enum {
  kStackRegionBits = 20,
  kMostStackRegions = 2048,
  kMostCopiedStackBytes = 1 << 20,  // Of each stack.
  kStackPathSteps = 3,
  kStackSwitches = 8,
};

// Leads to the stack pointer of another stack: add an offset and follow the pointer there, `steps` times.
struct StackPath {
  unsigned long long start;
  unsigned short steps;  // Zero for no path.
  unsigned short offsets[kStackPathSteps];
};

struct StackPlan {
  // The stack that the sample is on, from where the kernel's dump of `dump_bytes` will end.
  unsigned long long floor;  // Nothing is copied if the stack pointer is not above this.
  unsigned long long top;    // Nor anything above this,
  unsigned depth;            // or further than this from the stack pointer.
  unsigned dump_bytes;
  // Of each other stack.
  unsigned long long other_bytes;
  // These start in a frame. The one that is nearest above the stack pointer is followed.
  struct StackPath from_frames[kStackSwitches];
  // This starts at the register in which Go keeps the running goroutine.
  struct StackPath from_goroutine;
};

#ifdef __cplusplus
}  // namespace ptop
#endif
