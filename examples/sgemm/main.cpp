// Checks the kernel against the CPU and times it. The checksum lets two builds be compared bit for bit.
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#include "sgemm.h"

namespace {

constexpr int kSize = 4096;
constexpr int kSamples = 2000;
constexpr int kRuns = 21;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

float* to_device(const std::vector<float>& values) {
  float* device;
  check(cudaMalloc(&device, values.size() * sizeof(float)));
  check(cudaMemcpy(device, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
  return device;
}

float median_milliseconds(const float* a, const float* b, float* c) {
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  std::vector<float> times(kRuns);
  for (float& time : times) {
    check(cudaEventRecord(start));
    launch_sgemm(kSize, kSize, kSize, a, b, c);
    check(cudaGetLastError());
    check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop));
    check(cudaEventElapsedTime(&time, start, stop));
  }
  std::sort(times.begin(), times.end());
  return times[kRuns / 2];
}

uint64_t checksum(const std::vector<float>& values) {
  uint64_t hash = 14695981039346656037u;
  for (float value : values) {
    uint32_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    hash = (hash ^ bits) * 1099511628211u;
  }
  return hash;
}

}  // namespace

int main() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::puts("No usable GPU: the kernel was not run, checked or timed.");
    return 0;
  }

  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> a(kSize * kSize), b(a.size()), c(a.size(), NAN);
  for (float& value : a) value = uniform(random);
  for (float& value : b) value = uniform(random);

  float* device_c = to_device(c);
  const float milliseconds = median_milliseconds(to_device(a), to_device(b), device_c);
  check(cudaMemcpy(c.data(), device_c, c.size() * sizeof(float), cudaMemcpyDeviceToHost));

  for (int sample = 0; sample < kSamples; sample++) {
    const int row = random() % kSize, column = random() % kSize;
    double exact = 0;
    for (int k = 0; k < kSize; k++) exact += double(a[row * kSize + k]) * b[k * kSize + column];
    if (!(std::fabs(c[row * kSize + column] - exact) < 1e-2)) {
      std::printf("WRONG: C[%d][%d] is %g, not %g\n", row, column, c[row * kSize + column], exact);
      return 1;
    }
  }
  std::printf("correct; checksum %016llx; %.3f ms; %.1f TFLOP/s\n", (unsigned long long)checksum(c), milliseconds,
              2e-9 * kSize * kSize * kSize / milliseconds);
}
