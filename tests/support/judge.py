"""Reads device code with NVIDIA's tools and pyelftools, and with none of sasswrap."""

import io
import re
import subprocess
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile

from support.toolkits import tool

KEEP_ISSUING = 1 << 109


def cubins(path):
    """Architecture and bytes of each cubin that cuobjdump extracts, in order."""
    data = Path(path).read_bytes()
    if data[:4] == b"\x7fELF" and data[18] == 190:
        flags = int.from_bytes(data[48:52], "little")
        return [(f"sm_{flags & 0xFF if data[8] < 8 else flags >> 8 & 0xFF}", data)]
    with tempfile.TemporaryDirectory() as folder:
        command = [tool("cuobjdump"), "-xelf", "all", Path(path).resolve()]
        said = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
        names = re.findall(r"Extracting ELF file +\d+: (.*)", said)
        assert len(set(names)) == len(names)
        return [(re.findall(r"sm_\d+", name)[-1], Path(folder, name).read_bytes()) for name in names]


def code(cubin):
    """The bytes of each function."""
    sections = ELFFile(io.BytesIO(cubin)).iter_sections("SHT_PROGBITS")
    return {section.name[6:]: section.data() for section in sections if section.name.startswith(".text.")}


def words(data):
    return [int.from_bytes(data[at : at + 16], "little") for at in range(0, len(data), 16)]


def disassembly(cubin, toolkit="13"):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        done = subprocess.run([tool("nvdisasm", toolkit), "-c", file.name], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "INVALID" not in done.stdout
    return done.stdout


def flipped(plain, patched, disassemble=False, code_only=False):
    """Each (architecture, function) that differs. Nothing may differ but bit 109, going from 0 to 1."""
    found = set()
    for (arch, before), (patched_arch, after) in zip(cubins(plain), cubins(patched), strict=True):
        old, new = code(before), code(after)
        assert (arch, list(old)) == (patched_arch, list(new))
        flips = 0
        for name in old:
            for was, now in zip(words(old[name]), words(new[name]), strict=True):
                if was != now:
                    assert now == was | KEEP_ISSUING
                    found.add((arch, name))
                    flips += 1
        if not code_only:
            assert sum(a != b for a, b in zip(before, after, strict=True)) == flips
        if flips and disassemble:
            assert disassembly(before) == disassembly(after)
    return found


def everywhere(architectures, functions):
    return {(f"sm_{sm}", function) for sm in architectures for function in functions}
