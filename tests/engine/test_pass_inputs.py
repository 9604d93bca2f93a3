"""Keys, depfiles, notes and digests follow all that a pass imports and reads, and its code runs apart."""

import subprocess

import pytest

from support import judge
from support.native_plugins import SLOW_DOWN, install

PLUGIN = """
import os, subprocess
from sasswrap.api import FunctionPass
{top}
class Mine(FunctionPass):
    name = "mine"
    def {method}(self, _):
        {other}
    def run(self, function):
        fma = next(i for i in function if i.mnemonic == "FFMA" and not i.reuse)
        fma.keep_issuing = 0
        fma.stall = int({stall})
"""
CONFIG = 'plugins = ["passes/mine.py"]\nplugin_timeout = 2\n[[pass]]\nname = "mine"\nmode = "apply"\nfn = "hot"\n'


def plugin(project, stall="13", top="", method="check", other="pass"):
    project.write("passes/mine.py", PLUGIN.format(**locals()).encode())
    project.configure(CONFIG)


def build(project, built, **variables):
    """The outcome, and the stall that the pass set."""
    outcome = project.outcome("-arch=sm_80", built / "k.ptx", "-o", "k.cubin", program="sasswrap-ptxas", **variables)
    plain, new = (judge.words(judge.code((folder / "k.cubin").read_bytes())["hot"]) for folder in (built, project))
    (changed,) = set(new) - set(plain)
    return outcome, changed >> 105 & 15


@pytest.mark.parametrize(
    ("stall", "path", "text"),
    [
        ('__import__("ru" + "le").STALL', "lib/rule.py", "STALL = {}"),
        ('open("table").read()', "table", "{}"),
        ('subprocess.check_output(["cat", "table"])', "table", "{}"),
        ('max(os.listdir("tables"))', "tables/{}", ""),
        ('15 if os.path.exists("15") else 12', "{}", ""),
    ],
)
def test_what_a_plugin_reads_as_it_runs(project, built, stall, path, text):
    plugin(project, stall)
    project.env["PYTHONPATH"] = project / "lib"
    for value in (12, 15):
        project.write(path.format(value), text.format(value))
        assert [build(project, built) for _ in range(2)] == [("miss", value), ("hit", value)]
    assert not list(project.dir.rglob("__pycache__"))


@pytest.mark.parametrize(
    "stall",
    [
        'os.environ.get("MY" + "_STALL", 12)',
        'os.getenvb(b"MY" + b"_STALL", 12)',
        'next((os.environ[name] for name in os.environ if name.endswith("_STALL")), 12)',
    ],
)
def test_variable_that_a_plugin_asks_for(project, built, stall):
    plugin(project, stall)
    got = [build(project, built, MY_STALL=value, OTHER=n) for n, value in enumerate((None, 15, 15))]
    assert got == [("miss", 12), ("miss", 15), ("hit", 15)]


def test_file_that_a_native_plugin_reads(project, built):
    install(project, 'int stall; fscanf(fopen("table", "r"), "%d", &stall);' + SLOW_DOWN.format("stall"))
    for value in (12, 15):
        project.write("table", str(value))
        assert [build(project, built) for _ in range(2)] == [("miss", value), ("hit", value)]


def test_module_that_a_commands_script_imports(project, built):
    project.configure('[[pass]]\nname = "command"\nrun = ["{python}", "fix.py", "{functions_file}"]')
    project.write(
        "fix.py", "import sys, helper\nprint(*open(sys.argv[1]).read().split(), helper.WORD, file=open('ran', 'a'))"
    )
    for word in ("one", "two", "two"):
        project.write("helper.py", f"WORD = '{word}'")
        project.run("sasswrap-ptxas", "-arch=sm_80", built / "k.ptx", "-o", f"{len(project.files())}.cubin")
    assert [line.split()[-1] for line in (project / "ran").read_text().splitlines()] == ["one", "two"]
    assert set((project / "ran").read_text().split()) == {"hot", "cold", "one", "two"}


def test_late_import_is_in_the_depfile_the_note_and_the_digests(project):
    plugin(project, 'rule.STALL + int(open("table").read())')
    source = (project / "passes/mine.py").read_text().replace("        fma =", "        import rule\n        fma =")
    project.write("passes/mine.py", source.encode())
    project.write("table", "0")
    project.write("k.cu", 'extern "C" __global__ void hot(float* p) { *p = fmaf(p[0], p[1], p[2]); }')
    project.env["PYTHONPATH"] = project / "lib"
    seen = set()
    for value in (12, 15):
        project.write("lib/rule.py", f"STALL = {value}")
        project.wrap("-arch=sm_80", "-dc", "k.cu")
        version = project.run("sasswrap-ptxas", "--version").stdout
        seen |= {project.run("sasswrap", "env", "digest").stdout, version, (project / "k.o").read_bytes()}
    assert len(seen) == 6
    for name in ("a", "b"):  # The second time, the passes come from the cache.
        project.wrap("-arch=sm_80", "-cubin", "k.cu", "-MMD", "-o", f"{name}.cubin")
        phony = [line[:-1] for line in (project / f"{name}.d").read_text().splitlines() if line.endswith(":")]
        assert phony == [str(project / path) for path in ("sasswrap.toml", "passes/mine.py", "lib/rule.py", "table")]


@pytest.mark.parametrize("method", ["check", "reads", "wants"])
@pytest.mark.parametrize(
    ("fault", "words"),
    [("os._exit(0)", "exited with status 0"), ("os.abort()", "signal 6"), ("import time; time.sleep(99)", "hangs")],
)
def test_each_method_of_a_plugin_runs_apart(project, built, method, fault, words):
    plugin(project, method=method, other=fault)
    project.write("k.cubin", "old")
    message = project.fails("sasswrap-ptxas", "-arch=sm_80", built / "k.ptx", "-o", "k.cubin")
    assert "mine.py" in message and words in message and not (project / "k.cubin").exists()


def test_what_a_plugin_prints_is_dropped(project, built):
    plugin(project, top='print("a"); os.write(1, b"b"); os.write(2, b"c")', other='os.system("echo d")')
    done = project.run("sasswrap-ptxas", "-arch=sm_80", built / "k.ptx", "-o", "k.cubin")
    assert done.stdout + done.stderr == "" and project.json("passes")["passes"]


def test_timeout_of_a_command(project, built):
    config = 'plugin_timeout = 0.5\n[[pass]]\nname = "command"\nrun = ["sh", "-c", "echo $$ > pid; exec sleep %s"]\n'
    project.configure(config % 1)
    project.run("sasswrap", "apply", built / "k.cubin", "-o", "out", "--config", "sasswrap.toml")
    project.configure(config % 99 + "timeout = 0.5")
    message = project.fails("sasswrap", "apply", built / "k.cubin", "-o", "out", "--config", "sasswrap.toml")
    assert "timeout of 0.5 seconds" in message
    assert subprocess.call(["test", "-e", f"/proc/{(project / 'pid').read_text().strip()}"])
