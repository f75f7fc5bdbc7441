// Build: musl-gcc -O2 library_work.c, or cc -O2 -DWITH_GMP library_work.c -lgmp    Run: SECONDS
// Right: main > work > the library, and the same from a second thread. musl has neither unwind data nor frame
// pointers, and nor has GMP's assembly.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))

#ifdef WITH_GMP
#include <gmp.h>

NOINLINE void work(void) {
  mpz_t number, result;
  mpz_inits(number, result, NULL);
  mpz_ui_pow_ui(number, 7, 30000);
  mpz_mul(result, number, number);
  mpz_sqrt(result, result);
  free(mpz_get_str(NULL, 10, result));
  mpz_clears(number, result, NULL);
}
#else
static int compare(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) - (*(const double*)left < *(const double*)right);
}

NOINLINE void work(void) {
  enum { kCount = 1000 };
  double* const numbers = malloc(kCount * sizeof *numbers);
  for (int index = 0; index < kCount; ++index) {
    char text[64];
    snprintf(text, sizeof text, "%d.%03de%d", index * 7919 % 1009, index, index % 20);
    numbers[index] = strtod(text, NULL);
  }
  qsort(numbers, kCount, sizeof *numbers, compare);
  free(numbers);
}
#endif

static double end;

NOINLINE void* second_thread(void* unused) {
  while (clock() < end) work();
  return unused;
}

int main(int argc, char** argv) {
  end = (argc > 1 ? atof(argv[1]) : 1) * CLOCKS_PER_SEC;
  pthread_t thread;
  pthread_create(&thread, NULL, second_thread, NULL);
  while (clock() < end) work();
  return pthread_join(thread, NULL);
}
