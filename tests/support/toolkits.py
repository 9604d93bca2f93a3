"""The real tools that the tests run. `make test` installs them."""

import os
import shutil
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
SCRIPTS = Path(sysconfig.get_path("scripts"))
NVJPEG = Path(sysconfig.get_path("purelib"), "nvidia", "nvjpeg", "lib", "libnvjpeg.so.12")
SLANGC = ROOT / ".toolkits" / "libraries" / "slangtorch" / "slangtorch" / "bin" / "slangc"
JITS = ROOT / ".toolkits" / "libraries" / "jits"
HOMES = {"12.9": ROOT / ".toolkits" / "cuda12", "13": ROOT / ".toolkits" / "cuda13"}
if another := os.environ.get("TEST_CUDA_HOME"):
    HOMES["another"] = Path(another)


def need(path):
    """A missing tool skips the test, except in CI."""
    found = shutil.which(path, path=f"{SCRIPTS}:{os.environ['PATH']}") if isinstance(path, str) else path
    if not found or not os.path.exists(found):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{path} is missing; `make test` installs it")
    return Path(found)


def tool(name, toolkit="13"):
    return need(HOMES[toolkit].resolve() / "bin" / name)
