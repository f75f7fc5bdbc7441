// Build: cc -O2 -g -fno-optimize-sibling-calls dlopen_reuse.c; again with -shared -fPIC and
// "-DWORK=work_a -DPAD=200 -o liba.so", then "-DWORK=work_b -DPAD=600 -o libb.so". Run: SECONDS
// Right: half main > run > entry > work_a, half work_b, though they share addresses (and not CFI).
#ifdef WORK

__attribute__((noinline)) void WORK(void) {
  volatile unsigned char pad[PAD];
  for (int i = 0; i < 20000000; i++) pad[0] = (unsigned char)i;
  (void)pad[0];
}

void entry(void) { WORK(); }

#else
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline)) void* run(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  if (!library) {
    fprintf(stderr, "%s\n", dlerror());
    exit(1);
  }
  void* entry = dlsym(library, "entry");
  ((void (*)(void))entry)();
  dlclose(library);
  return entry;
}

int main(int argc, char** argv) {
  time_t end = time(NULL) + (argc > 1 ? atoi(argv[1]) : 3);
  int reused = 0;
  while (time(NULL) < end) reused += run("./liba.so") == run("./libb.so");
  printf("address reused %d times\n", reused);
  return 0;
}

#endif
