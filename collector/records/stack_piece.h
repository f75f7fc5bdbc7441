// How the BPF program hands over what it copied of a stack. It is C, shared with that program.
// The pieces go through a ring of their own, so that they can never crowd a sample out of its ring.
#pragma once

#ifdef __cplusplus
namespace ptop {
#endif

enum { kStackPieceBytes = 4096 };

// One page. Those that are not in memory are left out.
struct StackPiece {
  unsigned long long serial;   // Of the sample.
  unsigned long long address;  // Of the first byte that was asked for, which may be inside the page.
  unsigned long long end;      // Of what was asked for.
  unsigned char page[kStackPieceBytes];
};

// Written just before the sample, in its ring. Its size tells it from a record of lists.
struct StackReceipt {
  unsigned long long serial : 48;
  unsigned long long pieces : 15;
  unsigned long long ran_out : 1;  // Of room in the ring, or of its allowance.
};

#ifdef __cplusplus
}  // namespace ptop
#endif
