// Build: cc -O2 -g -fno-optimize-sibling-calls reexec.c    Run: SECONDS
// Execs itself every 100 ms of CPU time, so that one pid has libc at a new address each time.
// Right: main > sort_for_a_while > qsort > ... > compare throughout: mappings end at exec.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static double seconds_on(clockid_t clock) {
  struct timespec ts;
  clock_gettime(clock, &ts);
  return ts.tv_sec + ts.tv_nsec * 1e-9;
}

NOINLINE int compare(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }

NOINLINE void sort_for_a_while(void) {
  static int values[4096];
  double end = seconds_on(CLOCK_PROCESS_CPUTIME_ID) + 0.1;
  while (seconds_on(CLOCK_PROCESS_CPUTIME_ID) < end) qsort(values, 4096, sizeof *values, compare);
}

int main(int argc, char** argv) {
  double left = (argc > 1 ? atof(argv[1]) : 3) - 0.1;
  sort_for_a_while();
  if (left < 0.05) return 0;
  char text[32];
  snprintf(text, sizeof text, "%.1f", left);
  execl(argv[0], argv[0], text, (char*)NULL);
  return 127;
}
