"""An ordinary CUDA extension, which knows nothing of sasswrap.

eval "$(sasswrap env pytorch)" && python setup.py build_ext --inplace
"""

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="chains", ext_modules=[CUDAExtension("chains", ["op.cpp", "hot.cu"])], cmdclass={"build_ext": BuildExtension}
)
