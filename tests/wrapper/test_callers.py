"""What a caller can do to a compiler's process and to its output, and a compiler takes in its stride."""

import os
import signal
import subprocess
import tempfile

import pytest

from support.project import APPLY, SHOW, mark
from support.toolkits import SCRIPTS, need

GLSLC = ("sasswrap-glslc", "s.comp")


@pytest.fixture
def shader(project):
    project.write("s.comp", "#version 450\n#extension GL_unknown : warn\nvoid main() {}")
    project.run(need("glslc"), "s.comp", "-o", "plain.spv")
    return project


def is_compiled(project):
    return (project / "a.spv").read_bytes() == (project / "plain.spv").read_bytes()


@pytest.mark.parametrize(
    "start",
    ["exec <&- >&- 2>&-; exec", "ulimit -n 40; exec", "exec env --ignore-signal=CHLD", "exec env =nameless"],
)
def test_odd_state_of_the_process(shader, start):
    for _ in range(2):
        shader.run("bash", "-c", f"{start} {' '.join(GLSLC)}")
        assert is_compiled(shader) and not list(shader.tmp.iterdir())
        (shader / "a.spv").unlink()
    assert shader.json("cache", "stats")["hits"] == 1


@pytest.mark.slow
def test_more_descriptors_than_select_takes(project):
    project.write("m.c", "")
    opening = 'ulimit -n 1200; for n in {3..1100}; do eval "exec $n</dev/null"; done'
    project.run("bash", "-c", f"{opening}; sasswrap-nvcc -c m.c")
    assert (project / "m.o").exists()


def test_deleted_working_directory(shader):
    assert "working directory" in shader.fails("sh", "-c", "mkdir d; cd d; rmdir ../d; sasswrap-glslc ../s.comp")


def test_ctrl_c_while_python_starts(shader):
    """The launcher starts the Python that the script beside it names, and this one is interrupted at once."""
    shader.run("cp", SCRIPTS / "sasswrap-glslc", ".")
    script = (SCRIPTS / ".sasswrap-python").read_text()
    shader.write(".sasswrap-python", script.replace("import os\n", "import os\nos.kill(os.getpid(), 2)\n", 1))
    assert shader.run("env", "--default-signal=INT", "./sasswrap-glslc", "s.comp", status=-signal.SIGINT).stderr == ""


def test_program_that_a_script_leaves_running(shader):
    """It holds the script's stdout and stderr until the test lets go of the pipe that it reads."""
    os.mkfifo(shader / "pipe")
    script = shader.write("glslc", '#!/bin/sh\ncat pipe &\nexec glslc "$@"\n', executable=True)
    with open(shader / "pipe", "r+b", buffering=0):
        said = shader.run(*GLSLC, SASSWRAP_GLSLC=script, SASSWRAP_VERBOSE=1).stderr
    assert is_compiled(shader) and "GL_unknown" in said and "not cached" in said


@pytest.mark.parametrize("route", ["graph", "by itself"])
def test_output_that_the_caller_holds_open(project, built, route):
    """A JIT compiler makes a temporary file, names it as the output, and reads it through its own descriptor."""
    project.configure(APPLY)
    script = project.write("assemble", '#!/bin/sh\nexec "$SASSWRAP_PTXAS" "$@"\n', executable=True)
    command = ["sasswrap-ptxas"] if route == "graph" else ["sasswrap", script]
    command += ["-arch=sm_80", built / "k.ptx", "-o"]
    project.run(*command, "patched.cubin")
    patched = (project / "patched.cubin").read_bytes()
    assert patched != (built / "k.cubin").read_bytes()
    for _ in range(2):  # The launcher serves the second.
        (output := project / "held.cubin").touch(0o600)
        with output.open("rb") as held:
            project.run(*command, output)
            assert held.read() == patched and output.stat().st_mode & 0o777 == 0o600
        output.unlink()


def test_output_that_names_a_descriptor(shader):
    with tempfile.NamedTemporaryFile(dir=shader.dir) as held:
        os.write(held.fileno(), b"old")
        command = [SCRIPTS / GLSLC[0], "s.comp", "-o", f"/dev/fd/{held.fileno()}"]
        subprocess.run(command, cwd=shader.dir, env=shader.environment({}), pass_fds=[held.fileno()], check=True)
        assert os.pread(held.fileno(), 9999, 0) == (shader / "plain.spv").read_bytes()


def test_output_in_a_folder_that_cannot_be_written(shader):
    shader.write("closed/a.spv", "old").parent.chmod(0o555)
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    for _ in range(2):
        shader.run(*as_a_user, *GLSLC, "-o", "closed/a.spv")
        assert (shader / "closed/a.spv").read_bytes() == (shader / "plain.spv").read_bytes()
    assert shader.run(*as_a_user, "touch", "closed/new", status=1)


@pytest.mark.parametrize(
    "script",
    [
        'umask 077; exec "$REAL" "$@" -DM=\\"right\\"',
        'now=$(date); umask 077; export CPATH=inc; exec "$REAL" "$@" -include h.h',
        'now=$(date); "$REAL" "$@" -DM=\\"right\\"; [ ! -f m.o ] || chmod 600 m.o',
    ],
)
def test_script_in_nvccs_place_loses_nothing_that_it_does(project, script):
    project.write("src/m.c", SHOW)
    project.write("inc/h.h", '#define M "right"')
    tool = project.write("site-nvcc", f"#!/bin/sh\n{script}\n", executable=True)
    assert mark(project, SASSWRAP_NVCC=tool, REAL=project.nvcc) == ("unfamiliar_plan", "right")
    assert (project / "m.o").stat().st_mode & 0o777 == 0o600
