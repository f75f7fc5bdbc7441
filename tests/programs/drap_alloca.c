// Build: gcc -O2 -g -fno-optimize-sibling-calls drap_alloca.c    Run: SECONDS
// gcc realigns the stack of "realigned" through a register, so its CFA is a DWARF expression with a
// dereference. Right: every stack is a prefix of main > driver > variable_frame > realigned > leaf.
#include <alloca.h>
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

NOINLINE void leaf(volatile char* a, volatile char* b) {
  for (int i = 0; i < 8; i++) *a = *b = (char)i;
}

NOINLINE void realigned(size_t bytes) {
  _Alignas(64) char aligned[64];
  leaf(aligned, alloca(bytes));
}

NOINLINE void variable_frame(size_t bytes) {
  volatile char* buffer = alloca(bytes);
  *buffer = 0;
  realigned(bytes);
}

NOINLINE void driver(void) {
  while (!done) variable_frame(16 + sink++ % 512);
}

int main(int argc, char** argv) {
  signal(SIGALRM, on_alarm);
  alarm(argc > 1 ? atoi(argv[1]) : 3);
  driver();
  return 0;
}
