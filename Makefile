# Every target sets up what it needs in .venv and .toolkits. None needs a GPU or root.
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
# Without its bytecode, the wrapper would compile itself on every call.
unexport PYTHONDONTWRITEBYTECODE

# An editable install follows the Python sources by itself, and not these.
INSTALLED_FROM := pyproject.toml hatch_build.py driver/sasswrap/compilers/registry.py \
	$(filter-out %.so,$(wildcard driver/sasswrap/native/*))

# Each library is installed when a target first needs it.
LIBS := .toolkits/libraries
NVJPEG := $(LIBS)/nvidia-nvjpeg-cu12@12.4.0.76
CUBLAS := $(LIBS)/nvidia-cublas@13.11.0.59
LEARN_FROM := $(NVJPEG) $(CUBLAS) $(addprefix $(LIBS)/nvidia-,cublas-cu12@12.9.3.13 cudnn-cu13@9.29.0.40 \
	curand@10.4.5.76 cusparse@12.9.8.2 cusparselt-cu13@0.10.0 nccl-cu13@2.32.7 npp@13.2.0.93)
SAMPLED := nvjpeg.so.12 cublas.so.13 cublasLt.so.13 curand.so.10 cusparse.so.12 nppif.so.13 nppig.so.13 \
	cusparseLt.so.0 cudnn_engines_precompiled.so.9 nccl.so.2 cublas.so.12
library = $(foreach name,$(1),$(LIBS)/*/nvidia/*/lib/lib$(name))
CORPUS ?= $(call library,nvjpeg.so.12 cublas.so.13)

.PHONY: demo test test-slow lint bench bench-sass bench-moves bench-remote bench-shaders bench-gates bench-sweep corpus moves gpu-check tables latencies spirv-table clean

demo: .venv/.demo
	$(BIN)/python tools/demo.py

test: lint .toolkits/.ready
	$(BIN)/pytest -n auto --dist worksteal $(PYTEST_FLAGS)

test-slow: .toolkits/.ready .toolkits/frameworks/.ready
	$(BIN)/pytest -n auto --dist worksteal -m slow $(PYTEST_FLAGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .toolkits/.ready
	PYTHONPATH=tools $(BIN)/python -m bench $(PARTS)

bench-sass: .toolkits/.ready $(NVJPEG) $(CUBLAS)
	$(BIN)/python tools/bench_sass.py $(call library,nvjpeg.so.12 cublas.so.13)

bench-moves: .toolkits/.ready $(CUBLAS)
	PYTHONPATH=tools $(BIN)/python -m sass_moves.bench $(call library,cublasLt.so.13)

bench-remote: .toolkits/.ready
	PYTHONPATH=tools $(BIN)/python -m bench.remote

bench-shaders: .toolkits/.ready
	$(BIN)/python tools/spirv_bench.py
	$(BIN)/python tools/structure_bench.py

bench-gates: .toolkits/.ready $(CUBLAS) $(LIBS)/torch@2.14.1
	$(BIN)/python tools/bench_gates.py $(call library,cublas.so.13) $(LIBS)/torch@2.14.1/torch/lib/libtorch_cuda.so

bench-sweep: .toolkits/.ready
	$(BIN)/python tools/bench_sweep.py

# FROM names a folder that was built elsewhere. Nothing is then installed or compiled.
gpu-check: $(if $(FROM),,.venv/.demo)
	$(if $(FROM),'$(FROM)/gpu-check',PYTHONPATH=tools $(BIN)/python -m gpu_check --sm '$(SM)' --shuffles $(or $(SHUFFLES),0))

corpus: .toolkits/.ready $(NVJPEG) $(CUBLAS)
	$(BIN)/python tools/corpus.py $(CORPUS_FLAGS) $(CORPUS)

moves: .toolkits/.ready $(NVJPEG) $(CUBLAS)
	PYTHONPATH=tools $(BIN)/python -m sass_moves $(CORPUS)

tables: .toolkits/.ready $(LEARN_FROM)
	PYTHONPATH=tools $(BIN)/python -m sass_tables $(call library,$(SAMPLED))

latencies: .toolkits/.ready $(LEARN_FROM)
	PYTHONPATH=tools $(BIN)/python tools/sass_latencies.py $(call library,nvjpeg.so.12 cublas.so.13 cublasLt.so.13 \
		curand.so.10 cusparse.so.12 nppif.so.13 nppig.so.13 nppist.so.13)

spirv-table: .toolkits/.ready
	$(BIN)/python tools/spirv_table.py .toolkits/shaders/include/spirv/unified1
	$(BIN)/ruff format driver/sasswrap/ir/spirv

# PyTorch brings Triton, and takes 5 GB.
.toolkits/frameworks/.ready: | .venv/.made
	$(PYTHON) -m venv --without-pip $(@D)
	$(BIN)/python -m pip --python $(@D)/bin/python install --quiet torch==2.14.1 ninja setuptools
	touch $@

$(LIBS)/%: | .venv/.made
	$(BIN)/python -m pip install --quiet --no-deps --target $@.partial $(subst @,==,$*)
	mv $@.partial $@

clean:
	rm -rf .venv .toolkits build dist

# Debian's Python can lack ensurepip, and an old pip has no --python.
.venv/.made:
	$(PYTHON) -m venv .venv || { $(PYTHON) -m venv --without-pip .venv && $(PYTHON) -m pip --python $(BIN)/python install pip; }
	$(BIN)/python -m pip install --quiet --upgrade pip
	touch $@

# The compiler's wheels are 350 MB, so the demo takes them only where it finds no nvcc.
.venv/.demo: $(INSTALLED_FROM) | .venv/.made
	$(BIN)/python -m pip install --quiet --editable . nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm
	$(BIN)/sasswrap-nvcc --version >/dev/null 2>&1 || $(BIN)/python -m pip install --quiet --editable '.[cuda]'
	touch $@

.venv/.dev: $(INSTALLED_FROM) requirements-dev.txt | .venv/.made
	$(BIN)/python -m pip install --quiet --editable '.[all]' --requirement requirements-dev.txt
	touch $@

.toolkits/.ready: tools/toolkits.sh | .venv/.dev
	sh tools/toolkits.sh
