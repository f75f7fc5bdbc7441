// Threads that block for good, each under its own callers. It prints "ready" once it has started them.
//   stuck places      in many kinds of call and frame
//   stuck deadlock    `alpha`, `beta` and `gamma` in a cycle of mutexes, and `bystander` behind them
//   stuck robust      `alpha` and `beta`, with a robust mutex and one that checks for errors
//   stuck relock      `alpha` on a mutex that it holds
//   stuck queue       behind a holder that only sleeps, and in a cycle that a timeout will end
//   stuck contend     four threads fight over two mutexes, in the same order, and never stop
//   stuck crowd N     N threads at once
#define _GNU_SOURCE
#include <alloca.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noclone))

static int never[2];
static pthread_mutex_t mutexes[3];
static pthread_barrier_t all_hold;
static volatile int grown_bytes = 4000;

KEEP void read_pipe(void) {
  char byte;
  if (read(never[0], &byte, 1) < 0) abort();
}
KEEP void* in_read(void* unused) { return read_pipe(), unused; }
KEEP void* in_sleep(void* unused) { return sleep(1000), unused; }
KEEP void* in_poll(void* unused) { return poll(NULL, 0, -1), unused; }

// It leaves records of its calls on the stack, which a later frame does not overwrite.
KEEP void litter(int depth) {
  if (depth != 0) litter(depth - 1);
  __asm__ volatile("" ::: "memory");
}
KEEP void sparse_frame(void) {
  char untouched[2000];
  __asm__ volatile("" : : "r"(untouched) : "memory");
  pause();
}
KEEP void* in_sparse_frame(void* unused) {
  void (*volatile through_pointer)(void) = sparse_frame;
  litter(100);
  return through_pointer(), unused;
}

KEEP void grown_frame(void) {
  char* grown = alloca(grown_bytes);
  for (int at = 0; at < grown_bytes; ++at) ((volatile char*)grown)[at] = 0;
  pause();
}
KEEP void* in_grown_frame(void* unused) { return grown_frame(), unused; }

// Deeper than a perf event's dump.
KEEP void descend(int depth) {
  volatile char padding[1000] = {0};
  if (depth == 0) pause();
  if (depth != 0) descend(depth - 1);
  (void)padding[0];
}
KEEP void* in_depth(void* unused) { return descend(100), unused; }

struct Locker {
  const char* name;
  int holds, wants;  // Or -1.
  int times_out;
};

KEEP void* take_locks(void* argument) {
  const struct Locker* locker = argument;
  pthread_setname_np(pthread_self(), locker->name);
  if (locker->holds >= 0) pthread_mutex_lock(&mutexes[locker->holds]);
  pthread_barrier_wait(&all_hold);
  const struct timespec limit = {time(NULL) + 1000, 0};
  if (locker->times_out) pthread_mutex_timedlock(&mutexes[locker->wants], &limit);
  if (locker->wants >= 0) pthread_mutex_lock(&mutexes[locker->wants]);
  pause();
  return NULL;
}

KEEP void* contend(void* unused) {
  for (;;) {
    pthread_mutex_lock(&mutexes[0]);
    pthread_mutex_lock(&mutexes[1]);
    pthread_mutex_unlock(&mutexes[0]);
    usleep(50);
    pthread_mutex_unlock(&mutexes[1]);
  }
  return unused;
}

static void start(void* (*work)(void*), const void* argument) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 512 << 10);
  pthread_t thread;
  if (pthread_create(&thread, &small, work, (void*)argument) != 0) abort();
}

static void start_lockers(const struct Locker* lockers, int count) {
  pthread_barrier_init(&all_hold, NULL, count + 1);
  for (int locker = 0; locker < count; ++locker) start(take_locks, &lockers[locker]);
  pthread_barrier_wait(&all_hold);
}

int main(int argc, char** argv) {
  static const struct Locker cycle[] = {
      {"alpha", 0, 1}, {"beta", 1, 2}, {"gamma", 2, 0}, {"bystander", -1, 0}};
  static const struct Locker pair[] = {{"alpha", 0, 1}, {"beta", 1, 0}};
  static const struct Locker alone[] = {{"alpha", 0, 0}};
  static const struct Locker queue[] = {
      {"holder", 0, -1}, {"waiter", -1, 0}, {"alpha", 1, 2}, {"beta", 2, 1, 1}};
  if (argc < 2 || pipe(never) != 0) return 2;
  if (strcmp(argv[1], "places") == 0) {
    void* (*const places[])(void*) = {in_read, in_sleep, in_poll, in_sparse_frame, in_grown_frame, in_depth};
    for (size_t place = 0; place < sizeof places / sizeof *places; ++place) start(places[place], NULL);
  }
  if (strcmp(argv[1], "robust") == 0) {
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&mutexes[0], &kind);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutexes[1], &kind);
    start_lockers(pair, 2);
  }
  if (strcmp(argv[1], "deadlock") == 0) start_lockers(cycle, 4);
  if (strcmp(argv[1], "relock") == 0) start_lockers(alone, 1);
  if (strcmp(argv[1], "queue") == 0) start_lockers(queue, 4);
  for (int left = strcmp(argv[1], "contend") == 0 ? 4 : 0; left > 0; --left) start(contend, NULL);
  for (int left = argc > 2 ? atoi(argv[2]) : 0; left > 0; --left) start(in_read, NULL);
  puts("ready");
  fflush(stdout);
  pause();
  return 0;
}
