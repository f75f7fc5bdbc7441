// Build: cc -O2 -g -fno-optimize-sibling-calls thread_names.c    Run: SECONDS
// Right: main > spin, split evenly over eight thread names. No control byte reaches the terminal, and
// line-based, folded and JSON output stay well formed (the kernel cuts names at 15 bytes, mid-letter).
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

static volatile unsigned long sink;

static const char* const names[] = {
    "\033[31mred",
    "two\nlines",
    "semi;colon 7",
    "a) R (\"b\\",
    "\xe6\x97\xa5\xe6\x9c\xac\xe8\xaa\x9e",                  // Three wide characters.
    "abcd\xe6\x97\xa5\xe6\x97\xa5\xe6\x97\xa5\xe6\x97\xa5",  // Cut inside the last one.
    "bad\xff\xfe",
    "",
};

static double seconds_on(clockid_t clock) {
  struct timespec ts;
  clock_gettime(clock, &ts);
  return ts.tv_sec + ts.tv_nsec * 1e-9;
}

__attribute__((noinline)) void spin(double seconds) {
  double end = seconds_on(CLOCK_MONOTONIC) + seconds;
  while (seconds_on(CLOCK_MONOTONIC) < end)
    for (int i = 0; i < 1000000; i++) sink++;
}

int main(int argc, char** argv) {
  const int count = sizeof names / sizeof *names;
  for (int i = 0; i < count; i++) {
    prctl(PR_SET_NAME, names[i]);
    spin((argc > 1 ? atof(argv[1]) : 3) / count);
  }
  return 0;
}
