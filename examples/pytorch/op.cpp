// Registers torch.ops.chains.hot_. Load it with torch.ops.load_library.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

void launch_hot(float* p);

TORCH_LIBRARY(chains, m) {
  m.def("hot_", [](at::Tensor values) {
    TORCH_CHECK(values.is_cuda() && values.is_contiguous() && values.numel() >= 5, "hot_ needs 5 floats on the GPU");
    launch_hot(values.data_ptr<float>());
  });
}
