// periodic CYCLE_NANOS MILLISECONDS: eight equal jobs in every cycle of the clock, for that much CPU time.
// Zero is for ever.
#include <stdlib.h>
#include <time.h>

static long long now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long long cycle;

static int due_job(void) { return (int)(now(CLOCK_MONOTONIC) % cycle * 8 / cycle); }

#define JOB(number)                                                    \
  __attribute__((noipa)) static void job##number(void) {               \
    while (due_job() == (number)) {                                    \
      for (int i = 0; i < 500; ++i) __asm__ volatile("" ::: "memory"); \
    }                                                                  \
  }
JOB(0);
JOB(1);
JOB(2);
JOB(3);
JOB(4);
JOB(5);
JOB(6);
JOB(7);

int main(int argc, char** argv) {
  static void (*const jobs[])(void) = {job0, job1, job2, job3, job4, job5, job6, job7};
  if (argc != 3) return 2;
  cycle = atoll(argv[1]);
  const long long limit = atoll(argv[2]) * 1000000;
  while (limit == 0 || now(CLOCK_PROCESS_CPUTIME_ID) < limit) jobs[due_job()]();
  return 0;
}
