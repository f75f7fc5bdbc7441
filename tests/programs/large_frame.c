// Build: cc -O2 -g -fno-optimize-sibling-calls large_frame.c    Run: SECONDS [KIB=16] [untouched]
// Right: main > outer > big_frame > spin, or big_frame > spin marked as cut short. With "untouched"
// the frame's pages are not resident, and the kernel stops its stack copy at the first of them.
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

NOINLINE void big_frame(size_t bytes, int touch) {
  char* buffer = alloca(bytes);
  if (touch) memset(buffer, 1, bytes);
  __asm__ volatile("" : : "r"(buffer) : "memory");
  spin();
}

NOINLINE void outer(size_t bytes, int touch) { big_frame(bytes, touch); }

int main(int argc, char** argv) {
  signal(SIGALRM, on_alarm);
  alarm(argc > 1 ? atoi(argv[1]) : 3);
  outer((size_t)(argc > 2 ? atoi(argv[2]) : 16) * 1024, argc <= 3);
  return 0;
}
