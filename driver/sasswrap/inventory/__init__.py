"""The kernels of whole builds: listing them, saving them as a baseline, and comparing two builds."""
