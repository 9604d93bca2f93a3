# Every target sets up what it needs in .venv and .toolkits. None needs a GPU or root.
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
# Without its bytecode, the wrapper would compile itself on every call.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench clean

demo: .venv/.demo
	$(BIN)/python tools/demo.py

test: lint .toolkits/.ready
	$(BIN)/pytest -n auto --dist worksteal $(PYTEST_FLAGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .toolkits/.ready
	$(BIN)/python tools/bench.py

clean:
	rm -rf .venv .toolkits build dist

# Debian's Python can lack ensurepip. And the commands that an old pip writes import `re`, which slows each hit.
.venv/.made:
	$(PYTHON) -m venv .venv || { $(PYTHON) -m venv --without-pip .venv && $(PYTHON) -m pip --python $(BIN)/python install pip; }
	$(BIN)/python -m pip install --quiet --upgrade pip
	touch $@

# The compiler's wheels are 350 MB, so the demo takes them only where it finds no nvcc.
.venv/.demo: pyproject.toml | .venv/.made
	$(BIN)/python -m pip install --quiet --editable . nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm
	$(BIN)/sasswrap-nvcc --version >/dev/null 2>&1 || $(BIN)/python -m pip install --quiet --editable '.[cuda]'
	touch $@

.venv/.dev: pyproject.toml requirements-dev.txt | .venv/.made
	$(BIN)/python -m pip install --quiet --editable '.[all]' --requirement requirements-dev.txt
	touch $@

.toolkits/.ready: tools/toolkits.sh .venv/.dev
	sh tools/toolkits.sh
