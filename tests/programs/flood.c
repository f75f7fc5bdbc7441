// Build: cc -O2 -g -pthread flood.c    Run: SECONDS KIND
// Does one thing that a profiler must follow, as fast as it can. KIND is addresses, memfds, names, threads,
// forks, long-paths, perf-map or many-maps. Right: the profiler stays small and light.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t done;

static void on_alarm(int sig) {
  (void)sig;
  done = 1;
}

static void* nothing(void* unused) { return unused; }

static void* map_code(unsigned long step, int fd) {
  char* place = (char*)0x40000000 + step % 100000 * 8192;
  return mmap(place, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
}

static void addresses(unsigned long step) { munmap(map_code(step, -1), 4096); }

static void many_maps(unsigned long step) {
  if (step >= 60000) munmap((char*)0x40000000 + (step - 60000) % 100000 * 8192, 4096);
  map_code(step, -1);
}

static void map_new_file(const char* name, unsigned long step) {
  int fd = memfd_create(name, 0);
  if (fd < 0 || ftruncate(fd, 4096) != 0) exit(1);
  munmap(map_code(step, fd), 4096);
  close(fd);
}

static void memfds(unsigned long step) { map_new_file("jit", step); }

static void long_paths(unsigned long step) {
  char name[240];
  snprintf(name, sizeof name, "%0230lu", step);
  map_new_file(name, step);
}

static void names(unsigned long step) {
  char name[16];
  snprintf(name, sizeof name, "n%lu", step % 1000000);
  prctl(PR_SET_NAME, name);
}

static void threads(unsigned long step) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, nothing, &step) == 0) pthread_join(thread, NULL);
}

static void forks(unsigned long step) {
  if (fork() != 0) {
    wait(NULL);
    return;
  }
  memfds(step);
  _exit(0);
}

static char map_path[64];

// Has a large perf map that looks new each time, and spends its time in generated code.
static void perf_map(unsigned long step) {
  static int fd;
  static void* code;
  if (step == 0) {
    snprintf(map_path, sizeof map_path, "/tmp/perf-%d.map", (int)getpid());
    FILE* map = fopen(map_path, "w");
    code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!map || code == MAP_FAILED) exit(1);
    for (unsigned long line = 0; line < 2000000; line++) fprintf(map, "%lx 1 f\n", line * 7919 % 2000003);
    fflush(map);
    fd = fileno(map);
    // x86: mov $200000,%ecx; 1: dec %ecx; jnz 1b; ret
    memcpy(code, "\xb9\x40\x0d\x03\x00\xff\xc9\x75\xfc\xc3", 10);
  }
  if (pwrite(fd, "0", 1, 0) != 1) exit(1);
#ifdef __x86_64__
  ((void (*)(void))code)();
#endif
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*step)(unsigned long);
  } kinds[] = {{"addresses", addresses}, {"memfds", memfds},      {"names", names},
               {"threads", threads},     {"forks", forks},        {"long-paths", long_paths},
               {"perf-map", perf_map},   {"many-maps", many_maps}};
  if (argc != 3) return 2;
  signal(SIGALRM, on_alarm);
  signal(SIGTERM, on_alarm);
  alarm(atoi(argv[1]));
  for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
    if (strcmp(kinds[kind].name, argv[2]) != 0) continue;
    for (unsigned long step = 0; !done; step++) kinds[kind].step(step);
    unlink(map_path);
    return 0;
  }
  return 2;
}
