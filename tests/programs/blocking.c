// Run: deadlock | ping_pong SECONDS
// deadlock prints a line and blocks for ever. ping_pong has two threads on one CPU wake each other about
// 100,000 times a second, and prints the number of turns and the nanoseconds spent waiting for one.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile sig_atomic_t done;
static int ping[2], pong[2];
static long long waited;  // By whichever thread has the turn.

static void on_alarm(int sig) {
  (void)sig;
  done = 1;
}

static long long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

NOINLINE int await_byte(int fd) {
  char byte;
  const long long asleep = now();
  const int got = read(fd, &byte, 1) == 1;
  const long long awake = now();
  waited += awake - asleep;
  while (now() < awake + 7000) continue;
  return got;
}

NOINLINE void* answer(void* unused) {
  while (await_byte(ping[0]) && write(pong[1], "", 1) == 1) continue;
  return unused;
}

NOINLINE long ask(void) {
  long rounds = 0;
  while (!done && write(ping[1], "", 1) == 1 && await_byte(pong[0])) rounds++;
  return rounds;
}

int main(int argc, char** argv) {
  if (argc < 2 || pipe(ping) || pipe(pong)) return 2;
  if (strcmp(argv[1], "deadlock") == 0) {
    puts("blocked");
    fflush(stdout);
    return await_byte(ping[0]);
  }
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  // A woken thread then does not preempt its waker, so every switch is a block.
  sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
  signal(SIGALRM, on_alarm);
  alarm(argc > 2 ? atoi(argv[2]) : 3);
  pthread_t thread;
  if (pthread_create(&thread, NULL, answer, NULL)) return 1;
  const long turns = 2 * ask();
  printf("%ld %lld\n", turns, waited);
  return 0;
}
