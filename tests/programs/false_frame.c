// Build: cc -O2 -g -fno-optimize-sibling-calls false_frame.c    Run: SECONDS
// no_unwind_data has no CFI, and points RBP at two words that look like a frame record but hold a pointer
// into a function. Right: main > no_unwind_data; decoy_function never ran.
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

volatile sig_atomic_t done;

static void on_alarm(int sig) {
  (void)sig;
  done = 1;
}

void no_unwind_data(void);
__asm__(
    ".pushsection .text\n"
    ".type decoy_function, @function\n"
    "decoy_function: .fill 32, 1, 0x90; ret\n"
    ".size decoy_function, . - decoy_function\n"
    ".type no_unwind_data, @function\n"
    "no_unwind_data: push %rbp; lea decoy_function+16(%rip), %rax; push %rax; push $0; lea (%rsp), %rbp\n"
    "1: cmpl $0, done(%rip); je 1b\n"
    "add $16, %rsp; pop %rbp; ret\n"
    ".size no_unwind_data, . - no_unwind_data\n"
    ".popsection");

int main(int argc, char** argv) {
  signal(SIGALRM, on_alarm);
  alarm(argc > 1 ? atoi(argv[1]) : 3);
  no_unwind_data();
  return 0;
}
