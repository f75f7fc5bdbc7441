// Build: cc -O2 -g -fno-optimize-sibling-calls -fno-builtin plt.c    Run: SECONDS
// Also with: -fcf-protection -Wl,-z,ibtplt (.plt.sec); -fuse-ld=lld (stubs have no CFI); -static.
// Right: main > call_stubs > one of labs, strlen, labs@plt, strlen@plt; no other stub is named.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile sig_atomic_t done;
static volatile unsigned long sink;

static void on_alarm(int sig) {
  (void)sig;
  done = 1;
}

NOINLINE void call_stubs(void) {
  const char* volatile text = "";
  while (!done) {
    // Evicting the stubs makes timer interrupts land on them, which they otherwise seldom do.
    __asm__ volatile("clflush labs@PLT(%rip); clflush strlen@PLT(%rip); mfence");
    sink = labs(sink) + strlen(text);
  }
}

int main(int argc, char** argv) {
  signal(SIGALRM, on_alarm);
  alarm(argc > 1 ? atoi(argv[1]) : 3);
  call_stubs();
  return 0;
}
