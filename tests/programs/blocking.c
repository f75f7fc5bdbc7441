// Run: deadlock | ping_pong SECONDS
// deadlock prints a line and blocks for ever. ping_pong has two threads on one CPU wake each other as fast
// as they can, and prints how many switches that made.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile sig_atomic_t done;
static int ping[2], pong[2];

static void on_alarm(int sig) {
  (void)sig;
  done = 1;
}

NOINLINE int await_byte(int fd) {
  char byte;
  return read(fd, &byte, 1) == 1;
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
  printf("%ld\n", 2 * ask());
  return 0;
}
