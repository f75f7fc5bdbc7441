// Build: cc -O2 -g -fno-optimize-sibling-calls -fno-omit-frame-pointer hand_written.c    x86-64 only.
// Run: it takes half a second of CPU time.
// Right: main > driver > one of the four below, of which in_scratch calls count_down. Each has an old return
// address into decoy_caller where a careless step would look.
#include <time.h>

#define NOINLINE __attribute__((noinline))

void in_scratch(void*), no_unwind_data(void*), silent_unwind_data(void*), wrong_unwind_data(void*);
void* decoy_caller(void);
__asm__(
    ".pushsection .text\n"
    ".macro function name; .type \\name, @function; \\name:\n.endm\n"
    ".macro end name; .size \\name, . - \\name; .endm\n"
    ".macro burn; mov $200000, %ecx; 1: dec %ecx; jnz 1b; .endm\n"
    "function own_return_address; mov (%rsp), %rax; ret; end own_return_address\n"
    "function decoy_caller; call own_return_address; ret; end decoy_caller\n"
    // Its rule needs a register that the ABI lets a callee change, and that this callee leaves alone.
    "function count_down; .cfi_startproc; burn; ret; .cfi_endproc; end count_down\n"
    "function in_scratch; .cfi_startproc; mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
    "push %rbp; .cfi_offset %rbp, -16; mov %rdi, %rbp; and $-128, %rsp; call count_down\n"
    "mov -8(%rax), %rbp; .cfi_restore %rbp; mov %rax, %rsp; .cfi_def_cfa_register %rsp; ret\n"
    ".cfi_endproc; end in_scratch\n"
    // The frame pointer is its caller's, so following that would skip the caller.
    "function no_unwind_data; push %rbx; push %rdi; burn; pop %rdi; pop %rbx; ret; end no_unwind_data\n"
    "function silent_unwind_data; .cfi_startproc; push %rdi; burn; pop %rdi; ret\n"
    ".cfi_endproc; end silent_unwind_data\n"
    "function wrong_unwind_data; .cfi_startproc; push %rbp; .cfi_adjust_cfa_offset 8; xor %ebp, %ebp\n"
    "push %rdi; burn; pop %rdi; pop %rbp; .cfi_adjust_cfa_offset -8; ret\n"
    ".cfi_endproc; end wrong_unwind_data\n"
    ".popsection");

NOINLINE void driver(void* stale) {
  for (int turn = 0; turn < 10; ++turn) {
    in_scratch(stale);
    no_unwind_data(stale);
    silent_unwind_data(stale);
    wrong_unwind_data(stale);
  }
}

int main(void) {
  void* const stale = decoy_caller();
  while (clock() < CLOCKS_PER_SEC / 2) driver(stale);
  return 0;
}
