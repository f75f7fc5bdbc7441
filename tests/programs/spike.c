// Steady work in two functions, and in the middle of it 200 ms in a third. Times are CPU time, so that a busy
// machine takes no samples away.
#include <time.h>

static long long cpu_millis(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * 1000LL + time.tv_nsec / 1000000;
}

#define WORK(name, rounds)                                                \
  __attribute__((noipa)) static void name(void) {                         \
    for (int i = 0; i < (rounds); ++i) __asm__ volatile("" ::: "memory"); \
  }
WORK(steady_parse, 200000);
WORK(steady_render, 100000);
WORK(planted_spike, 300000);

static void work_steadily_until(long long millis) {
  while (cpu_millis() < millis) {
    steady_parse();
    steady_render();
  }
}

int main(void) {
  work_steadily_until(500);
  while (cpu_millis() < 700) planted_spike();
  work_steadily_until(1100);
  return 0;
}
