// After SIGUSR1, three threads work and then stall: `writer` for a while, and it prints for how many
// milliseconds; `left` and `right` in a deadlock. The main thread only ever rests.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noclone))

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;

static double millis(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

KEEP void work(double cpu_millis) {
  const double end = millis(CLOCK_THREAD_CPUTIME_ID) + cpu_millis;
  while (millis(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (volatile int turn = 0; turn < 10000; ++turn) {
    }
  }
}

KEEP void flush_log(void) { usleep(1500000); }

KEEP void* write_log(void* unused) {
  pthread_setname_np(pthread_self(), "writer");
  work(300);
  const double start = millis(CLOCK_MONOTONIC);
  flush_log();
  const double stalled = millis(CLOCK_MONOTONIC) - start;
  work(50);
  printf("stalled %.0f\n", stalled);
  fflush(stdout);
  return unused;
}

KEEP void* transfer(void* first) {
  pthread_setname_np(pthread_self(), first == &accounts ? "left" : "right");
  pthread_mutex_lock(first);
  work(300);
  pthread_barrier_wait(&both_hold);
  pthread_mutex_lock(first == &accounts ? &ledger : &accounts);
  return first;
}

int main(void) {
  sigset_t go;
  sigemptyset(&go);
  sigaddset(&go, SIGUSR1);
  sigprocmask(SIG_BLOCK, &go, NULL);
  puts("ready");
  fflush(stdout);
  sigwaitinfo(&go, NULL);
  pthread_barrier_init(&both_hold, NULL, 2);
  pthread_t thread;
  pthread_create(&thread, NULL, write_log, NULL);
  pthread_create(&thread, NULL, transfer, &accounts);
  pthread_create(&thread, NULL, transfer, &ledger);
  pause();
  return 0;
}
