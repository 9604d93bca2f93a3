"""The process that the hooks start for each compile or link. Its stdin is a socket to the program."""

from __future__ import annotations

import os
import re
from functools import partial

from sasswrap import files
from sasswrap.call import Call
from sasswrap.compilers.in_process import InProcess, NvJitLinkOptions, NvrtcOptions
from sasswrap.errors import Error
from sasswrap.patching.coverage import PTX_FUNCTION
from sasswrap.rtc import assembling, protocol
from sasswrap.rtc.compiles import Compile
from sasswrap.rtc.libraries import NvJitLink, Nvrtc
from sasswrap.rtc.links import Link
from sasswrap.rtc.protocol import Outputs, Request
from sasswrap.wrapper import in_memory


def run(args: list[str]) -> int:
    """With arguments, it stands in for ptxas."""
    try:
        os.getcwd()
    except FileNotFoundError:  # The program may have deleted its folder, which the compilers do not mind.
        os.chdir("/")
    if args:
        return assembling.stand_in(args)
    with open(0, "rb", closefd=False) as socket:
        request = protocol.decode(socket.read())
    try:
        reply = protocol.success(request.made, _answer(request))
    except (Error, OSError) as error:
        reply = protocol.failure(files.encode(f"sasswrap: error: {error}\n"))
    files.emit(0, reply)
    os._exit(0)  # The program waits, and taking the interpreter apart is slow.


def _answer(request: Request) -> Outputs:
    made = request.made
    if made.ptx and not (PTX_FUNCTION.search(made.ptx) or b".text." in made.cubin):
        return made  # CuPy compiles an empty program, to learn the release.
    invocation = _invocation(request)
    call = Call("nvjitlink" if request.is_link else "nvrtc", invocation, None, None, tool=request.library)
    if call.disabled:
        return request.made
    return in_memory.run(call, lambda *tools: (Link if request.is_link else Compile)(request, *tools).patch())


def _invocation(request: Request) -> InProcess:
    """Programs give one name to many sources, so in records each has a digest after it."""
    name = next((given.name for given in request.inputs if given.name), "")
    parts = [ascii(request.options).encode(), request.made.ptx, *(given.data for given in request.inputs)]
    digest, version = files.digest(*parts)[:8], partial(_version, request)
    if request.is_link:
        return NvJitLinkOptions(request.options, f"{name or 'link'}.linked#{digest}", version)
    name = name or "default_program"
    return NvrtcOptions(request.options, [name], f"{name}#{digest}", version)


def _version(request: Request) -> str:
    if not request.is_link and (found := re.search(InProcess.version_pattern.encode(), request.made.ptx[:1000])):
        return found[1].decode()
    return ".".join(map(str, (NvJitLink if request.is_link else Nvrtc)(request.library).version()))
