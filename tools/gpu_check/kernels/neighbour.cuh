// Every module gets a second kernel, so that ptxas-options has to graft the first one in beside it.
extern "C" __global__ void neighbour(float* p) { p[threadIdx.x] /= p[0]; }
