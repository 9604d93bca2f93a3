"""What decides the bytes of a wrapped compile, beyond its command and sources. Outer caches key on it."""

from __future__ import annotations

import os
from contextlib import suppress

from sasswrap import __version__, files
from sasswrap.compilers import locate
from sasswrap.compilers.registry import TOOLS
from sasswrap.config import schema, settings
from sasswrap.config.document import Document
from sasswrap.environment import switch
from sasswrap.errors import Error


def digest(document: Document | None) -> tuple[str, list[str]]:
    """A digest of the passes in force, and the files that it covers. It does not vary with the checkout's place."""
    from sasswrap.engine import pipeline

    facts, covered = [__version__, str(switch("SASSWRAP_DISABLE"))], []
    if document:
        loaded = pipeline.load(document)
        facts.append(loaded.digest())
        covered = loaded.inputs.dependencies()
    return files.digest(ascii(facts).encode()), covered


def named_paths(document: Document | None) -> list[str]:
    """The plugins and inputs as the config names them. None is loaded, so a build may still have to make them."""
    if not document:
        return []
    config = schema.read(document)
    return list(map(document.resolve, [*config.plugins, *(name for block in config.blocks for name in block.inputs)]))


def selects_files(document: Document | None) -> bool:
    """Whether a block goes by the path of a source or of an output."""
    blocks = schema.read(document).blocks if document else []
    return any({"file", "output"}.intersection(block.selector.origin_keys) for block in blocks)


def real_tools(document: Document | None) -> dict[str, str]:
    """The path of each real tool that a wrapper would find here."""
    configured, found = settings.tools(document), {}
    for name in TOOLS:
        with suppress(Error):
            found[name] = os.path.abspath(locate.find(name, None, configured.get(name)))
    return found


def nvcc_of_cuda_home(document: Document | None) -> dict[str, str]:
    """The setting for programs that take the toolkit from CUDA_HOME before PATH, where a wrapper would not."""
    home = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH")
    if not home or os.environ.get("SASSWRAP_NVCC") or "nvcc" in settings.tools(document):
        return {}
    return {"SASSWRAP_NVCC": path} if os.path.isfile(path := os.path.join(home, "bin", "nvcc")) else {}
