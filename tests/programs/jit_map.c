// Build: cc -O2 -g -fno-optimize-sibling-calls jit_map.c    Run: SECONDS (leaves /tmp/perf-PID.map behind)
// Right: half main > run_jitted > jit_first > spin, half with jit_second, which is added to the map
// half way. The generated code has a frame pointer and no CFI; its callee has CFI and no frame pointer.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile unsigned long sink;

// push %rbp; mov %rsp,%rbp; mov $200000,%ecx; 1: dec %ecx; jnz 1b; call *%rdi; pop %rbp; ret
static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xb9, 0x40, 0x0d, 0x03, 0x00,
                                     0xff, 0xc9, 0x75, 0xfc, 0xff, 0xd7, 0x5d, 0xc3};

static double seconds_on(clockid_t clock) {
  struct timespec ts;
  clock_gettime(clock, &ts);
  return ts.tv_sec + ts.tv_nsec * 1e-9;
}

NOINLINE void spin(void) {
  for (int i = 0; i < 200000; i++) sink++;
}

NOINLINE void run_jitted(FILE* map, void* address, const char* name, double seconds) {
  memcpy(address, code, sizeof code);
  fprintf(map, "%lx %zx %s\n", (unsigned long)address, sizeof code, name);
  fflush(map);
  double end = seconds_on(CLOCK_MONOTONIC) + seconds;
  while (seconds_on(CLOCK_MONOTONIC) < end) ((void (*)(void (*)(void)))address)(spin);
}

int main(int argc, char** argv) {
  double seconds = argc > 1 ? atof(argv[1]) : 3;
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
  FILE* map = fopen(path, "w");
  char* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (!map || page == MAP_FAILED) return 1;
  run_jitted(map, page, "jit_first", seconds / 2);
  run_jitted(map, page + 64, "jit_second", seconds / 2);
  return fclose(map);
}
