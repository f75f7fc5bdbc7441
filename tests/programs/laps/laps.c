// Does the same work 30 calls deep without end, and prints the microseconds that each lap took.
#include <stdio.h>
#include <time.h>

static volatile unsigned sink;

__attribute__((noinline)) static void down(int depth) {
  if (depth > 0) down(depth - 1);
  for (unsigned i = 0; depth == 0 && i < 4000000; ++i) sink = sink * 33 + i;
}

static long micros(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int main(void) {
  for (;;) {
    const long start = micros();
    down(30);
    printf("%ld\n", micros() - start);
    fflush(stdout);
  }
}
