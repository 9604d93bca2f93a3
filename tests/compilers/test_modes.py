"""Every nvcc mode that makes SASS, on each toolkit: plain nvcc's result without a pass, and patched with one."""

import re
import shutil

import pytest

from support import judge
from support.project import APPLY, REPORT, Project, gencode, kernel

ONE = "-arch=sm_80"
TWO = " ".join(gencode(80, 120))
# The commands, the file to look in, and its architectures.
MODES = {
    "compile": ([f"{ONE} -c k.cu -MD -Xptxas -v"], "k.o", [80]),
    "cubin": (["-arch=sm_120 -cubin k.cu"], "k.cubin", [120]),
    "fatbin": (["-arch=sm_90a -fatbin k.cu"], "k.fatbin", [90]),
    "lib": ([f"{ONE} -lib k.cu main.c -o libk.a"], "libk.a", [80]),
    "shared": ([f"{ONE} -shared -Xcompiler -fPIC k.cu -o libk.so"], "libk.so", [80]),
    "compile-and-link": ([f"{ONE} k.cu main.c -o app"], "app", [80]),
    "several-sources": ([f"{ONE} -c main.c second.cu k.cu -MMD", f"{ONE} main.o second.o k.o"], "a.out", [80]),
    "many-gencode": ([f"{' '.join(gencode(75, 86, 90, 100, 120))} -c k.cu"], "k.o", [75, 86, 90, 100, 120]),
    "separable": ([f"{TWO} -dc k.cu", f"{TWO} -dlink k.o -o link.o"], "link.o", [80, 120]),
    "separable-at-once": (["-arch=sm_120 -rdc=true k.cu main.c -o app"], "app", [120]),
    "device-lto": (["-arch=sm_120 -dlto -dc k.cu", "-arch=sm_120 -dlto k.o main.c -o app"], "app", [120]),
    "compressed": ([f"{ONE} -Xfatbin -compress-all -c k.cu"], "k.o", [80]),
    "compressed-for-size": ([f"{ONE} --compress-mode=size -c k.cu"], "k.o", [80]),
    "host-lto": ([f"{ONE} -Xcompiler -flto -c k.cu", f"{ONE} k.o main.c -o app"], "app", [80]),
    "debug": ([f"{ONE} -G -c k.cu"], "k.o", [80]),
    "debug-optimised": ([f"{ONE} -G -dopt on -c k.cu"], "k.o", [80]),
    "keep": ([f"{ONE} --keep -c k.cu"], "k.o", [80]),
    "threads": ([f"{TWO} --threads 2 -MD -c k.cu"], "k.o", [80, 120]),
    "option-files": (["-optf outer.rsp"], "from file.o", [80]),
}


def prepare(project):
    project.write("k.cu", kernel("hot") + kernel("cold", seed=2) + "void warns() { int unused; }\n")
    project.write("second.cu", kernel("second", seed=3))
    project.write("main.c", "int main(void) { return 0; }\n")
    project.write("outer.rsp", '-c\n--options-file=inner.rsp -o "from file.o"\n')
    project.write("inner.rsp", f"{ONE} k.cu\n")
    return set(project.files())


def build(project, program, commands, given, keep_as):
    """What the commands said and which files they made. The files are moved out, so all builds share one path."""
    said = [project.run(program, *command.split()) for command in commands]
    made = sorted(set(project.files()) - given - {"sasswrap.toml"})
    (project.base / keep_as).mkdir()
    for name in made:
        shutil.move(project / name, project.base / keep_as)
    assert not list(project.tmp.iterdir())
    return [(done.stdout, re.sub(r"Compile time = .*", "", done.stderr)) for done in said], made


@pytest.mark.parametrize("mode", MODES)
def test_mode(each_toolkit, mode):
    project, (commands, artifact, architectures) = each_toolkit, MODES[mode]
    given = prepare(project)
    debug = "-G" in commands[0]
    plain, unpatched, patched, again = (
        project.base / name / artifact for name in ("plain", "report", "apply", "again")
    )

    wanted = build(project, project.nvcc, commands, given, "plain")
    assert "never referenced" in wanted[0][0][1]
    project.configure(REPORT)
    assert build(project, "sasswrap-nvcc", commands, given, "report") == wanted
    assert judge.flipped(plain, unpatched, code_only=debug) == set()

    project.configure(APPLY + 'fn = "hot"')
    assert build(project, "sasswrap-nvcc", commands, given, "apply") == wanted
    flips = judge.flipped(plain, patched, disassemble=not debug, code_only=debug)
    expected = judge.everywhere(architectures, ["hot"])
    assert flips <= expected if mode == "debug" else flips == expected

    if mode not in ("lib", "shared", "compile-and-link", "separable-at-once", "keep"):
        hits = project.json("cache", "stats")["hits"]
        assert build(project, "sasswrap-nvcc", commands, given, "again") == wanted
        assert project.json("cache", "stats")["hits"] == hits + 1 + (mode == "separable")
        assert judge.cubins(again) == judge.cubins(patched)


@pytest.mark.parametrize("flags", ["-c", "-dc", "-c -lineinfo -O2", "-dc -dlto"])
def test_object_is_nvccs_own_but_for_temporary_names(each_toolkit, flags):
    project = each_toolkit
    project.write("k.cu", kernel("hot"))
    project.configure(APPLY + 'file = "another.cu"')
    objects = []
    for program in (project.nvcc, "sasswrap-nvcc"):
        project.run(program, ONE, "--frandom-seed=1", *flags.split(), "k.cu")
        mode = (project / "k.o").stat().st_mode
        project.run("objcopy", "--strip-debug", "k.o")
        objects.append((mode, (project / "k.o").read_bytes()))
    assert objects[0] == objects[1]


def test_kept_cubin_is_the_patched_one(project):
    project.write("k.cu", kernel("hot"))
    project.configure(APPLY)
    project.wrap(ONE, "--keep", "-c", "k.cu")
    assert judge.cubins(project / "k.sm_80.cubin") == judge.cubins(project / "k.o")
    project.run("sasswrap", "apply", "--check", "k.sm_80.cubin")


def test_ptx_as_the_source(project, built):
    project.configure(APPLY + 'file = "k.ptx"')
    project.wrap(ONE, "-cubin", built / "k.ptx")
    assert judge.flipped(built / "k.cubin", project / "k.cubin") == judge.everywhere([80], ["hot", "cold"])


def test_ptx_alone_is_recorded_as_unpatched(project):
    project.write("k.cu", kernel("hot"))
    project.configure(APPLY)
    (finding,) = project.record("-c", "k.cu", "-gencode=arch=compute_90,code=compute_90")["findings"]
    assert (finding["outcome"], finding["arch"]) == ("declined", "sm_90")
    assert "PTX" in finding["message"]


def test_old_architecture_passes_through_with_the_reason(tmp_path):
    project = Project(tmp_path, "12.9")
    project.write("k.cu", kernel("hot"))
    project.configure(APPLY)
    project.plain(*gencode(61, 70), "-c", "k.cu", "-o", "plain.o")
    findings = project.record(*gencode(61, 70), "-c", "k.cu")["findings"]
    assert judge.flipped(project / "plain.o", project / "k.o") == {("sm_70", "hot")}
    (declined,) = [finding for finding in findings if finding["arch"] == "sm_61"]
    assert declined["outcome"] == "declined" and "older than sm_70" in declined["message"]
    volta = [judge.disassembly(dict(judge.cubins(project / name))["sm_70"], "12.9") for name in ("plain.o", "k.o")]
    assert volta[0] == volta[1]
