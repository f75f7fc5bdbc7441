// Usage: reloaded_plugin COMMAND... runs each command, and then `entry` of the ./plugin.so that it has made.
// With -DPLUGIN=name it is such a file.
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

#ifdef PLUGIN
__attribute__((noipa)) void PLUGIN(long count) {
  while (count--) __asm__ volatile("");
}

void entry(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) PLUGIN(500000);
}
#else
int main(int argc, char** argv) {
  for (int next = 1; next < argc; ++next) {
    if (system(argv[next]) != 0) return 1;
    void* const plugin = dlopen("./plugin.so", RTLD_NOW);
    ((void (*)(void))dlsym(plugin, "entry"))();
    dlclose(plugin);
  }
}
#endif
