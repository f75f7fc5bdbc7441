// Build: cc -O2 matrix_work.c -lopenblas    It multiplies matrices until it is killed.
#include <cblas.h>

enum { kSide = 400 };
static double left[kSide * kSide], right[kSide * kSide], product[kSide * kSide];

int main(void) {
  for (int index = 0; index < kSide * kSide; ++index) left[index] = right[index] = 1.0 / (1 + index % 97);
  for (;;)
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, kSide, kSide, kSide, 1, left, kSide, right, kSide, 0,
                product, kSide);
}
