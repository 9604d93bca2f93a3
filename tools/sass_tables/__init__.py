"""Learns the tables of the SASS decoder from nvdisasm. `make tables` runs it.

The sample words come from cuBLAS, cuDNN, cuRAND, cuSPARSE, cuSPARSELt, NCCL, NPP and nvjpeg, and from kernels of our
own. Each bit of a sample is flipped, and nvdisasm's answer shows where each field lies. Each combination of modifiers
is then tried with random operands, and kept only if nvdisasm prints what the table predicts. A silent bit that never
varies in real code is a constant of its form. `sasswrap.ir.sass.form.Form` gives the layout of a table.
"""
