// Build: cc -O2 -g -fno-optimize-sibling-calls chain.c    Run: SECONDS
// Right: main > outer > middle > spin. -DDECOY gives a different program with the same layout, whose
// decoy_* names must never appear in a profile of the real one.
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef DECOY
#define outer decoy_outer
#define middle decoy_middle
#define spin decoy_spin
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

NOINLINE void middle(void) { spin(); }

NOINLINE void outer(void) { middle(); }

int main(int argc, char** argv) {
  signal(SIGALRM, on_alarm);
  alarm(argc > 1 ? atoi(argv[1]) : 3);
  outer();
  return 0;
}
