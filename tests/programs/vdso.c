// Build: cc -O2 -g -fno-optimize-sibling-calls vdso.c    Run: SECONDS
// Right: main > read_clock > clock_gettime > [vdso], with nearly all self time in one vdso row.
// The vdso has no file on disk, and its hot code may lie outside every exported symbol.
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile sig_atomic_t done;
static volatile unsigned long sink;

static void on_alarm(int sig) {
  (void)sig;
  done = 1;
}

NOINLINE void read_clock(void) {
  struct timespec ts;
  while (!done) sink += clock_gettime(CLOCK_MONOTONIC, &ts);
}

int main(int argc, char** argv) {
  signal(SIGALRM, on_alarm);
  alarm(argc > 1 ? atoi(argv[1]) : 3);
  read_clock();
  return 0;
}
