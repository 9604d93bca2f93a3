/* NVIDIA's driver, loaded at run time so that the program also starts where there is none. */
#include <cuda.h>
#include <dlfcn.h>
#include <string.h>

#define FUNCTIONS(X)                                                                                              \
  X(cuInit) X(cuGetErrorName) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) \
  X(cuCtxSetCurrent) X(cuModuleLoadData) X(cuModuleGetFunction) X(cuMemAlloc) X(cuMemcpyHtoD) X(cuMemcpyDtoH)     \
  X(cuMemsetD8) X(cuLaunchKernel) X(cuEventCreate) X(cuEventRecord) X(cuEventSynchronize) X(cuEventElapsedTime)

/* cuda.h renames many to their current versions, such as cuMemAlloc_v2. Passing through two macros follows that. */
#define QUOTED(name) #name
#define DECLARE(name) __typeof__(name)* name;
#define LOAD(name) \
  if (!(driver.name = (__typeof__(name)*)dlsym(library, QUOTED(name)))) return "the driver lacks " QUOTED(name);

static struct {
  FUNCTIONS(DECLARE)
} driver;

static const char* error_name(CUresult status) {
  const char* name = 0;
  return driver.cuGetErrorName(status, &name) == CUDA_SUCCESS ? name : "an unknown CUDA error";
}

/* Gives the first GPU, or returns why not. `is_absent` tells a machine without one from a driver that fails. */
static const char* open_gpu(CUdevice* device, int* is_absent) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  const char* trouble = library ? "" : dlerror();
  *is_absent = strstr(trouble, "libcuda.so.1: cannot open shared object file: No such file") == trouble;
  if (!library) return trouble;
  FUNCTIONS(LOAD)
  CUresult status = driver.cuInit(0);
  if (status == CUDA_SUCCESS) status = driver.cuDeviceGet(device, 0);
  *is_absent = status == CUDA_ERROR_NO_DEVICE || status == CUDA_ERROR_STUB_LIBRARY;
  return status == CUDA_SUCCESS ? 0 : error_name(status);
}
