// Build: cc -O2 -g -fno-optimize-sibling-calls mutual_recursion.c    Run: SECONDS
// Right: main > (ping > pong) x 20 > spin. Children of ping and of pong is 100%, never more.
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

void ping(int rounds);

NOINLINE void spin(void) {
  while (!done) sink++;
}

NOINLINE void pong(int rounds) {
  if (rounds > 1)
    ping(rounds - 1);
  else
    spin();
}

NOINLINE void ping(int rounds) { pong(rounds); }

int main(int argc, char** argv) {
  signal(SIGALRM, on_alarm);
  alarm(argc > 1 ? atoi(argv[1]) : 3);
  ping(20);
  return 0;
}
