#!/bin/sh
# Lays out the two toolkits that the tests run against, in .toolkits/cuda13 and .toolkits/cuda12.
set -eu
mkdir -p .toolkits

wheels=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/nvidia/cu13
ln -sfn "$wheels" .toolkits/cuda13
# A -dlto link looks for libnvvm where the wheels do not put it.
mkdir -p "$wheels/nvvm/lib64"
ln -sf ../../lib/libnvvm.so.4 "$wheels/nvvm/lib64/libnvvm.so"

# No wheel has nvcc 12. Its nvdisasm is the last to read sm_70. The two caches are peers in tests and benchmarks.
conda=$(command -v micromamba || command -v mamba || command -v conda || true)
if [ -z "$conda" ]; then
    echo "micromamba, mamba and conda are all missing, so the tests on CUDA 12.9 will be skipped." >&2
    exit 0
fi
rm -rf .toolkits/cuda12
"$conda" create --yes --quiet --prefix "$PWD/.toolkits/cuda12" --override-channels --channel conda-forge \
    cuda-nvcc-tools=12.9 cuda-nvcc-impl=12.9 cuda-nvdisasm=12.9 ccache sccache
touch .toolkits/.ready
