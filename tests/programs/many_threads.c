// Build: cc -O2 -g -fno-optimize-sibling-calls -pthread many_threads.c    Run: SECONDS [THREADS=2000]
// The threads pass a token round a ring, so one runs at a time, for well under a millisecond.
// Right: worker > spin, spread over the threads, also on attach under "ulimit -Sn 1024".
#include <pthread.h>
#include <semaphore.h>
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

static sem_t* turn;
static long count;

NOINLINE void spin(void) {
  for (int i = 0; i < 500000; i++) sink++;
}

NOINLINE void* worker(void* argument) {
  long self = (long)argument;
  for (;;) {
    while (sem_wait(&turn[self]) != 0) continue;
    spin();
    sem_post(&turn[(self + 1) % count]);
  }
  return NULL;
}

int main(int argc, char** argv) {
  signal(SIGALRM, on_alarm);
  alarm(argc > 1 ? atoi(argv[1]) : 3);
  count = argc > 2 ? atol(argv[2]) : 2000;
  turn = calloc(count, sizeof *turn);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 17);
  for (long i = 0; i < count; i++) {
    pthread_t thread;
    sem_init(&turn[i], 0, 0);
    if (pthread_create(&thread, &attributes, worker, (void*)i)) return 1;
  }
  sem_post(&turn[0]);
  while (!done) usleep(100000);
  return 0;
}
