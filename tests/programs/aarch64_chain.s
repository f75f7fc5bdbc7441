// Never run: a test makes up a recording of it. Its frames are as gcc lays them out with
// -mbranch-protection=standard. Right: _start > outer > middle > leaf.
  .macro function name
  .balign 64
  .type \name, %function
\name:
  .cfi_startproc
  .endm

  .macro end name
  .cfi_endproc
  .size \name, . - \name
  .endm

  // The call returns to \name + 16.
  .macro caller name, callee, bytes
  function \name
  hint 25  // paciasp
  .cfi_negate_ra_state
  stp x29, x30, [sp, -\bytes]!
  .cfi_def_cfa_offset \bytes
  .cfi_offset 29, -\bytes
  .cfi_offset 30, 8 - \bytes
  mov x29, sp
  bl \callee
  brk 0
  end \name
  .endm

  .text
  .globl _start
  function _start  // At 0x10000, and each of the others 64 bytes on.
  .cfi_undefined 30
  bl outer
  brk 0
  end _start

  caller outer, middle, 48
  caller middle, leaf, 32

  function leaf
  b leaf
  end leaf
