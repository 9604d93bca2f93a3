"""What the tests of build systems share."""

import shutil
import time
from contextlib import contextmanager

from support import judge
from support.project import APPLY
from support.toolkits import ROOT, tool

SHADER = """
    #version 450
    #extension GL_GOOGLE_include_directive : require
    #include "scale.glsl"
    layout(location = 0) in vec4 color;
    layout(location = 0) out vec4 result;
    void main() { vec4 sum = color; for (int i = 0; i < 3; i++) sum += sum * SCALE; result = sum; }
"""
PROMOTE = '[[pass]]\nname = "promote"\nmode = "apply"\n'


def copy_example(project, name):
    built = shutil.ignore_patterns("*.o", "*.d", "*.so", "*.ini", ".*", "build", "app", "sgemm")
    shutil.copytree(ROOT / "examples" / name, project.dir, ignore=built, dirs_exist_ok=True)


def edit(project, name, text):
    time.sleep(0.05)  # Build tools compare time stamps, which tick coarsely.
    project.write(name, text)


def select(project, function):
    edit(project, "sasswrap.toml", f'{APPLY}fn = "{function}"\n')


def settings(project, system, *options, **variables):
    """Take in `sasswrap env SYSTEM` through a real shell, as a user would."""
    project.env["XDG_DATA_HOME"] = project.base / "data"
    script = 'settings=$(sasswrap env "$@") && eval "$settings" && env -0'
    printed = project.run("sh", "-c", script, "sh", system, *options, **variables).stdout
    project.env = dict(entry.split("=", 1) for entry in printed.split("\0") if entry)
    return project.env


def functions(path):
    """The code of each function in a file, as cuobjdump extracts it."""
    return {name: code for _, cubin in judge.cubins(path) for name, code in judge.code(cubin).items()}


def patched(plain, path):
    """The functions that natural-yield has changed. `plain` has those of the same code from plain nvcc."""
    found = set()
    present = functions(path)
    assert present.keys() & plain.keys()
    for name in present.keys() & plain.keys():
        pairs = zip(judge.words(plain[name]), judge.words(present[name]), strict=True)
        changes = {was ^ now for was, now in pairs} - {0}
        assert changes <= {judge.KEEP_ISSUING}
        found |= {name} if changes else set()
    return found


def follows_the_config(project, build, artifact, idle):
    """An example's life: a build, one with nothing to do that prints `idle`, and one after an edit to the config."""
    project.plain("-cubin", "-arch=sm_80", "app.cu", "-o", project.base / "plain.cubin")
    plain = functions(project.base / "plain.cubin")
    project.run(*build)
    assert patched(plain, artifact) == {"hot"}
    made = artifact.stat().st_mtime_ns
    assert idle in project.run(*build).stdout
    assert artifact.stat().st_mtime_ns == made
    select(project, "cold")
    project.run(*build)
    assert patched(plain, artifact) == {"cold"}
    project.run(artifact)
    return plain


def has_variables(project, module):
    """Whether a SPIR-V module still has the function variables that `promote` removes."""
    return " OpVariable %_ptr_Function" in project.run("spirv-dis", module).stdout


@contextmanager
def outer_cache(project, name):
    """ccache or sccache on PATH, with a store of its own. sccache's server listens on a socket in the test's folder."""
    folder = project.base / "outer"
    folder.mkdir()
    (folder / name).symlink_to(tool(name, "12.9"))
    project.env |= {
        "PATH": f"{folder}:{project.env['PATH']}",
        f"{name.upper()}_DIR": folder / "store",
        "SCCACHE_SERVER_UDS": project.base / "s",
    }
    try:
        yield
    finally:
        if name == "sccache":
            project.run(name, "--stop-server", status=None)
