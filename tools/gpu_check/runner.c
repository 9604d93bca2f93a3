/* Runs the cubins beside it, plain and under each pass. It compares their bits, and times them by turns.
 *
 * A fault spoils a process's CUDA context for good, so each row has a process of its own. */
#define _GNU_SOURCE
#include <glob.h>
#include <libgen.h>
#include <math.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"
#include "driver.h"

enum { kSame = 0, kFailed = 1, kBadUsage = 2, kUnchanged = 3, kNothingRan = 77 };
enum { kPairs = 21, kOutside = 5 }; /* The 6th and 16th of 21 sorted figures hold the median with 97% confidence. */
enum { kSamples = 1000, kThreads = 256, kMostLaunches = 500, kPathSize = 256 };

static int size = 4096, patience = 120;

#define CHECK(call) check(driver.call, #call)

static void stop(int status, const char* message, const char* detail) {
  printf("%s%s\n", message, detail);
  exit(status);
}

static void check(CUresult status, const char* call) {
  if (status == CUDA_SUCCESS) return;
  printf("FAILED: %s in %.*s\n", error_name(status), (int)strcspn(call, "("), call);
  exit(kFailed);
}

static void* allocate(size_t bytes) {
  void* memory = calloc(bytes, 1);
  if (!memory) stop(kFailed, "FAILED: out of memory", "");
  return memory;
}

static char* read_file(const char* path, long* length) {
  FILE* file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END) || (*length = ftell(file)) <= 0) stop(kFailed, "FAILED: cannot read ", path);
  char* data = allocate(*length);
  rewind(file);
  if (fread(data, *length, 1, file) != 1) stop(kFailed, "FAILED: cannot read ", path);
  fclose(file);
  return data;
}

static uint32_t next_random(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return state >> 32;
}

/* Normal numbers between -1 and 1. With `halves` they are cut to fit a half, and the GPU gets them as such. */
static float* make_input(int halves, CUdeviceptr* device) {
  const size_t count = (size_t)size * size, bytes = count * (halves ? sizeof(uint16_t) : sizeof(float));
  float* values = allocate(count * sizeof(float));
  uint16_t* narrow = allocate(count * sizeof(uint16_t));
  for (size_t i = 0; i < count; i++) {
    const uint32_t random = next_random(), sign = random >> 31, scale = 1 + (random >> 29 & 3);
    const uint32_t fraction = random & (halves ? 0x7fe000 : 0x7fffff);
    const uint32_t bits = sign << 31 | (127 - scale) << 23 | fraction;
    memcpy(&values[i], &bits, sizeof bits);
    narrow[i] = sign << 15 | (15 - scale) << 10 | fraction >> 13;
  }
  CHECK(cuMemAlloc(device, bytes));
  CHECK(cuMemcpyHtoD(*device, halves ? (void*)narrow : (void*)values, bytes));
  free(narrow);
  return values;
}

typedef struct {
  const Case* kernel;
  CUdeviceptr a, b, out;
  int columns; /* Of out. */
  CUevent start, end;
} Bench;

static CUfunction load(const char* cubin, const char* name) {
  CUmodule module;
  CUfunction function;
  CHECK(cuModuleLoadData(&module, cubin));
  CHECK(cuModuleGetFunction(&function, module, name));
  return function;
}

static double milliseconds(Bench* bench, CUfunction function, int launches) {
  const int tile = bench->kernel->tile, across = tile ? size / tile : size, down = tile ? size / tile : 1;
  void* arguments[] = {&size, &size, &bench->a, &bench->b, &bench->out};
  float elapsed;
  CHECK(cuEventRecord(bench->start, 0));
  for (int i = 0; i < launches; i++)
    CHECK(cuLaunchKernel(function, across, down, 1, kThreads, 1, 1, 0, 0, arguments, 0));
  CHECK(cuEventRecord(bench->end, 0));
  CHECK(cuEventSynchronize(bench->end));
  CHECK(cuEventElapsedTime(&elapsed, bench->start, bench->end));
  return (double)elapsed / launches;
}

/* Times `function` from an output full of NaNs, and leaves what it computed in `result`. */
static double run(Bench* bench, CUfunction function, int launches, float* result) {
  const size_t bytes = (size_t)size * bench->columns * sizeof(float);
  CHECK(cuMemsetD8(bench->out, 0xff, bytes));
  const double time = milliseconds(bench, function, launches);
  CHECK(cuMemcpyDtoH(result, bench->out, bytes));
  return time;
}

static void require_right(const Bench* bench, const float* a, const float* b, const float* result) {
  for (int i = 0; i < kSamples; i++) {
    const int row = next_random() % size, column = next_random() % bench->columns;
    const double exact = bench->kernel->reference(size, a, b, row, column);
    const float found = result[row * bench->columns + column];
    if (isnan(exact) ? !isnan(found) : !(fabs(found - exact) <= 1e-2))
      stop(kFailed, "FAILED: the plain kernel disagrees with the CPU", "");
  }
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

/* The rest of one row. The plain cubin is compared with itself too, which shows the noise. */
static int compare(const Case* kernel, const char* plain_path, const char* path) {
  long plain_length, length;
  const char *plain_cubin = read_file(plain_path, &plain_length), *cubin = read_file(path, &length);
  if (strcmp(path, plain_path) && length == plain_length && !memcmp(cubin, plain_cubin, length))
    stop(kUnchanged, "not run: the pass did not change the kernel", "");

  CUdevice device;
  CUcontext context;
  int is_absent;
  const char* trouble = open_gpu(&device, &is_absent);
  if (trouble) stop(kFailed, "FAILED: ", trouble);
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));
  const CUfunction functions[] = {load(plain_cubin, kernel->name), load(cubin, kernel->name)};
  Bench bench = {.kernel = kernel, .columns = kernel->tile ? size : 1};
  const size_t bytes = (size_t)size * bench.columns * sizeof(float);
  const float* a = make_input(kernel->takes_halves, &bench.a);
  const float* b = make_input(kernel->takes_halves, &bench.b);
  CHECK(cuMemAlloc(&bench.out, bytes));
  CHECK(cuEventCreate(&bench.start, CU_EVENT_DEFAULT));
  CHECK(cuEventCreate(&bench.end, CU_EVENT_DEFAULT));

  float *expected = allocate(bytes), *result = allocate(bytes);
  run(&bench, functions[0], 1, expected);
  require_right(&bench, a, b, expected);
  const double once = milliseconds(&bench, functions[0], 1);
  const int launches = once * kMostLaunches > 10 ? 1 + (int)(10 / once) : kMostLaunches; /* 10 ms to a timing. */
  milliseconds(&bench, functions[1], launches);

  double times[2][kPairs], ratios[kPairs];
  for (int pair = 0; pair < kPairs; pair++) {
    for (int turn = 0, which = next_random() >> 31; turn < 2; turn++, which = !which) {
      times[which][pair] = run(&bench, functions[which], launches, result);
      if (memcmp(result, expected, bytes)) stop(kFailed, "FAILED: other bits than ", which ? "plain" : "its last run");
    }
    ratios[pair] = times[0][pair] / times[1][pair];
  }
  qsort(times[1], kPairs, sizeof(double), ascending);
  qsort(ratios, kPairs, sizeof(double), ascending);
  printf("same bits  %8.3f ms  %.3fx (%.3f to %.3f)\n", times[1][kPairs / 2], ratios[kPairs / 2], ratios[kOutside],
         ratios[kPairs - 1 - kOutside]);
  return kSame;
}

/* Its exit status is the number of the architecture whose cubins this GPU runs, or 0. */
static int probe(void) {
  CUdevice device;
  int is_absent;
  const char* trouble = open_gpu(&device, &is_absent);
  if (trouble) stop(is_absent ? 0 : kFailed, is_absent ? "No usable NVIDIA GPU: " : "FAILED: the driver: ", trouble);
  char name[kPathSize], folder[kPathSize];
  int major, minor;
  CHECK(cuDeviceGetName(name, sizeof name, device));
  CHECK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  CHECK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  for (int sm = 10 * major + minor; sm >= 10 * major; sm--) {
    snprintf(folder, sizeof folder, "sm_%d", sm);
    if (access(folder, R_OK)) continue;
    printf("%s (sm_%d%d), with the cubins for %s and n = %d\n", name, major, minor, folder, size);
    return sm;
  }
  printf("There are no cubins for %s. Build again with SM=%d%d.\n", name, major, minor);
  return 0;
}

/* True in the child. The parent gets its exit status. */
static int is_child(int* status) {
  fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    alarm(patience);
    return 1;
  }
  if (child < 0 || waitpid(child, status, 0) < 0) stop(kFailed, "FAILED: cannot start a process", "");
  if (WIFSIGNALED(*status)) printf("FAILED: %s\n", WTERMSIG(*status) == SIGALRM ? "it hangs" : "it crashed");
  *status = WIFEXITED(*status) ? WEXITSTATUS(*status) : kFailed;
  return 0;
}

static void check_kernel(const Case* kernel, int sm, int* patched, int* failed) {
  char plain[kPathSize], pattern[kPathSize];
  glob_t found = {0};
  snprintf(plain, sizeof plain, "sm_%d/%s.cubin", sm, kernel->name);
  snprintf(pattern, sizeof pattern, "sm_%d/%s.*.cubin", sm, kernel->name);
  const size_t passes = glob(pattern, 0, 0, &found) ? 0 : found.gl_pathc;
  for (size_t row = 0; row <= passes; row++) {
    const char *path = row ? found.gl_pathv[row - 1] : plain, *pass = row ? strchr(path, '.') + 1 : "(plain)";
    int status;
    printf("%-13s%-26.*s", kernel->name, (int)strcspn(pass, "."), pass);
    if (is_child(&status)) exit(compare(kernel, plain, path));
    *patched += row && status == kSame;
    *failed += status != kSame && status != kUnchanged;
    if (!row && status != kSame) break;
  }
  globfree(&found);
}

int main(int count, char** words) {
  if (count > 1) size = atoi(words[1]);
  if (count > 2) patience = atoi(words[2]);
  if (count > 3 || size < 128 || size > 16384 || size % 128 || patience < 1)
    stop(kBadUsage, "usage: gpu-check [N [SECONDS]]. N is a multiple of 128 up to 16384; SECONDS limits a row.", "");
  char* self = realpath("/proc/self/exe", 0);
  if (!self || chdir(dirname(self))) stop(kFailed, "FAILED: cannot find the program's own folder", "");

  int sm, patched = 0, failed = 0;
  if (is_child(&sm)) exit(probe());
  if (sm <= kFailed) stop(sm ? kFailed : kNothingRan, "Nothing was run, compared or timed.", "");
  printf("%-13s%-26s%-11s%11s  speed-up (97%% interval)\n", "kernel", "pass", "result", "median");
  for (size_t i = 0; i < sizeof kCases / sizeof *kCases; i++) check_kernel(&kCases[i], sm, &patched, &failed);
  printf("%d patched kernels gave the same bits as plain; %d failed.\n", patched, failed);
  return failed ? kFailed : patched ? kSame : kNothingRan;
}
