// Build: cc -O2 -g quarters.c    Run: ROUNDS [PERCENT]
// Four functions take turns, each for a quarter of a fixed amount of work. PERCENT gives parse that much
// more. Right: only parse differs between two runs, and by that percentage.
#include <stdlib.h>

enum { kStepsOfTurn = 100000 };

static volatile unsigned long sink;

// A chain of multiplications takes the same time wherever its code lies.
#define WORK(name, odd)                                            \
  __attribute__((noinline)) void name(int steps) {                 \
    unsigned long value = sink;                                    \
    for (int i = 0; i < steps; i++) value = value * value + (odd); \
    sink = value;                                                  \
  }

WORK(parse, 1)
WORK(plan, 3)
WORK(render, 5)
WORK(flush, 7)

int main(int argc, char** argv) {
  const int rounds = argc > 1 ? atoi(argv[1]) : 1000;
  const int percent = argc > 2 ? atoi(argv[2]) : 0;
  for (int round = 0; round < rounds; round++) {
    parse(kStepsOfTurn / 100 * (100 + percent));
    plan(kStepsOfTurn);
    render(kStepsOfTurn);
    flush(kStepsOfTurn);
  }
  return 0;
}
