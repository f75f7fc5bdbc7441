// Puts anonymous memory in the place of text, for x86-64. It is also its own library, with -DLIBRARY.
// Usage: moved_text program|library|reuse [forever]
//   program, library  that text moves there, as with loaders that give it huge pages
//   reuse             the library is unloaded, and generated code gets its address
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#ifdef LIBRARY
#define hot hot_in_library
#endif

__attribute__((noipa)) void hot(long count) {
  while (count--) __asm__ volatile("");
}

#ifndef LIBRARY
int main(int argc, char** argv) {
  static const unsigned char kCountDown[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                             0xcf, 0x75, 0xfb, 0x5d, 0xc3};
  void* const library = dlopen("./moved_text.so", RTLD_NOW);
  void (*const function)(long) =
      strcmp(argv[1], "program") == 0 ? hot : (void (*)(long))dlsym(library, "hot_in_library");
  char* const page = (char*)((uintptr_t)function & -4096);
  char* const copy = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (strcmp(argv[1], "reuse") == 0) {
    dlclose(library);
    memcpy(copy + ((char*)function - page), kCountDown, sizeof kCountDown);
  } else {
    memcpy(copy, page, 4096);
  }
  mremap(copy, 4096, 4096, MREMAP_FIXED | MREMAP_MAYMOVE, page);
  mprotect(page, 4096, PROT_READ | PROT_EXEC);
  fclose(fopen("moved", "w"));
  while (argc > 2 || clock() < CLOCKS_PER_SEC / 5) function(500000);
}
#endif
