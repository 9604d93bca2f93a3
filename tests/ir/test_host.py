"""`sasswrap inspect --host`, judged by what the source launches and by nm."""

import itertools
import random
import re

import pytest

from sasswrap.cli import main
from sasswrap.errors import Error
from support.project import Project
from support.toolkits import DATA, NVJPEG, need, tool

SOURCE = DATA / "host" / "kernels.cu"
LAUNCHERS = {
    "plain": ["first"],
    "_Z6sharedPfi": ["first", "second"],
    "_Z6hiddenPf": ["third"],
    "_Z7genericILi7EEvPf": ["third"],
    "_Z6directPf": ["by_api"],
    "_Z6unusedPf": [],
    "_Z6listedPf": [],
}
HIPCC = ("env", "HIP_PLATFORM=amd", "hipcc", "--offload-arch=gfx90a")


def nm(project, path):
    rows = (line.split() for line in project.run("nm", "--defined-only", path).stdout.splitlines())
    return {row[2]: int(row[0], 16) for row in rows if len(row) == 3}


def check(project, path, is_hip=False, knows_api=True):
    """The file itself, and a linked one also without its symbols."""
    symbols, paths = nm(project, path), [path]
    if not path.endswith((".o", ".a")):
        project.run("strip", path, "-o", "stripped")
        paths.append("stripped")
    for each in paths:
        found = project.json("inspect", "--host", each)["kernels"]
        kernels = {re.sub(r"^.*(_Z)L?(?=6hidden)", r"\1", kernel["name"]): kernel for kernel in found}
        assert len(found) == len(kernels) and kernels.keys() == LAUNCHERS.keys()
        for name, kernel in kernels.items():
            word = re.search(r"[a-z]{5,}", name)[0]
            own = rf"(_ZL?\d+)?{'__device_stub__' * is_hip}{word}(Pfi?|ILi7EEvPf)?"
            assert [kernel["stub"]["address"]] == [at for symbol, at in symbols.items() if re.fullmatch(own, symbol)]
            launchers, referrers = LAUNCHERS[name], ["asks"] * (word == "unused")
            if word == "direct" and each == "stripped" and not knows_api:
                launchers, referrers = [], launchers
            for key, expected in (("launchers", launchers), ("referrers", referrers)):
                assert {f["address"] for f in kernel[key]} == {symbols[caller] for caller in expected}, (each, name)
            assert [place["address"] for place in kernel["stored"]] == [symbols["table"]] * (word == "listed")


def check_cuda(project, *flags, link=()):
    project.plain("-c", SOURCE, "-o", "k.o", "-arch=sm_80", *flags)
    check(project, "k.o")
    project.plain("k.o", "-o", "app", "-arch=sm_80", f"-L{project.nvcc.parent.parent}/lib", *link)
    # From CUDA 13 on no stub calls cudaLaunchKernel, so in a stripped static runtime nothing tells which it is.
    check(project, "app", knows_api=project.toolkit == "12.9" and "-O0" not in flags)


@pytest.mark.parametrize(("toolkit", "level"), [("13", "-O0"), ("12.9", "-O2")])
def test_cuda_object_and_executable(tmp_path, toolkit, level):
    check_cuda(Project(tmp_path, toolkit), level)


def test_cuda_library(project):
    project.plain("-shared", "-O2", "-Xcompiler=-fPIC", "-cudart=none", SOURCE, "-o", "k.so", "-arch=sm_80")
    check(project, "k.so")


@pytest.mark.parametrize("level", ["-O2", pytest.param("-O0", marks=pytest.mark.slow)])
def test_hip(project, level):
    need("hipcc")
    project.run(*HIPCC, level, "-fPIC", "-x", "hip", "-c", SOURCE, "-o", "k.o")
    check(project, "k.o", is_hip=True)
    for flag in ("-shared", "-pie", "-no-pie"):
        project.run("gcc", flag, "k.o", "-o", "linked", "-lamdhip64")
        check(project, "linked", is_hip=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "link"),
    [
        (["-O0"], []),
        (["-O2"], []),
        (["-O3", "-rdc=true"], []),
        (["-Xcompiler=-Os"], []),
        (["-O2", "-Xcompiler=-fno-pie"], ["-Xcompiler=-no-pie"]),
        (["-O2", "-Xcompiler=-fPIC,-fno-plt,-fcf-protection,-ffunction-sections"], ["-shared"]),
        (["-O2", "-Xcompiler=-fPIC,-fcf-protection"], ["-shared", "-Xlinker=-z,ibtplt"]),
        (["-O0", "-Xcompiler=-fno-asynchronous-unwind-tables,-fno-exceptions"], []),
    ],
)
def test_other_ways_to_build(each_toolkit, flags, link):
    check_cuda(each_toolkit, *flags, link=link)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("host"))
    made.write("k.cu", "__global__ void k(int* p) { *p = 1; }")
    made.write("user.c", "void _Z1kPi(int*); void user(void) { _Z1kPi(0); }")
    made.plain("-c", "-O2", "-Xcompiler=-fPIC", "k.cu", "-arch=sm_80")
    made.run("sh", "-c", "gcc -c -O2 user.c && ar rcs lib.a user.o k.o && gcc -shared user.o -o none.so")
    return made


def test_follows_a_launch_across_an_archive(archive):
    lines = archive.run("sasswrap", "inspect", "--host", "lib.a", "--fn", "k").stdout.splitlines()
    assert lines[0] == "k(int*)" and lines[1].split()[:2] == ["stub", f"(k.o).text+{nm(archive, 'k.o')['_Z1kPi']:#x}"]
    assert lines[-2].split() == ["launched", "by", "(user.o).text+0x0", "user"]
    assert archive.json("inspect", "--host", "lib.a", "--fn", "other")["kernels"] == []
    assert archive.json("inspect", "--host", "none.so")["kernels"] == []


def test_a_stripped_vendor_library(project):
    listing = project.run(tool("cuobjdump"), "-res-usage", "-arch", "sm_80", need(NVJPEG)).stdout
    kernels = project.json("inspect", "--host", NVJPEG)["kernels"]
    assert {kernel["name"] for kernel in kernels} == set(re.findall(r"Function (\S+):", listing))
    assert sum(bool(kernel["launchers"]) for kernel in kernels) >= 0.99 * len(kernels)


def test_refusals(archive):
    assert "no x86-64 host code" in archive.fails("sasswrap", "inspect", "--host", "k.cu")
    without = "import sys; sys.modules['capstone'] = None; from sasswrap.entry import main; sys.exit(main())"
    assert "sasswrap[host]" in archive.fails("python", "-c", without, "inspect", "--host", "k.o")


def test_damage_is_an_error_or_harmless(archive, capfd):
    archive.run("gcc", "k.o", "-o", "linked", "-shared")
    rng, refused = random.Random(1), 0
    for name, _ in itertools.product(("k.o", "linked"), range(150)):
        data = bytearray((archive / name).read_bytes())
        for _ in range(6):
            data[rng.choice([rng.randrange(len(data)), -rng.randrange(1, 2000)])] = rng.choice([0, 1, 128, 255])
        try:
            main.run(["inspect", "--host", str(archive.write("damaged", bytes(data)))])
        except Error:
            refused += 1
    assert 0 < refused < 300 and "launch" in capfd.readouterr().out
