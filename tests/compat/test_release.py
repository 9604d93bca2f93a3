"""What was written with the last release, or against it, works with this code."""

import json
import re
import subprocess
import sys

import pytest

from support import judge, tunable
from support.native_plugins import PLUGIN, SLOW_DOWN
from support.project import APPLY, kernel
from support.toolkits import ROOT, SCRIPTS

RELEASE = "2b16eb2"
SURFACE = """
import importlib, json, pkgutil
import sasswrap.api
from sasswrap.cli import main
from sasswrap.cli.main import VERBS
names = [f"{verb} {flag}" for verb, parser in main.parsers(VERBS)[1].items() for flag in parser._option_string_actions]
inner = [found.name for found in pkgutil.iter_modules(sasswrap.api.__path__) if found.name[0] != "_"]
for name in ["sasswrap.api", *(f"sasswrap.api.{name}" for name in inner)]:
    module = importlib.import_module(name)
    for public in module.__all__:
        item = getattr(module, public)
        members = [*dir(item), *getattr(item, "__dataclass_fields__", ())] if isinstance(item, type) else []
        names += [f"{name}.{public}", *(f"{name}.{public}.{member}" for member in members if member[0] != "_")]
print(json.dumps(names))
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The folder that it is installed in."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout has no history that reaches {RELEASE}")
    (folder / "source").mkdir()
    subprocess.run(["tar", "-x", "-C", folder / "source"], input=archive.stdout, check=True)
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, folder / "source"], check=True)
    return folder / "site"


@pytest.fixture
def old(project, release):
    def run(command, *args, **options):
        return project.run(release / "bin" / command, *args, PYTHONPATH=release, **options)

    return run


def test_commands_flags_variables_and_api_names_are_all_there(project, release, old):
    assert [path.name for path in (release / "bin").iterdir() if not (SCRIPTS / path.name).exists()] == []
    before, now = (
        set(json.loads(project.run(sys.executable, "-c", SURFACE, PYTHONPATH=p).stdout)) for p in (release, None)
    )
    assert len(before) > 300 and before - now == set()

    def options(listed):
        return {(entry["name"], option["name"]) for entry in listed["passes"] for option in [entry, *entry["options"]]}

    assert options(json.loads(old("sasswrap", "passes", "--json").stdout)) <= options(project.json("passes"))

    def variables(root):
        return {name for path in root.rglob("*.py") for name in re.findall(r"SASSWRAP_[A-Z_]+\b", path.read_text())}

    assert variables(release / "sasswrap") <= variables(ROOT / "driver" / "sasswrap")


def keys(value, path=""):
    if isinstance(value, list):
        return {key for item in value for key in keys(item, path)}
    items = value.items() if isinstance(value, dict) else ()
    return {path, *(key for name, item in items for key in keys(item, f"{path}.{name}"))}


def test_config_records_counters_and_cache_entries(project, built, old):
    project.write("sasswrap.toml", ('[cache]\nmax_size = "1G"\n' + APPLY).encode("utf-16"))
    project.write("k.ptx", (built / "k.ptx").read_bytes())
    command = ("sasswrap-ptxas", "-arch=sm_80", "k.ptx", "-o", "k.cubin")
    old(*command)
    patched, entries = (project / "k.cubin").read_bytes(), len(project.entries())
    verbs = [
        ("report",),
        ("inspect", "k.cubin"),
        ("apply", "--check", "k.cubin"),
        ("diff", built / "k.cubin", "k.cubin"),
        ("cache", "stats"),
        ("verify", "k.cubin"),
    ]
    for verb in verbs:
        assert keys(json.loads(old("sasswrap", *verb, "--json").stdout)) <= keys(project.json(*verb)), verb
    project.run("sasswrap", "report", "--check")
    assert project.json("cache", "verify")["sound"] == entries
    project.run(*command)
    assert (project / "k.cubin").read_bytes() == patched and project.json("cache", "stats")["misses"] == 2
    project.run("sasswrap", "cache", "clear")
    assert project.entries() == []


def test_note_to_the_link(project, old):
    project.write("k.cu", kernel("hot") + kernel("cold", seed=2) + "void f() { hot<<<1, 1>>>(0); cold<<<1, 1>>>(0); }")
    project.configure(APPLY + 'fn = "hot"\nfile = "k.cu"')
    old("sasswrap-nvcc", "-arch=sm_80", "-dc", "k.cu")
    for program, output in ((project.nvcc, "plain"), ("sasswrap-nvcc", "patched")):
        project.run(program, "-arch=sm_80", "-dlink", "-cubin", project / "k.o", "-o", project / output, cwd="..")
    assert judge.flipped(project / "plain", project / "patched") == {("sm_80", "hot")}


def test_mlir_text_and_saved_patch(project, built, old):
    project.configure(APPLY)
    plain = project.write("plain.cubin", (built / "k.cubin").read_bytes())
    old("sasswrap", "apply", plain, "-o", "patched.cubin")
    project.write("k.mlir", old("sasswrap", "lift", "patched.cubin").stdout.encode())
    old("sasswrap", "diff", plain, "patched.cubin", "--patch", "saved.toml")
    project.run("sasswrap", "lower", "k.mlir", "--into", "patched.cubin", "-o", "lowered.cubin")
    project.configure('[[pass]]\nname = "patch"\nmode = "apply"\npath = "saved.toml"')
    project.run("sasswrap", "apply", plain, "-o", "again.cubin")
    assert len({(project / f"{name}.cubin").read_bytes() for name in ("patched", "lowered", "again")}) == 1


def test_region_ir(project, old):
    project.write("a.ir", "iridia-ir 1\nfn main {\n  var r: f32\n  %0: f32 = f32(1.5)\n  r = %0\n  return\n}\n")
    project.configure('[[pass]]\nname = "simplify"\nmode = "apply"')
    old("sasswrap", "apply", "a.ir", "-o", "b.ir")
    assert project.run("sasswrap", "lift", "b.ir").stdout == old("sasswrap", "lift", "b.ir").stdout != ""


def test_timings_of_a_stopped_search(project, release, old):
    tunable.set_up(project, 't=100; edited hot && t=80; echo "time: $t ms"\n', ["hot"])
    words = ("tune", "--build", "make", "--bench", "./check", "--metric", "time:", "--try", "natural-yield")
    old("sasswrap", *words, PATH=f"{release / 'bin'}:{project.env['PATH']}")
    header, *runs, _ = (state := project / ".sasswrap-tune.jsonl").read_text().splitlines(keepends=True)
    state.write_text("".join([header, *runs]))
    assert project.json(*words)["resumed_runs"] == len(runs) > 5


def test_plugin_built_with_its_header(project, built, release, old):
    project.write("mine.c", PLUGIN.replace("BODY", SLOW_DOWN.format(13)))
    project.run("gcc", "-shared", "-fPIC", f"-I{release}/sasswrap/share/include", "mine.c", "-o", "mine.so")
    project.configure('plugins = "mine.so"\n[[pass]]\nname = "mine"\nmode = "apply"')
    old("sasswrap", "apply", built / "k.cubin", "-o", "old.cubin")
    project.run("sasswrap", "apply", built / "k.cubin", "-o", "new.cubin")
    assert (
        (project / "old.cubin").read_bytes() == (project / "new.cubin").read_bytes() != (built / "k.cubin").read_bytes()
    )
