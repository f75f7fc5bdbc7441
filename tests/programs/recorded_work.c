// A fraction of a second's work for perf to record: main calls light and heavy, which call spin, and then
// touch_pages, which faults. On x86-64, r12 holds 0x11 under light and 0x33 under heavy.
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

__attribute__((noinline)) void spin(unsigned long tag) {
#ifdef __x86_64__
  register unsigned long pinned __asm__("r12") = tag;
#else
  unsigned long pinned = tag;
#endif
  for (int i = 0; i < 1000000; i++) {
    __asm__ volatile("" : "+r"(pinned));
    sink += i;
  }
}

__attribute__((noinline)) void light(void) { spin(0x11); }

__attribute__((noinline)) void heavy(void) {
  for (int i = 0; i < 3; i++) spin(0x33);
}

__attribute__((noinline)) void touch_pages(void) {
  enum { kBytes = 1 << 19 };
  volatile char* memory = malloc(kBytes);
  for (int i = 0; i < kBytes; i += 4096) memory[i] = 1;
}

int main(void) {
  while (clock() < CLOCKS_PER_SEC / 7) {
    light();
    heavy();
    touch_pages();
  }
  return 0;
}
