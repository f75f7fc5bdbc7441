// Build: cc -O2 -g -fno-optimize-sibling-calls -pthread main_thread_exits.c    Run: SECONDS
// The main thread becomes a zombie: /proc/PID/maps is empty, /proc/PID/task/TID/maps is not.
// Right: worker > spin until the end, whether the profiler starts before or after main exits.
#include <pthread.h>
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

NOINLINE void spin(void) {
  while (!done) sink++;
}

NOINLINE void* worker(void* unused) {
  spin();
  return unused;
}

int main(int argc, char** argv) {
  signal(SIGALRM, on_alarm);
  alarm(argc > 1 ? atoi(argv[1]) : 3);
  pthread_t thread;
  if (pthread_create(&thread, NULL, worker, NULL)) return 1;
  usleep(100000);
  pthread_exit(NULL);
}
