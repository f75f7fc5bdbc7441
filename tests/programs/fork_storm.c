// Build: cc -O2 -g -fno-optimize-sibling-calls fork_storm.c    Run: SECONDS [MAX_CHILDREN=10000]
// Runs one child at a time; each execs this program again and burns 5 ms of CPU.
// Right: most time in main > short_job > spin; the profiler's memory does not grow with each child.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile unsigned long sink;

static double seconds_on(clockid_t clock) {
  struct timespec ts;
  clock_gettime(clock, &ts);
  return ts.tv_sec + ts.tv_nsec * 1e-9;
}

NOINLINE void spin(void) {
  for (int i = 0; i < 200000; i++) sink++;
}

NOINLINE void short_job(void) {
  const double end = seconds_on(CLOCK_PROCESS_CPUTIME_ID) + 0.005;
  while (seconds_on(CLOCK_PROCESS_CPUTIME_ID) < end) spin();
}

int main(int argc, char** argv) {
  if (argc > 1 && strcmp(argv[1], "child") == 0) {
    short_job();
    return 0;
  }
  double end = seconds_on(CLOCK_MONOTONIC) + (argc > 1 ? atoi(argv[1]) : 3);
  int limit = argc > 2 ? atoi(argv[2]) : 10000, count = 0;
  for (; count < limit && seconds_on(CLOCK_MONOTONIC) < end; count++) {
    pid_t pid = fork();
    if (pid == 0) {
      execl(argv[0], argv[0], "child", (char*)NULL);
      _exit(127);
    }
    if (pid < 0 || waitpid(pid, NULL, 0) < 0) return 1;
  }
  printf("%d children\n", count);
  return 0;
}
