"""`sasswrap.api.patch`, called in this process as a program would."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from sasswrap import api
from support import judge
from support.project import APPLY, REPORT
from support.toolkits import ROOT

HOT = f'{APPLY}fn = "hot"\n'
PLUGIN = """
from sasswrap.api import FunctionPass

class Bad(FunctionPass):
    name = "bad"
    def run(self, function):
        raise RuntimeError("no luck")
"""


@pytest.fixture
def inside(project, monkeypatch):
    for name in [name for name in os.environ if name.startswith("SASSWRAP")]:
        monkeypatch.delenv(name)
    for name in ("SASSWRAP_CACHE_DIR", "SASSWRAP_PTXAS"):
        monkeypatch.setenv(name, project.env[name])
    monkeypatch.chdir(project.dir)
    return project


@pytest.mark.parametrize("name", ["k.cubin", "zstd.fatbin", "libk.a"])
def test_it_gives_the_bytes_of_apply(inside, built, name):
    inside.configure(HOT)
    given = bytearray((built / name).read_bytes())
    result = api.patch(given)
    inside.run("sasswrap", "apply", built / name, "-o", name)
    assert type(result.data) is bytes and result.data == (inside / name).read_bytes() != given
    assert given == (built / name).read_bytes()
    assert {(finding.function, finding.outcome) for finding in result.findings} == {("hot", api.Outcome.REWROTE)}


def test_it_is_cached_and_follows_the_config(inside, built, monkeypatch):
    data, config = (built / "k.cubin").read_bytes(), inside.write("other/passes.toml", HOT)
    monkeypatch.setenv("SASSWRAP_LOG", "log")
    first, second = api.patch(data, config), api.patch(memoryview(data), config=str(config))
    assert first == second
    assert judge.flipped(built / "k.cubin", inside.write("new.cubin", first.data)) == {("sm_80", "hot")}
    assert [line.split(": ")[-1] for line in (inside / "log").read_text().splitlines()][1::2] == [
        "cache miss",
        "cache hit",
    ]
    config.write_text(REPORT)
    reported = api.patch(data, config)
    assert reported.data == data and {finding.outcome for finding in reported.findings} == {api.Outcome.WOULD_REWRITE}


def test_ptx_keeps_the_nul_that_nvrtc_ends_it_with(inside, built):
    inside.configure(f'{HOT}[[pass]]\nname = "launch-bounds"\nmode = "apply"\nfn = "cold"\nmax_threads = 96\n')
    result = api.patch((built / "k.ptx").read_bytes() + b"\0")
    assert b".maxntid 96" in result.data and result.data.index(b"\0") == len(result.data) - 1
    assert {f.name: f.outcome.value for f in result.findings} == {
        "launch-bounds": "rewrote",
        "natural-yield": "declined",
    }


@pytest.mark.parametrize(
    ("config", "cut", "kind", "told"),
    [
        (None, None, api.ConfigError, "no sasswrap.toml was found"),
        ("[[pass", None, api.ConfigError, "sasswrap.toml:1"),
        ('[[pass]]\nname = "none"', None, api.ConfigError, "unknown pass"),
        (HOT, 0, api.InputError, "the data is empty"),
        (HOT, 3, api.InputError, "the data is not device code"),
        (HOT, 900, api.InputError, "the data is truncated or damaged"),
        (
            '[[pass]]\nname = "launch-bounds"\nmode = "apply"\nmax_threads = 96',
            None,
            api.Unreachable,
            "compiled already",
        ),
        (f'{APPLY}file = "k.cu"', None, api.Unreachable, "selects by sm and fn alone"),
        ('[[pass]]\nname = "budget"\nmode = "apply"\nmax_registers = 2', None, api.CheckFailed, "pass budget fails"),
        ('plugins = ["bad.py"]\n[[pass]]\nname = "bad"\nmode = "apply"', None, api.PassFailed, "no luck"),
    ],
)
def test_each_error_has_its_type(inside, built, config, cut, kind, told):
    inside.write("bad.py", PLUGIN)
    if config:
        inside.configure(config)
    with pytest.raises(api.Error, match=told) as raised:
        api.patch((built / "k.cubin").read_bytes()[:cut])
    assert raised.type is kind


def test_threads_get_their_own_results_and_leave_nothing_open(inside, built):
    plugin = ROOT / "examples/plugin-python/natural_yield.py"
    configs = [
        inside.write("hot.toml", HOT),
        inside.write(
            "cold.toml", f'plugins = ["{plugin}"]\n[[pass]]\nname = "natural-yield-python"\nmode = "apply"\nfn = "cold"'
        ),
    ]
    gc.collect()  # Earlier tests may have left files to it.
    data, descriptors = (built / "k.fatbin").read_bytes(), len(os.listdir("/proc/self/fd"))
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda number: api.patch(data, configs[number % 2]), range(6)))
    for number, result in enumerate(results):
        changed = judge.flipped(built / "k.fatbin", inside.write("new.fatbin", result.data), code_only=True)
        assert changed == judge.everywhere((80, 120), ["cold" if number % 2 else "hot"])
    assert len(os.listdir("/proc/self/fd")) == descriptors


def test_a_deleted_working_directory_is_named(inside, built, tmp_path, monkeypatch):
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    with pytest.raises(api.ConfigError, match="working directory has been deleted"):
        api.patch((built / "k.cubin").read_bytes())
