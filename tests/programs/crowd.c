// Usage: crowd COUNT
// That many processes, which take turns to keep about half a CPU busy. Prints a line when all are there.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { kTurnMicros = 2000 };

static volatile unsigned long sink;

__attribute__((noinline)) static void take_turn(void) {
  const clock_t end = clock() + CLOCKS_PER_SEC / 1000000 * kTurnMicros / 2;
  while (clock() < end) {
    for (int i = 0; i < 100000; i++) sink += i;
  }
}

int main(int count, char** words) {
  const long processes = count == 2 ? atol(words[1]) : 0;
  for (long number = 0; number < processes; number++) {
    const pid_t child = fork();
    if (child < 0) return 1;
    if (child > 0) continue;
    for (usleep(number * kTurnMicros);; usleep(processes * kTurnMicros)) take_turn();
  }
  puts("ready");
  fflush(stdout);
  pause();
}
