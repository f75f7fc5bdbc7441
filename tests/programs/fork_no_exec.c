// Build: cc -O2 -g -fno-optimize-sibling-calls fork_no_exec.c    Run: SECONDS
// The busy grandchild maps nothing itself, and its parent exits at once, as a daemon's does.
// Right: main > daemonize > spin, named from the mappings inherited across both forks.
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

NOINLINE void spin(void) {
  while (!done) sink++;
}

NOINLINE void daemonize(int seconds) {
  if (fork() != 0) _exit(0);
  signal(SIGALRM, on_alarm);
  alarm(seconds);
  spin();
}

int main(int argc, char** argv) {
  int alive[2];
  char byte;
  if (pipe(alive)) return 1;
  if (fork() == 0) {
    daemonize(argc > 1 ? atoi(argv[1]) : 3);
    return 0;
  }
  close(alive[1]);
  return (int)read(alive[0], &byte, 1);  // End of file once the grandchild is gone.
}
