"""`sasswrap apply` and `harvest`, on every container."""

import shutil

import pytest

from support import judge
from support.project import APPLY, REPORT, gencode, kernel
from support.toolkits import NVJPEG, need

CONTAINERS = ["k.cubin", "k.fatbin", "zstd.fatbin", "lz4.fatbin", "k.o", "libk.a", "libk.so", "app"]


@pytest.mark.parametrize("name", CONTAINERS)
def test_report_apply_check(project, built, name):
    project.configure(REPORT + 'fn = "hot"')
    assert "would rewrite" in project.run("sasswrap", "apply", built / name, "-o", "out").stdout
    assert project.files() == ["sasswrap.toml"]

    project.configure(APPLY + 'fn = "hot"')
    assert "would still rewrite" in project.run("sasswrap", "apply", "--check", built / name, status=1).stdout
    project.run("sasswrap", "apply", built / name, "-o", "out")
    architectures = [80] if name == "k.cubin" else [80, 120]
    assert judge.flipped(built / name, project / "out") == judge.everywhere(architectures, ["hot"])
    assert (project / "out").stat().st_mode == (built / name).stat().st_mode
    project.run("sasswrap", "apply", "--check", "out")
    project.run("sasswrap", "apply", "--check", "out", built / name, built / "main.o", status=1)
    if name == "app":
        project.run(project / "out")


def test_without_an_output_it_patches_in_place(project, built):
    shutil.copy(built / "k.o", project.dir)
    project.write("c.toml", APPLY)
    assert "--config" in project.fails("sasswrap", "apply", "k.o")
    project.run("sasswrap", "apply", "k.o", "--config", "c.toml")
    assert judge.flipped(built / "k.o", project / "k.o") == judge.everywhere([80, 120], ["hot", "cold"])


@pytest.mark.parametrize("flags", ["-Xfatbin=-compress-all", "--compress-mode=size", "--concat"])
def test_compressed_code_in_a_linked_file(each_toolkit, flags):
    project = each_toolkit
    if flags == "--concat" and flags not in project.plain("--help").stdout:
        flags = "-Xfatbin=-compress-all --compress-mode=balance"
    project.write("k.cu", kernel("hot") + "int main() {}")
    project.plain("k.cu", "-arch=compute_80", "-code=sm_80,sm_86,sm_120,sm_121,compute_80", *flags.split())
    project.configure(APPLY)
    project.run("sasswrap", "apply", "a.out", "-o", "new")
    assert (project / "new").stat().st_size == (project / "a.out").stat().st_size
    assert judge.flipped(project / "a.out", project / "new") == judge.everywhere([80, 86, 120, 121], ["hot"])


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a", "sm_100a", "sm_120f"])
def test_architecture_is_read_from_both_abi_versions(each_toolkit, arch):
    project = each_toolkit
    project.write("k.ptx", f".version 8.8\n.target {arch}\n.address_size 64\n.visible .entry k() {{ ret; }}\n")
    project.plain("-cubin", f"-arch={arch}", "k.ptx")
    assert (project / "k.cubin").read_bytes()[8] == (7 if project.toolkit == "12.9" and len(arch) < 7 else 8)
    assert [function["arch"] for function in project.json("harvest", "k.cubin", "-o", "out")["functions"]] == [arch]


def test_architecture_from_the_future_passes_through(project, built):
    future = bytearray((built / "k.cubin").read_bytes())
    future[49] = 130
    project.write("k.cubin", bytes(future))
    project.configure(APPLY)
    findings = project.json("apply", "k.cubin", "-o", "out")["findings"]
    assert findings and all(f["outcome"] == "declined" and "newer" in f["message"] for f in findings)
    assert (project / "out").read_bytes() == future
    project.run("sasswrap", "apply", "--check", "k.cubin")
    project.configure(APPLY + "required = true")
    assert "newer" in project.run("sasswrap", "apply", "--check", "k.cubin", status=1).stdout


def test_what_a_finished_file_cannot_show(project, built):
    command = '[[pass]]\nname = "command"\nmode = "apply"\nrun = ["false", "{in}"]\n'
    for config, words in ((APPLY + 'file = "k.cu"', "selector file"), (command, "not idempotent")):
        project.configure(config)
        assert words in project.fails("sasswrap", "apply", "--check", built / "k.o")
        project.configure(config + '\nfn = "absent"')
        project.run("sasswrap", "apply", "--check", built / "k.o")
    project.configure(APPLY + 'unless = { flag = "-G" }')
    assert "selector flag" in project.fails("sasswrap", "apply", built / "k.o", "-o", "out")
    project.configure(APPLY + 'fn = "absent"\nrequired = true')
    assert "matched nothing" in project.run("sasswrap", "apply", "--check", built / "k.o", status=1).stdout


@pytest.mark.parametrize(
    ("flags", "words"),
    [("-arch=sm_120 -dc", "undoes"), ("-dc -dlto", "device link"), ("-c -Xcompiler=-flto,-ffat-lto-objects", "LTO")],
)
def test_edit_that_would_not_reach_the_program_is_refused(project, flags, words):
    project.write("k.cu", kernel("hot"))
    project.plain(*flags.split(), "k.cu")
    project.configure(APPLY)
    assert words in project.fails("sasswrap", "apply", "k.o", "-o", "out")
    assert words in project.fails("sasswrap", "apply", "--check", "k.o")
    assert not (project / "out").exists()


def test_relocatable_code_before_sm_100_keeps_its_edit_through_nvlink(project):
    project.write("k.cu", kernel("hot"))
    project.plain(*gencode(80), "-dc", "k.cu")
    project.configure(APPLY)
    project.run("sasswrap", "apply", "k.o", "-o", "new.o")
    for name in ("k", "new"):
        project.plain(*gencode(80), "-dlink", f"{name}.o", "-o", f"{name}.link.o")
    assert judge.flipped(project / "k.link.o", project / "new.link.o") == {("sm_80", "hot")}


def test_nvjpeg(project):
    project.configure(APPLY)
    findings = project.json("apply", need(NVJPEG), "-o", "patched.so")["findings"]
    old = {"sm_50", "sm_52", "sm_60", "sm_61"}
    assert {finding["arch"] for finding in findings if finding["outcome"] == "declined"} == old
    cubins = judge.cubins(project / "patched.so")
    assert len(cubins) == 165
    assert {arch for arch, _ in judge.flipped(NVJPEG, project / "patched.so")} == {arch for arch, _ in cubins} - old
    # The corpus gate has nvdisasm judge every changed word. Here it gets a whole cubin of each ABI version.
    changed = sorted(set(cubins) - set(judge.cubins(NVJPEG)), key=lambda cubin: -len(cubin[1]))
    for arch in ("sm_70", "sm_121"):
        judge.disassembly(dict(changed)[arch], "12.9")
    project.run("sasswrap", "apply", "--check", "patched.so")
    project.run("python", "-c", "import ctypes; ctypes.CDLL('./patched.so').nvjpegGetProperty")


def test_harvest(project, built):
    project.run("sasswrap", "harvest", built / "k.cubin", "-o", "one")
    project.run("sasswrap", "harvest", built / "libk.a", "-o", "many")
    wanted = {f"one/{name}.code": code for name, code in judge.code((built / "k.cubin").read_bytes()).items()}
    for arch, cubin in judge.cubins(built / "libk.a"):
        wanted |= {f"many/{arch}/{name}.code": code for name, code in judge.code(cubin).items()}
    assert {name: (project / name).read_bytes() for name in project.files()} == wanted


def test_harvest_keeps_names_as_text(project, built):
    project.write("k.cubin", (built / "k.cubin").read_bytes().replace(b"cold", b"../x"))
    project.run("ar", "qc", "twice.a", "k.cubin", "k.cubin")
    project.run("sasswrap", "harvest", "twice.a", "-o", "out")
    assert project.files("out") == ["%2E.%2Fx.code", "%2E.%2Fx~2.code", "hot.code", "hot~2.code"]
