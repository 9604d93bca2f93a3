#pragma once

// C = A B on the device, all row-major. m and n are multiples of 128, and k of 8.
void launch_sgemm(int m, int n, int k, const float* a, const float* b, float* c);
