// fault_bursts ROUNDS PAGES PAUSE: in each round, two functions take PAGES page faults each. One takes them
// at once, and the other spins PAUSE times after each.
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void touch(long pages, long pause) {
  const long page = sysconf(_SC_PAGESIZE);
  volatile char* memory =
      mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise((void*)memory, pages * page, MADV_NOHUGEPAGE);
  for (long i = 0; i < pages; ++i) {
    memory[i * page] = 1;
    for (long spin = 0; spin < pause; ++spin) __asm__ volatile("" ::: "memory");
  }
  munmap((void*)memory, pages * page);
}

__attribute__((noipa)) static void quick(long pages) { touch(pages, 0); }
__attribute__((noipa)) static void slow(long pages, long pause) { touch(pages, pause); }

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  for (int round = 0; round < atoi(argv[1]); ++round) {
    quick(atol(argv[2]));
    slow(atol(argv[2]), atol(argv[3]));
  }
  return 0;
}
