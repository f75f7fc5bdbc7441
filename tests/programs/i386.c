// Build: gcc -m32 -O2 -g -fno-optimize-sibling-calls -fno-pie -nostdlib -static i386.c    Run: SECONDS
// Right: _start > start > outer > middle > spin, from 32-bit registers and 4-byte stack slots.

#define NOINLINE __attribute__((noinline))

enum { SYS_EXIT = 1, SYS_TIME = 13 };

static volatile unsigned sink;

static inline int system_call(int number, int argument) {
  __asm__ volatile("int $0x80" : "+a"(number) : "b"(argument) : "memory");
  return number;
}

NOINLINE void spin(int end) {
  while (system_call(SYS_TIME, 0) < end)
    for (int i = 0; i < 5000000; i++) sink++;
}

NOINLINE void middle(int end) { spin(end); }

NOINLINE void outer(int end) { middle(end); }

void start(char** stack) {
  int argc = (int)stack[0], seconds = 0;
  for (const char* digit = argc > 1 ? stack[2] : "3"; *digit; digit++)
    seconds = seconds * 10 + (*digit - '0');
  outer(system_call(SYS_TIME, 0) + seconds);
  system_call(SYS_EXIT, 0);
}

__asm__(
    ".pushsection .text\n"
    ".globl _start\n"
    ".type _start, @function\n"
    "_start: .cfi_startproc; .cfi_undefined eip\n"
    "mov %esp, %eax; sub $12, %esp; push %eax; call start; hlt; .cfi_endproc\n"
    ".size _start, . - _start\n"
    ".popsection");
