// For a second, takes turns at a long nap, many short ones and work. Then it prints, in seconds, how long
// it was blocked in each kind of nap, and running and runnable in all, as the scheduler counts them.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noclone))

struct Times {
  double running, runnable, blocked;
};

static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static struct Times times(void) {
  static int statistics = -1;
  if (statistics < 0) statistics = open("/proc/self/schedstat", O_RDONLY);
  char text[100] = {0};
  double runnable = 0;
  if (pread(statistics, text, sizeof text - 1, 0) <= 0 || sscanf(text, "%*f %lf", &runnable) != 1) abort();
  const double running = seconds(CLOCK_THREAD_CPUTIME_ID);
  return (struct Times){running, runnable / 1e9, seconds(CLOCK_MONOTONIC) - running - runnable / 1e9};
}

KEEP void long_nap(void) { usleep(250000); }

KEEP void short_naps(void) {
  for (int nap = 0; nap < 100; ++nap) select(0, NULL, NULL, NULL, &(struct timeval){0, 1000});
}

KEEP void work(void) {
  for (const double end = seconds(CLOCK_MONOTONIC) + 0.1; seconds(CLOCK_MONOTONIC) < end;) continue;
}

int main(void) {
  const struct Times start = times();
  double in_long = 0, in_short = 0;
  for (int round = 0; round < 2; ++round) {
    const struct Times first = times();
    long_nap();
    const struct Times second = times();
    short_naps();
    in_long += second.blocked - first.blocked;
    in_short += times().blocked - second.blocked;
    work();
  }
  const struct Times end = times();
  fprintf(stderr, "truth %f %f %f %f\n", in_long, in_short, end.running - start.running,
          end.runnable - start.runnable);
  return 0;
}
