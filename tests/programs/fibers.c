// Build: cc -O2 -g -fno-optimize-sibling-calls -fno-omit-frame-pointer -Wl,-z,now fibers.c
// Run: FRACTION_OF_A_SECOND ucontext|null|planted|trampoline
// Right: fiber > spin, whole. The fiber starts with the frame pointer of make_fiber, which has returned, and
// whose frame still lies below that of never_called. The last three are the ways in which libraries start a
// fiber on x86-64: its first function returns to null, or to code that exits, or assembly calls it.
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile sig_atomic_t done;
static volatile unsigned long sink;
static ucontext_t context;
static void* stale_frame;

static void on_timer(int sig) {
  (void)sig;
  done = 1;
}

NOINLINE void spin(void) {
  while (!done) sink++;
}

NOINLINE void fiber(void) {
  spin();
  if (done) _exit(0);
}

NOINLINE void make_fiber(char* stack, size_t size) {
  getcontext(&context);
  context.uc_stack.ss_sp = stack;
  context.uc_stack.ss_size = size;
  makecontext(&context, fiber, 0);
  stale_frame = __builtin_frame_address(0);
}

NOINLINE void never_called(char* stack, size_t size) {
  volatile char room[3000];
  room[0] = 0;
  make_fiber(stack, size);
  sink += room[0];
}

#if defined(__x86_64__)
// Each takes the top of the stack, the frame pointer and the function.
void start_null(void*, void*, void (*)(void)), start_planted(void*, void*, void (*)(void)),
    start_trampoline(void*, void*, void (*)(void));
__asm__(
    ".pushsection .text\n"
    ".macro function name; .type \\name, @function; \\name: mov %rdi, %rsp; mov %rsi, %rbp; .endm\n"
    "function start_null; push $0; jmp *%rdx\n"
    ".size start_null, . - start_null\n"
    "function start_planted; lea 1f(%rip), %rax; push %rax; jmp *%rdx\n"
    "1: xor %edi, %edi; call _exit@PLT; hlt\n"
    ".size start_planted, . - start_planted\n"
    "function start_trampoline; call *%rdx; ud2\n"
    ".size start_trampoline, . - start_trampoline\n"
    ".popsection");
#endif

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  enum { kSize = 1 << 16 };
  char* const stack = aligned_alloc(16, kSize + 4096);
  memset(stack, 0x5a, kSize + 4096);
  never_called(stack, kSize);
  signal(SIGPROF, on_timer);
  setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = (suseconds_t)(atof(argv[1]) * 1e6)}, NULL);
#if defined(__x86_64__)
  if (strcmp(argv[2], "null") == 0) start_null(stack + kSize, stale_frame, fiber);
  if (strcmp(argv[2], "planted") == 0) start_planted(stack + kSize, stale_frame, fiber);
  if (strcmp(argv[2], "trampoline") == 0) start_trampoline(stack + kSize, stale_frame, fiber);
#endif
  setcontext(&context);
  return 1;
}
