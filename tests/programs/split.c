// Build: cc -O2 -g -fno-optimize-sibling-calls split.c    Run: SECONDS
// Right: Children is 100% for main, 60% for parse, 30% for render and 10% for flush, at every
// refresh of a live view too. All Self time is in spin.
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

NOINLINE void spin(int units) {
  for (int i = 0; i < units * 370000; i++) sink++;
}

NOINLINE void parse(void) { spin(6); }

NOINLINE void render(void) { spin(3); }

NOINLINE void flush(void) { spin(1); }

int main(int argc, char** argv) {
  signal(SIGALRM, on_alarm);
  alarm(argc > 1 ? atoi(argv[1]) : 3);
  while (!done) {
    parse();
    render();
    flush();
  }
  return 0;
}
