"""x86-64 host code, read for how it registers and launches kernels. It is never edited."""
