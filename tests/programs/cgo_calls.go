// Run: cgo_calls MILLISECONDS. Built with cgo's default flags, so the C code has no frame pointers.
// Right: main.main > main.callC > c_entry, and from there both c_spin and main.calledBack > main.goSpin.
package main

/*
#include <time.h>

void calledBack(void);

static __attribute__((noinline)) void c_spin(void) {
  for (volatile int turn = 0; turn < 300000; ++turn) {
  }
}

static __attribute__((noinline)) long c_entry(void) {
#ifdef __x86_64__
  // As any larger function would, so that the kernel's walk of frame pointers is no help.
  __asm__ volatile("xor %%ebp, %%ebp" : : : "rbp");
#endif
  c_spin();
  calledBack();
  return clock() / (CLOCKS_PER_SEC / 1000);
}
*/
import "C"

import (
	"os"
	"strconv"
)

var sink int

//go:noinline
func goSpin() {
	for turn := 0; turn < 400000; turn++ {
		sink += turn
	}
}

//export calledBack
func calledBack() { goSpin() }

//go:noinline
func callC() int { return int(C.c_entry()) }

func main() {
	end, _ := strconv.Atoi(os.Args[1])
	for callC() < end {
	}
}
