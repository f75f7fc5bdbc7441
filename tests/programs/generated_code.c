// A small JIT for x86-64. Two functions run in turn at one address, each from a caller of its own.
// Usage: generated_code MODE..., of these:
//   dump       tell of the code in a jitdump, in the present folder
//   map        or in a perf map, with the functions at two addresses
//   late       write that only at exit
//   frameless  the code keeps no frame pointer
//   unwinding  the jitdump has unwinding records
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// Both count %rdi down. The second first takes 40 bytes of stack, and ruins %rbp.
static const unsigned char kFramed[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
static const unsigned char kFrameless[] = {0x55, 0x48, 0x83, 0xec, 0x20, 0x31, 0xed, 0x48, 0xff,
                                           0xcf, 0x75, 0xfb, 0x48, 0x83, 0xc4, 0x20, 0x5d, 0xc3};
// A CIE, an FDE for the second, and the end.
static const unsigned char kFrames[] = {
    20,   0,    0,  0,    0,  0,    0,    0,  1,    'z',  'R',  0,    1,    0x78, 16, 1, 0x1b, 0x0c, 7,
    8,    0x90, 1,  0,    0,                                                                 // CIE
    28,   0,    0,  0,    28, 0,    0,    0,  0xc8, 0xff, 0xff, 0xff, 18,   0,    0,  0, 0,  // FDE
    0x41, 0x0e, 16, 0x86, 2,  0x44, 0x0e, 48, 0x4b, 0x0e, 16,   0x41, 0x0e, 8,    0,  0, 0,    0,    0};

static uint64_t now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000ull + time.tv_nsec;
}

#define CALLER(name)                                              \
  __attribute__((noipa)) void name(void (*code)(long)) {          \
    const uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + 40000000; \
    while (now(CLOCK_THREAD_CPUTIME_ID) < end) code(500000);      \
  }
CALLER(call_a)
CALLER(call_b)

static int has(char** modes, const char* mode) {
  while (*++modes && strcmp(*modes, mode) != 0) continue;
  return *modes != NULL;
}

static void put_words(FILE* file, size_t count, const uint64_t* words) { fwrite(words, 8, count, file); }

int main(int argc, char** argv) {
  (void)argc;
  const int dump = has(argv, "dump"), map = has(argv, "map"), frameless = has(argv, "frameless");
  const uint64_t pid = getpid(), size = frameless ? sizeof kFrameless : sizeof kFramed;
  char path[64];
  snprintf(path, sizeof path, map ? "/tmp/perf-%d.map" : "jit-%d.dump", getpid());
  FILE* const file = fopen(dump || map ? path : "/dev/null", "w+");
  if (dump) {
    // With no machine, as CPython writes it.
    put_words(file, 5, (uint64_t[]){0x14a695444, 40, pid << 32, now(CLOCK_MONOTONIC), 0});
    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0);
  }
  char* const page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (uint64_t turn = 0; turn < 4; ++turn) {
    char* const code = page + (map ? turn % 2 * 64 : 0);
    const char* const name = turn % 2 ? "jit_b" : "jit_a";
    memcpy(code, frameless ? kFrameless : kFramed, size);
    if (map) fprintf(file, "%p %x %s\n", (void*)code, (unsigned)size, name);
    if (dump && has(argv, "unwinding")) {
      put_words(file, 5,
                (uint64_t[]){(40 + sizeof kFrames) << 32 | 4, now(CLOCK_MONOTONIC), sizeof kFrames, 0, 0});
      fwrite(kFrames, 1, sizeof kFrames, file);
    }
    if (dump) {
      put_words(file, 7,
                (uint64_t[]){(56 + 6 + size) << 32, now(CLOCK_MONOTONIC), pid << 32 | pid, (uintptr_t)code,
                             (uintptr_t)code, size, turn});
      fwrite(name, 1, 6, file);
      fwrite(code, 1, size, file);
    }
    if (!has(argv, "late")) fflush(file);
    (turn % 2 ? call_b : call_a)((void (*)(long))code);
  }
  // So that the profiler has seen the samples before it can see the names.
  if (has(argv, "late")) usleep(600000);
  printf("%s\n", path);
}
