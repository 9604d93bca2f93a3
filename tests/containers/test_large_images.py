"""Images over the size that is kept in memory go through temporary files. Here that size is made small."""

import struct

import lz4.block
import pytest
import zstandard

from sasswrap.containers import spool, walk
from support import amd
from support.amd import Compiler
from support.project import APPLY
from support.verbs import call

PADDING = bytes(range(256)) * 1000


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(spool, "LARGE", 1000)
    monkeypatch.setattr(spool, "PIECE", 512)


def fatbin(kind, flags, data, stated=None):
    packed = {0x8000: zstandard.compress, 0x2000: lambda data: lz4.block.compress(data, store_size=False)}[flags](data)
    payload = packed + bytes(-len(packed) % 8)
    entry = struct.pack("<HHIQI8xI8xQ8xQ", kind, 0x101, 64, len(payload), len(packed), 80, flags, stated or len(data))
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry) + len(payload)) + entry + payload


@pytest.mark.parametrize("flags", [0x8000, 0x2000])
def test_an_edit_keeps_what_follows_a_cubin(project, built, flags):
    cubin, config = (built / "k.cubin").read_bytes(), project.configure(APPLY)
    path = project.write("k.fatbin", fatbin(2, flags, cubin + PADDING))
    assert [image.data for image, _ in walk.images(str(path))] == [cubin]
    for source, output in ((path, "out.fatbin"), (built / "k.cubin", "out.cubin")):
        assert call("apply", source, "-o", project / output, "--config", config).status == 0
    result, edited = (project / "out.fatbin").read_bytes(), (project / "out.cubin").read_bytes()
    packed, size = result[80 : 80 + struct.unpack_from("<I", result, 32)[0]], len(cubin + PADDING)
    unpacked = zstandard.decompress(packed) if flags == 0x8000 else lz4.block.decompress(packed, size)
    assert unpacked == edited + PADDING and edited != cubin
    for stated in (size - 1, size + 1):
        project.write("k.fatbin", fatbin(2, flags, cubin + PADDING, stated))
        assert "does not unpack" in call("inspect", path).error


def test_large_ptx(project, built):
    text = (built / "k.ptx").read_bytes() + b"\n" * 5000
    path = project.write("k.fatbin", fatbin(1, 0x8000, text + bytes(3000)))
    assert [image.data for image, _ in walk.images(str(path))] == [text]


def test_a_large_compressed_bundle(project):
    Compiler(project, "clang").plain("--cuda-device-only", "-c", "k.hip", "--offload-compress", "-o", "k.co")
    end, nop = b"\0\0\x81\xbf", b"\0\0\x80\xbf"
    data, _ = walk.rewrite(str(project / "k.co"), lambda image, _: image.data.replace(end, nop, 1))
    code = amd.code_objects(project.write("out.co", bytes(data)))["gfx90a"]
    assert ["s_endpgm" in amd.disassembly(code, function) for function in ("hot", "cold")] == [False, True]
