"""The verbs on finished files, called with no new process, and quick ways to make kernels for them."""

import json
import os
import subprocess
import tempfile
from typing import NamedTuple

from sasswrap.cli import main
from sasswrap.errors import Error
from support.toolkits import tool


class Done(NamedTuple):
    status: int
    stdout: str
    error: str


def call(*args):
    with tempfile.TemporaryFile("w+") as text:
        stdout, message = os.dup(1), ""
        os.dup2(text.fileno(), 1)
        try:
            status = main.run(list(map(str, args)))
        except Error as error:
            status, message = error.status, str(error)
        finally:
            os.dup2(stdout, 1)
            os.close(stdout)
        text.seek(0)
        return Done(status, text.read(), message)


def document(*args):
    return json.loads(call(*args, "--json").stdout)


def entry(name, values=1, directives="", shared=0, factor=3):
    """A kernel in PTX that keeps this many values alive at once."""
    loads = "".join(f"ld.volatile.global.u32 %r{n}, [%p+{4 * n}];\n" for n in range(values))
    stores = "".join(f"mul.lo.u32 %r{n}, %r{n}, {factor}; st.volatile.global.u32 [%p], %r{n};\n" for n in range(values))
    tile = f".shared .b32 tile[{shared // 4}]; st.volatile.shared.u32 [tile], 1;\n" * bool(shared)
    head = f".visible .entry {name}(.param .u64 p) {directives}\n{{\n.reg .u32 %r<{values}>; .reg .u64 %p;\n"
    return f"{head}{tile}ld.param.u64 %p, [p];\n{loads}{stores}ret;\n}}\n"


def module(*pieces):
    text = "".join(pieces)
    return f".version 8.0\n.target sm_{90 if 'cluster' in text else 80}\n.address_size 64\n{text}"


def assemble(path, *pieces, flags=("-arch=sm_80",), toolkit="13"):
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([tool("ptxas", toolkit), *flags, "-", "-o", path], input=module(*pieces).encode(), check=True)
    return path
