// Build: cc -O2 -g -fno-optimize-sibling-calls -pthread late_threads.c    Run: SECONDS [MICROSECONDS=100000]
// All work is done by successive threads living that long, so an attached profiler sees none at first.
// Right: worker > spin, with as many samples as CPU seconds x frequency, even for 500 us threads.
#include <pthread.h>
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

static double lifetime;

static double seconds_on(clockid_t clock) {
  struct timespec ts;
  clock_gettime(clock, &ts);
  return ts.tv_sec + ts.tv_nsec * 1e-9;
}

NOINLINE void spin(void) {
  for (int i = 0; i < 20000; i++) sink++;
}

NOINLINE void* worker(void* unused) {
  double end = seconds_on(CLOCK_MONOTONIC) + lifetime;
  while (seconds_on(CLOCK_MONOTONIC) < end) spin();
  return unused;
}

int main(int argc, char** argv) {
  signal(SIGALRM, on_alarm);
  alarm(argc > 1 ? atoi(argv[1]) : 3);
  lifetime = (argc > 2 ? atoi(argv[2]) : 100000) * 1e-6;
  while (!done) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, worker, NULL) || pthread_join(thread, NULL)) return 1;
  }
  return 0;
}
