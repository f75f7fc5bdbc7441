// Run: kinds|spin SECONDS [storm] | crowd THREADS | ping_pong SECONDS
// kinds sleeps, reads a pipe, takes a mutex and writes to the disk, by turns. spin only computes. With storm,
// the same thread has a thousand very short waits between those. Both print what the main thread measured of
// itself, in nanoseconds. crowd has all its threads block at once, twice. ping_pong has only short waits.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
// No call then ends its caller.
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static int ping[2], pong[2], slow[2], journal, schedstat;
static sem_t wanted, held;
static pthread_barrier_t gate;
pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;

static long long now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void check(int ok) {
  if (!ok) exit(1);
}

NOINLINE void* answer(void* unused) {
  char byte;
  pthread_setname_np(pthread_self(), "answer");
  while (read(ping[0], &byte, 1) == 1) check(write(pong[1], &byte, 1) == 1);
  return unused;
}

NOINLINE void ask(int times) {
  char byte = 0;
  while (times-- > 0) check(write(ping[1], &byte, 1) == 1 && read(pong[0], &byte, 1) == 1);
}

NOINLINE void feed_pipe(void) {
  usleep(12000);
  check(write(slow[1], "", 1) == 1);
}

NOINLINE void hold_lock(void) {
  pthread_mutex_lock(&ledger_lock);
  sem_post(&held);
  usleep(20000);
  pthread_mutex_unlock(&ledger_lock);
  KEEP_FRAME();
}

NOINLINE void* serve(void* unused) {
  pthread_setname_np(pthread_self(), "server");
  while (sem_wait(&wanted) == 0) {
    feed_pipe();
    sem_wait(&wanted);
    hold_lock();
  }
  return unused;
}

NOINLINE void nap(void) {
  usleep(8000);
  KEEP_FRAME();
}

NOINLINE void read_pipe(void) {
  char byte;
  check(read(slow[0], &byte, 1) == 1);
}

NOINLINE void take_lock(void) {
  pthread_mutex_lock(&ledger_lock);
  pthread_mutex_unlock(&ledger_lock);
  KEEP_FRAME();
}

NOINLINE void flush_journal(void) {
  static char pages[1 << 20];
  for (const long long end = now(CLOCK_MONOTONIC) + 20000000; now(CLOCK_MONOTONIC) < end;)
    check(pwrite(journal, pages, sizeof pages, 0) == sizeof pages && fdatasync(journal) == 0);
}

NOINLINE void compute(void) {
  for (const long long end = now(CLOCK_THREAD_CPUTIME_ID) + 8000000; now(CLOCK_THREAD_CPUTIME_ID) < end;) {
    for (int i = 0; i < 100000; ++i) KEEP_FRAME();
  }
}

struct Times {
  long long elapsed, running, runnable;
};

static long long runnable_time(void) {
  char text[80] = "0 0";
  long long runnable;
  check((schedstat < 0 || pread(schedstat, text, sizeof text - 1, 0) > 0) &&
        sscanf(text, "%*s %lld", &runnable) == 1);
  return runnable;
}

// All of one moment, even if the thread is preempted meanwhile.
static struct Times own_times(void) {
  struct Times times;
  do {
    times.runnable = runnable_time();
    times.running = now(CLOCK_THREAD_CPUTIME_ID);
    times.elapsed = now(CLOCK_MONOTONIC);
  } while (times.runnable != runnable_time());
  return times;
}

static long long blocked_in(void (*call)(void), int storm) {
  const struct Times before = own_times();
  call();
  const struct Times after = own_times();
  if (storm) ask(1000);
  return after.elapsed - before.elapsed - (after.running - before.running) -
         (after.runnable - before.runnable);
}

static void wait_in_all_ways(long long end, int storm) {
  pthread_t server;
  journal = open("journal", O_CREAT | O_WRONLY, 0600);
  check(journal >= 0 && unlink("journal") == 0 && pthread_create(&server, NULL, serve, NULL) == 0);
  long long slept = 0, piped = 0, locked = 0, flushed = 0, rounds = 0;
  for (; now(CLOCK_MONOTONIC) < end; ++rounds) {
    slept += blocked_in(nap, storm);
    sem_post(&wanted);
    piped += blocked_in(read_pipe, storm);
    sem_post(&wanted);
    sem_wait(&held);
    locked += blocked_in(take_lock, storm);
    flushed += blocked_in(flush_journal, storm);
  }
  printf("nap %lld\nread_pipe %lld\ntake_lock %lld\nflush_journal %lld\nrounds %lld\n", slept, piped, locked,
         flushed, rounds);
}

NOINLINE void* wait_in_crowd(void* unused) {
  pthread_barrier_wait(&gate);
  usleep(600000);
  return unused;
}

static void gather_crowd(int count) {
  pthread_t* const threads = calloc(count, sizeof *threads);
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  pthread_barrier_init(&gate, NULL, count);
  for (int i = 0; i < count; ++i) check(pthread_create(&threads[i], &small, wait_in_crowd, NULL) == 0);
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

int main(int argc, char** argv) {
  check(argc > 2 && pipe(ping) == 0 && pipe(pong) == 0 && pipe(slow) == 0);
  if (strcmp(argv[1], "crowd") == 0) return gather_crowd(atoi(argv[2])), 0;
  schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
  const struct Times first = own_times();
  const long long end = first.elapsed + (long long)(atof(argv[2]) * 1e9);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  // A woken thread then does not preempt its waker, so each round trip is two waits.
  sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
  pthread_t partner;
  check(pthread_create(&partner, NULL, answer, NULL) == 0);
  long long waits = 0;
  if (strcmp(argv[1], "kinds") == 0) {
    wait_in_all_ways(end, argc > 3);
  } else if (strcmp(argv[1], "spin") == 0) {
    while (now(CLOCK_MONOTONIC) < end) blocked_in(compute, argc > 3);
  } else {
    for (; now(CLOCK_MONOTONIC) < end; waits += 2000) ask(1000);
  }
  const struct Times last = own_times();
  printf("waits %lld\nprocess_cpu %lld\nelapsed %lld\nrunning %lld\nrunnable %lld\n", waits,
         now(CLOCK_PROCESS_CPUTIME_ID), last.elapsed - first.elapsed, last.running - first.running,
         last.runnable - first.runnable);
  return 0;
}
