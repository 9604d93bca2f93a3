// The tensor cores' interface on the CPU. The first lane of a warp holds the whole of each fragment.
typedef _Float16 half;

namespace nvcuda::wmma {
struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
enum { mem_row_major };
template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment { float at[256]; };

#define EACH for (int i = 0; i < 256 && threadIdx.x % 32 == 0; i++)
template <class F> void fill_fragment(F& f, float value) { EACH f.at[i] = value; }
template <class F> void load_matrix_sync(F& f, const half* p, int row) { EACH f.at[i] = p[i / 16 * row + i % 16]; }
template <class F> void store_matrix_sync(float* p, F& f, int row, int) { EACH p[i / 16 * row + i % 16] = f.at[i]; }
template <class C, class A, class B> void mma_sync(C& d, A& a, B& b, C& c) {
  EACH {
    d.at[i] = c.at[i];
    for (int k = 0; k < 16; k++) d.at[i] += a.at[i / 16 * 16 + k] * b.at[k * 16 + i % 16];
  }
}
}  // namespace nvcuda::wmma
