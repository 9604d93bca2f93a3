/* How each kernel is launched, and what the CPU says it must compute.
 *
 * Every kernel takes (int n, int n, a, b, float* out) and blocks of 256 threads. a and b are n x n. */
#include <math.h>
#include <stdint.h>
#include <string.h>

/* NAN for an element that the kernel must leave alone. */
typedef double Reference(int n, const float* a, const float* b, int row, int column);

typedef struct {
  const char* name;
  int tile; /* The side of the square of out that a block makes. With 0, a block makes the one figure of a row. */
  int takes_halves;
  Reference* reference;
} Case;

static double product(int n, const float* a, const float* b, int row, int column) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += (double)a[row * n + i] * b[i * n + column];
  return sum;
}

static double filtered(int n, const float* image, const float* filter, int row, int column) {
  double sum = 0;
  for (int tap = 0; tap < 49; tap++) {
    const int x = column + tap % 7 - 3, y = row + tap / 7 - 3;
    if (x >= 0 && x < n && y >= 0 && y < n) sum += (double)filter[tap] * image[y * n + x];
  }
  return sum;
}

static double dot(int n, const float* a, const float* b, int row, int column) {
  double sum = 0;
  for (int i = column; i < n; i++) sum += (double)a[row * n + i] * b[row * n + i];
  return sum;
}

static double limits(int n, const float* a, const float* b, int row, int column) {
  const double x = a[row * n + column], y = b[row * n + column];
  return y / (1 - x / 2) + x / (1 - y / 2) + x / (1 - x / 4);
}

static double hashed(int n, const float* a, const float* b, int row, int column) {
  const uint32_t key = 0x55 * 0x9E3779B9u;
  uint32_t x, y;
  memcpy(&x, &a[row * n + column], sizeof x);
  memcpy(&y, &b[row * n + column], sizeof y);
  if (x % 8 == 0) return NAN;
  return ((key < x ? y : 3) * (y & 1 ? key : x) + (key > x ? key : x) * ((key & ~x) | y)) >> 8;
}

static double mixed(int n, const float* a, const float* b, int row, int column) {
  const double weights[] = {0.5, 0.25, -0.5, 0.125};
  double kept[96], sum = 0.75;
  for (int i = 0; i < 96; i++) kept[i] = a[row * n + (column + i) % n];
  for (int round = 0; round < 4; round++)
    for (int i = 0; i < 96; i++) kept[i] += b[(row + round) % n * n + column] * weights[round] * kept[(i + 37) % 96];
  for (int i = 0; i < 96; i++) sum += kept[i];
  return sum / (2 + b[row * n + column]);
}

static const Case kCases[] = {
    {"sgemm", 128, 0, product},       {"convolution", 32, 0, filtered}, {"reduction", 0, 0, dot},
    {"tensor_gemm", 128, 1, product}, {"hashing", 16, 0, hashed},       {"separable", 16, 0, limits},
    {"spilling", 16, 0, mixed},
};
