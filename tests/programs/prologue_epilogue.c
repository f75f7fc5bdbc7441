// Build: cc -O2 -g -fno-optimize-sibling-calls prologue_epilogue.c    Run: SECONDS
// Also with -O0, where after "pop %rbp" the CFI names a slot below sp, outside the stack dump.
// Right: every stack is a prefix of main > driver > saves_registers > leaf; no caller is skipped.
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile sig_atomic_t done;
static volatile unsigned long sink;

static void on_alarm(int sig) {
  (void)sig;
  done = 1;
}

NOINLINE void leaf(void) { __asm__ volatile(""); }

NOINLINE void saves_registers(void) {
#if defined(__aarch64__)
  __asm__ volatile("" : : : "x19", "x20", "x21", "x22", "x23");
#else
  __asm__ volatile("" : : : "rbx", "r12", "r13", "r14", "r15");
#endif
  leaf();
}

NOINLINE void driver(void) {
  while (!done) saves_registers();
  sink++;
}

int main(int argc, char** argv) {
  signal(SIGALRM, on_alarm);
  alarm(argc > 1 ? atoi(argv[1]) : 3);
  driver();
  return 0;
}
