// Build: cc -O2 -g -fno-optimize-sibling-calls signal_handler.c    Run: SECONDS [altstack]
// Right: main > outer > faulting > (signal trampoline) > handler > spin. The fault is at the first
// byte of faulting, so pc-1 is wrong there. With "altstack" its callers are not in the stack dump.
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile sig_atomic_t done;
static volatile unsigned long sink;

static void on_alarm(int sig) {
  (void)sig;
  done = 1;
}

NOINLINE void spin(void) {
  while (!done) sink++;
}

NOINLINE void handler(int sig) {
  (void)sig;
  spin();
  _exit(0);
}

void faulting(void);
#if defined(__x86_64__)
__asm__(
    ".pushsection .text\n"
    ".type never_called, @function\n"
    "never_called: .cfi_startproc; sub $64, %rsp; .cfi_adjust_cfa_offset 64; hlt; .cfi_endproc\n"
    ".size never_called, . - never_called\n"
    ".type faulting, @function\n"
    "faulting: .cfi_startproc; ud2; ret; .cfi_endproc\n"
    ".size faulting, . - faulting\n"
    ".popsection");
#else
NOINLINE void faulting(void) { __asm__ volatile("udf #0"); }
#endif

NOINLINE void outer(void) { faulting(); }

int main(int argc, char** argv) {
  static char alternate[1 << 16];
  stack_t stack = {.ss_sp = alternate, .ss_size = sizeof alternate};
  struct sigaction action = {.sa_handler = handler, .sa_flags = argc > 2 ? SA_ONSTACK : 0};
  if (sigaltstack(&stack, NULL) || sigaction(SIGILL, &action, NULL)) return 1;
  signal(SIGALRM, on_alarm);
  alarm(argc > 1 ? atoi(argv[1]) : 3);
  outer();
  return 1;
}
