// Build: cc -O2 -g -fno-optimize-sibling-calls deep_recursion.c    Run: SECONDS [DEPTH=300]
// Right: main > recurse x DEPTH > spin. Frames are 64 bytes, so depth 300 overflows an 8 KiB stack
// dump and depth 5000 a 64 KiB one: a stack cut short must be marked so, not shown as complete.
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef PAD
#define PAD 48
#endif
#define NOINLINE __attribute__((noinline))

static volatile sig_atomic_t done;
static volatile unsigned long sink;

static void on_alarm(int sig) {
  (void)sig;
  done = 1;
}

NOINLINE void spin(void) {
  while (!done) sink++;
}

NOINLINE void recurse(int depth) {
  volatile char pad[PAD];
  pad[0] = 1;
  if (depth > 1)
    recurse(depth - 1);
  else
    spin();
  sink += pad[0];
}

int main(int argc, char** argv) {
  signal(SIGALRM, on_alarm);
  alarm(argc > 1 ? atoi(argv[1]) : 3);
  recurse(argc > 2 ? atoi(argv[2]) : 300);
  return 0;
}
