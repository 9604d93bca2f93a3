"""Finding the real tool, `sasswrap-ptxas`, and compilers whose plan is unfamiliar."""

import pytest

from support import judge
from support.project import APPLY, REPORT, gencode, kernel
from support.toolkits import SCRIPTS


def fake(project, folder):
    return project.write(f"{folder}/nvcc", f"#!/bin/sh\necho {folder}\n", executable=True)


def test_order_of_the_search(project):
    def found(**variables):
        return project.wrap(
            "--version", **{"SASSWRAP_NVCC": None, "PATH": f"{project / 'path'}:{SCRIPTS}"} | variables
        ).stdout

    assert "Cuda compilation tools" in found()  # A system toolkit, or else the wheels.
    project.env["CUDA_HOME"] = fake(project, "home/bin").parents[1]
    assert found() == "home/bin\n"
    fake(project, "path")
    assert found() == "path\n"
    fake(project, "configured")
    project.configure('[tools]\nnvcc = "configured/nvcc"')
    assert found() == found(SASSWRAP_DISABLE=1) == "configured\n"
    assert project.wrap("-c", "k.cu", SASSWRAP_NVCC=None, SASSWRAP_DISABLE=1).stdout == "configured\n"
    assert found(SASSWRAP_NVCC=fake(project, "variable")) == "variable\n"
    assert project.run("sasswrap", fake(project, "launched"), "--version").stdout == "launched\n"


def test_missing_compiler(project):
    project.write("k.cu", "")
    assert "SASSWRAP_NVCC" in project.fails("sasswrap-nvcc", "-c", "k.cu", SASSWRAP_NVCC="/no/nvcc")
    assert "/no/nvcc" in project.fails("sasswrap", "/no/nvcc", "-c", "k.cu")
    assert "sasswrap itself" in project.fails("sasswrap-nvcc", "-c", "k.cu", SASSWRAP_NVCC=SCRIPTS / "sasswrap-nvcc")
    junk = project.write("junk", b"\x00\x01", executable=True)
    assert "junk" in project.fails("sasswrap-nvcc", "-c", "k.cu", SASSWRAP_NVCC=junk)
    assert not (project / "k.o").exists()


@pytest.mark.parametrize("disguise", ["link", "copy", "script"])
@pytest.mark.parametrize("program", ["nvcc", "sasswrap-nvcc"])
def test_it_never_finds_itself_and_patches_once(project, built, disguise, program):
    wrapper = SCRIPTS / "sasswrap-nvcc"
    for folder in ("shims", "real"):
        (project / folder).mkdir()
    (project / "real/nvcc").symlink_to(project.nvcc)  # Started through this, nvcc would lose its toolkit.
    if disguise == "link":
        (project / "shims/nvcc").symlink_to(wrapper)
    else:
        text = wrapper.read_bytes() if disguise == "copy" else f'#!/bin/sh\nexec {wrapper} "$@"\n'
        project.write("shims/nvcc", text, executable=True)
    project.configure('[[pass]]\nname = "command"\nmode = "apply"\nrun = ["sh", "-c", "echo >> runs", "{in}"]')
    path = f"{project / 'shims'}:{project / 'real'}:{project.env['PATH']}"
    project.run(program, "-cubin", "-arch=sm_80", built / "k.ptx", PATH=path, SASSWRAP_NVCC=None)
    assert (project / "runs").read_text() == "\n"
    assert (project / "k.cubin").read_bytes() == (built / "k.cubin").read_bytes()


def test_launcher_lets_a_host_compiler_through(project):
    project.write("a.c", "int a;")
    project.run("sasswrap", "gcc", "-c", "a.c")
    assert (project / "a.o").exists()
    assert "k.cu" in project.run("sasswrap", "g++", "-c", "k.cu", status=1).stderr


def test_ptxas(each_toolkit):
    project = each_toolkit
    project.write("k.cu", kernel("hot"))
    project.plain("-ptx", "-arch=sm_90a", "k.cu")
    args = ("-lineinfo", "--gpu-name=sm_90a", "k.ptx")
    project.run(project.env["SASSWRAP_PTXAS"], *args, "-o", "plain.cubin")
    project.configure(APPLY)
    assert [project.outcome(*args, program="sasswrap-ptxas") for _ in range(2)] == ["miss", "hit"]
    assert judge.flipped(project / "plain.cubin", project / "elf.o") == {("sm_90", "hot")}
    project.write("options", "--output-file launched.cubin")
    project.run("sasswrap", "ptxas", *args, "-optf", "options")
    assert (project / "launched.cubin").read_bytes() == (project / "elf.o").read_bytes()
    project.write("k.ptx", "nonsense")
    wanted, got = (project.run(p, *args, status=255) for p in (project.env["SASSWRAP_PTXAS"], "sasswrap-ptxas"))
    assert got.stderr == wanted.stderr


def test_relocatable_ptxas_needs_the_link_to_be_wrapped(project, built):
    command = ("sasswrap-ptxas", "-c", "-arch=sm_120", built / "k.ptx", "-o", "k.cubin")
    project.configure(APPLY)
    assert "link_wrapped" in project.fails(*command)
    assert not (project / "k.cubin").exists()
    project.configure("link_wrapped = true\n" + APPLY + 'file = "k.ptx"')
    project.run(*command)
    for program, output in ((project.nvcc, "plain"), ("sasswrap-nvcc", "patched")):
        project.run(program, "-arch=sm_120", "-dlink", "-cubin", project / "k.cubin", "-o", project / output, cwd="..")
    assert judge.flipped(project / "plain", project / "patched") == judge.everywhere([120], ["hot", "cold"])


def test_ptxas_version_follows_the_passes_that_apply(project):
    real = project.run(project.env["SASSWRAP_PTXAS"], "--version").stdout
    added = []
    for config in (REPORT, APPLY, APPLY, APPLY + "max_stall = 1", "broken"):
        project.configure(config)
        said = project.run("sasswrap-ptxas", "--version").stdout
        assert said.startswith(real)
        added.append(said.removeprefix(real))
    assert added[0] == "" and added[1] == added[2] and len(set(added)) == 4
    assert all(line == line.lower() and line.count("\n") == 1 for line in added[1:])


def unfamiliar(project, edit="s/^#\\$ ptxas /#$ ptxas-ng /"):
    """An nvcc that works, but whose dry run reads as a future one's might."""
    script = f"""\
        #!/bin/bash
        [ "$1" = --dryrun ] || exec {project.nvcc} "$@"
        {project.nvcc} "$@" 2>&1 | sed '{edit}' >&2
    """
    project.env["SASSWRAP_NVCC"] = project.write("future/nvcc", script, executable=True)


@pytest.mark.parametrize("edit", ["s/^#\\$ ptxas /#$ ptxas-ng /", "/ptxas/d", "s/^#\\$/>>/", "d"])
def test_unfamiliar_plan_is_patched_through_the_containers(project, built, edit):
    unfamiliar(project, edit)
    project.configure(APPLY + 'fn = "hot"\nfile = "k.cu"')
    assert project.outcome("-c", built / "k.cu", "-MD", *gencode(80, 120)) == "unfamiliar_plan"
    assert judge.flipped(built / "k.o", project / "k.o") == judge.everywhere([80, 120], ["hot"])
    assert "sasswrap.toml" in (project / "k.d").read_text()


def test_unfamiliar_separable_build(project, built):
    project.configure(APPLY + 'fn = "hot"\nfile = "k.cu"')
    project.wrap("-arch=sm_120", "-dc", built / "k.cu", "--time", "times.csv")
    for program, output in ((project.nvcc, "plain"), ("sasswrap-nvcc", "patched")):
        inputs = (project / "k.o", built / "main.o")
        project.run(program, "-arch=sm_120", *inputs, "--time", project / "times.csv", "-o", project / output, cwd="..")
    assert judge.flipped(project / "plain", project / "patched") == {("sm_120", "hot")}
    assert "nvlink" in (project / "times.csv").read_text()


def test_unfamiliar_link_leaves_finished_objects_alone(project, built):
    project.configure(APPLY)
    project.wrap(built / "k.o", built / "main.o", *gencode(80, 120), "--time", "times.csv")
    assert judge.flipped(built / "app", project / "a.out") == set()


def test_unfamiliar_plan_fails_only_if_an_edit_cannot_arrive(project, built):
    unfamiliar(project)
    command = ("sasswrap-nvcc", "-c", built / "k.cu", "-Xcompiler", "-flto")
    project.configure(REPORT)
    project.run(*command)
    project.configure(APPLY + 'file = "another.cu"')
    project.run(*command)
    project.configure(APPLY)
    assert "unfamiliar" in project.fails(*command)
    assert not (project / "k.o").exists()


def test_source_on_stdin(project, built):
    project.configure(APPLY)
    for program, output in ((project.nvcc, "plain"), ("sasswrap-nvcc", "patched")):
        project.run("sh", "-c", f"{program} -arch=sm_80 -x cu -fatbin - -o {output} < {built / 'k.cu'}")
    assert judge.flipped(project / "plain", project / "patched") == judge.everywhere([80], ["hot", "cold"])


def test_link_so_long_that_nvcc_uses_option_files(project, built):
    project.configure(APPLY + 'fn = "hot"\nfile = "k.cu"')
    project.wrap("-arch=sm_120", "-dc", built / "k.cu")
    project.run("gcc", "-xc", "-c", "/dev/null", "-o", "empty.o")
    project.write("inputs", " ".join(["k.o", str(built / "main.o"), *["./" * 400 + "empty.o"] * 200]))
    for program, output in ((project.nvcc, "plain"), ("sasswrap-nvcc", "patched")):
        project.run(program, "-arch=sm_120", "-optf", "inputs", "-o", output)
    assert judge.flipped(project / "plain", project / "patched") == {("sm_120", "hot")}
