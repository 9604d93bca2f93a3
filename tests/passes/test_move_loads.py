"""move-loads and the plugins that move instructions, judged by nvdisasm."""

import re

import pytest

from sass_moves import judge as moves_judge
from sasswrap.errors import Error
from support import judge
from support.in_process import apply, block
from support.native_plugins import install
from support.toolkits import DATA, tool

PLUGIN = """
from dataclasses import dataclass
from sasswrap.api import Decline, FunctionPass
from sasswrap.api.moves import MovePass

@dataclass(frozen=True)
class Sink(MovePass):
    name = "sink"
    mnemonic: str
    gives_up: bool = False

    def reorder(self, schedule):
        for one in reversed(list(schedule.function.select(self.mnemonic))):
            schedule.move(one.offset, schedule.destinations(one.offset)[-1])
        if self.gives_up:
            raise Decline("never mind")

class Swap(FunctionPass):
    name = "swap"

    def run(self, function):
        first = next(function.select("FMUL"))
        second = function.at(first.offset + 16)
        first.text, second.text = second.source, first.source
"""


def loads(cubin):
    """The places of the global loads of each function."""
    return {
        name: [index for index, word in enumerate(judge.words(code)) if word & 0x1FF == 0x181]
        for name, code in judge.code(cubin).items()
    }


@pytest.mark.parametrize(("sm", "by"), [(80, -3), (80, 200), (90, 2)])
def test_loads_go_up_to_that_far_in_that_direction(tmp_path, movable, sm, by):
    old = (movable / f"{sm}.cubin").read_bytes()
    new, findings = apply(tmp_path, old, block("move-loads", by=by, experimental=True) + 'unless = { fn = "tiled" }')
    assert list(moves_judge.problems(old, new, tool("nvdisasm"))) == []
    shifts = [b - a for name, places in loads(old).items() for a, b in zip(places, loads(new)[name], strict=True)]
    assert all(0 <= shift / by <= 1 for shift in shifts) and sum(map(bool, shifts)) > 4
    assert by in shifts or abs(by) > 100
    assert re.fullmatch(r"\d+ of 72 loads moved, by [\d.]+ on average", findings["spilling"][1])
    assert judge.code(new)["tiled"] == judge.code(old)["tiled"]


def test_it_needs_consent_and_declines_what_it_does_not_understand(tmp_path, movable):
    old = (movable / "80.cubin").read_bytes()
    with pytest.raises(Error, match="experimental = true is needed to apply move-loads"):
        apply(tmp_path, old, block("move-loads", by=2))
    assert apply(tmp_path, old, block("move-loads", by=2, mode="report"))[1]["looped"][0] == "would-rewrite"
    unknown = old.replace(b"\x03\x1b\xff\x00", b"\x03\x6c\xff\x00")
    for data, words in (((movable / "120.cubin").read_bytes(), "capsule sections"), (unknown, "attribute 0x6c")):
        new, findings = apply(tmp_path, data, block("move-loads", by=2, experimental=True, fn="looped"))
        assert new == data and findings["looped"][0] == "declined" and words in findings["looped"][1]


def test_a_python_plugin_moves_records_and_a_decline_takes_them_back(tmp_path, movable):
    (tmp_path / "mine.py").write_text(PLUGIN)
    old, sink = (movable / "90.cubin").read_bytes(), {"mnemonic": "STL", "experimental": True, "fn": "spilling"}
    config = 'plugins = ["mine.py"]\n'
    assert apply(tmp_path, old, config + block("sink", gives_up=True, **sink))[0] == old
    # The second block's cubin comes from another process, and is compared with what the first has left.
    config += block("move-loads", by=9, experimental=True) + block("sink", **sink | {"fn": "looped", "mnemonic": "LDG"})
    new, _ = apply(tmp_path, old, config + block("sink", **sink))
    assert list(moves_judge.problems(old, new, tool("nvdisasm"))) == []
    assert old.replace(judge.code(old)["spilling"], judge.code(new)["spilling"]) != new


def test_a_plugin_that_swaps_a_consumer_with_its_producer_is_refused(tmp_path, built):
    swap = PLUGIN.replace('next(function.select("FMUL"))', 'next(function.select("FADD"))')
    (tmp_path / "mine.py").write_text(swap)
    with pytest.raises(Error, match="its edit was refused: a move in hot changes the data flow"):
        apply(tmp_path, (built / "k.cubin").read_bytes(), 'plugins = ["mine.py"]\n' + block("swap", fn="hot"))


def test_a_c_plugin_gives_the_bytes_of_the_built_in_pass(project, movable):
    body = """
      size_t first, last, room = sass_func_size(f);
      if (!sass_has_moves(f)) abort();
      if (sass_unmovable(f)) sass_decline(f, sass_unmovable(f));
      for (i = room; i--;) {
        if (strcmp(sass_mnemonic(f, i), "LDG") || sass_destinations(f, i, &first, &last)) continue;
        room = last < room ? last : room - 1;
        sass_move(f, i, room);
      }
    """
    install(project, body, 'mode = "apply"\nfn = "looped"\nexperimental = true')
    config, old = (project / "sasswrap.toml").read_text(), (movable / "90.cubin").read_bytes()
    new, _ = apply(project.dir, old, config)
    assert old != new == apply(project.dir, old, block("move-loads", by=999, experimental=True, fn="looped"))[0]
    assert apply(project.dir, (movable / "120.cubin").read_bytes(), config)[1]["looped"][0] == "declined"
    with pytest.raises(Error, match="its block needs experimental = true"):
        apply(project.dir, old, config.replace("experimental = true", ""))


def test_moved_records_reach_an_object_with_no_compile(project, spy):
    command = ("-c", "-arch=sm_90", DATA / "moves.cu")
    project.watch(spy).wrap(*command)
    project.write("mine.py", PLUGIN)
    project.configure('plugins = ["mine.py"]\n' + block("sink", mnemonic="STL", experimental=True))
    ((_, old),) = judge.cubins(project / "moves.o")
    assert project.started(*command) == []
    ((_, new),) = judge.cubins(project / "moves.o")
    assert old.replace(judge.code(old)["spilling"], judge.code(new)["spilling"]) != new
    project.check_against_uncached(*command, outputs=["moves.o"])
