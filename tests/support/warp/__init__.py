"""An interpreter for one warp of SASS, and the kernels and the host reference that it is checked with."""
