// Usage: binary_storm FOLDER
// Runs short processes without end. Each is a new copy of this program, with a build id and function names
// that no earlier one had, and is deleted about a second after it has run.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// The linker is given the same eight bytes as the build id: -Wl,--build-id=0x4d41524b4d41524b.
enum { kMarkBytes = 8, kMostMarks = 256, kKeptCopies = 256 };

static volatile unsigned long sink;

#define LEVEL(number, callee)                                   \
  __attribute__((noinline)) void MARKMARK_level##number(void) { \
    for (int i = 0; i < 300000; i++) sink += number;            \
    callee;                                                     \
  }
LEVEL(0, )
LEVEL(1, MARKMARK_level0())
LEVEL(2, MARKMARK_level1())
LEVEL(3, MARKMARK_level2())
LEVEL(4, MARKMARK_level3())
LEVEL(5, MARKMARK_level4())
LEVEL(6, MARKMARK_level5())
LEVEL(7, MARKMARK_level6())

static int run_copy(const char* path, const char* image, size_t size) {
  const int copy = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0700);
  if (copy < 0 || write(copy, image, size) != (ssize_t)size || close(copy) != 0) return 1;
  if (fork() == 0) {
    execl(path, path, NULL);
    _exit(1);
  }
  int status;
  wait(&status);
  return status;
}

int main(int count, char** words) {
  if (count == 1) {
    MARKMARK_level7();
    return 0;
  }
  const int own = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  struct stat facts;
  if (fstat(own, &facts) != 0) return 1;
  char* const image = mmap(NULL, facts.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, own, 0);
  char* marks[kMostMarks];
  int mark_count = 0;
  for (char* at = image; mark_count < kMostMarks; at += kMarkBytes) {
    at = memmem(at, image + facts.st_size - at, "MARKMARK", kMarkBytes);
    if (at == NULL) break;
    marks[mark_count++] = at;
  }
  for (unsigned serial = 0;; serial++) {
    char name[kMarkBytes + 2], path[4096];
    snprintf(name, sizeof name, "s%07x", serial);
    for (int mark = 0; mark < mark_count; mark++) memcpy(marks[mark], name, kMarkBytes);
    snprintf(path, sizeof path, "%s/%s", words[1], name);
    if (run_copy(path, image, facts.st_size) != 0) return 1;
    snprintf(path, sizeof path, "%s/s%07x", words[1], serial - kKeptCopies);
    unlink(path);
  }
}
