"""scalar-to-uniform, judged by nvdisasm, the hazard verifier, and the interpreter against the kernels' source."""

import re

import pytest

from sasswrap.api import Decline
from sasswrap.api.analysis import find_hazards
from sasswrap.api.uniformity import Uniformity, spare_uniform_registers
from sasswrap_passes.sass import scalar_to_uniform
from sasswrap_passes.sass.scalar_to_uniform import ScalarToUniform
from sasswrap_passes.sass.uniform import spelling, timing
from support import judge
from support.project import gencode
from support.warp import program, seeded, suite
from support.warp.program import Fault

REPORT = '[[pass]]\nname = "scalar-to-uniform"\n'
APPLY = REPORT + 'mode = "apply"\nexperimental = true\n'


def transform(cubin, only=None, **options):
    """The new cubin, and the sizes of the groups in each kernel that has any."""
    module, groups = program.lift(cubin), {}
    for function in module.functions:
        chosen = function.is_kernel and (only is None or function.name in only)
        if chosen and (message := ScalarToUniform(**options).run(function)):
            groups[function.name] = [int(size) for size in re.findall(r"\d+", message.partition(" to ")[0])]
    return module.lower(), groups


def wrong_after(kernels, sm, runs=2):
    """The edited kernels that no longer give the result of their source."""
    new, groups = transform(kernels.cubin(sm))
    wrong = set()
    for name, kernel in program.kernels(new).items():
        try:
            wrong |= kernels.mismatches([kernel] if name in groups else [], runs)
        except Fault:
            wrong.add(name)
    return wrong


def applied(project, old):
    """Through the command, and so through all of the engine's checks. nvdisasm must read what the interpreter reads."""
    project.configure(APPLY)
    project.write("old.cubin", old)
    project.run("sasswrap", "apply", "old.cubin", "-o", "new.cubin")
    new = (project / "new.cubin").read_bytes()
    listed = {re.sub(r"\s+", " ", text) for text in re.findall(r"/\*\w{4}\*/\s+(.*?)\s*;", judge.disassembly(new))}
    changed = {}
    for before, after in zip(program.lift(old).functions, program.lift(new).functions, strict=True):
        if after.code == before.code:
            continue
        assert find_hazards(after) == find_hazards(before) == []
        for was, now in zip(before, after, strict=True):
            assert now.stall >= was.stall and now.wait_mask == was.wait_mask
            if now.word != was.word and now.source != was.source:
                assert now.text in listed
                changed.setdefault(after.name, []).append(now.mnemonic)
    assert transform(new, changed) == (new, {})
    return new, changed


@pytest.mark.parametrize("sm", suite.ARCHITECTURES)
def test_it_fires_on_compiled_kernels_and_keeps_their_results(project, tmp_path_factory, sm):
    kernels = suite.named(tmp_path_factory, "uniform")
    old = kernels.cubin(sm)
    new, changed = applied(project, old)
    assert changed["three"][:3] == ["S2UR", "ULOP3", "UIMAD"] and {"ISETP", "SEL"} < set(changed["three"][3:])
    assert changed["calling"].count("S2UR") == 1  # Only the value that is dead by the call.
    assert changed.keys().isdisjoint(("uneven", "two_sides")) and len(changed) >= 12
    diverged = set()

    def watch(warp, group):
        diverged.update([warp.kernel.name] * (len(group.lanes) < len(warp.alive)))

    for version in map(program.kernels, (old, new)):
        assert kernels.mismatches(map(version.get, changed), 2, watch) == set()
    assert len(diverged) >= 6


@pytest.mark.slow
def test_many_more_seeded_kernels(project, tmp_path):
    kernels = suite.Suite(tmp_path, seeded.source(range(1000, 1200)))
    for sm in suite.ARCHITECTURES:
        new, changed = applied(project, kernels.cubin(sm))
        assert len(changed) > 40 and kernels.mismatches(map(program.kernels(new).get, changed), 4) == set()


def ignore_divergence(monkeypatch):
    for question in ("is_converged", "is_uniform_after"):
        monkeypatch.setattr(Uniformity, question, lambda *_: True)


def forget_to_mirror(monkeypatch):
    monkeypatch.setattr(spelling, "_MIRRORED", {word: word for word in spelling._MIRRORED})


def take_the_descriptor(monkeypatch):
    monkeypatch.setattr(scalar_to_uniform, "spare_uniform_registers", lambda _: range(4, 63))
    monkeypatch.setattr(scalar_to_uniform, "find_hazards", lambda _: [])


@pytest.mark.parametrize(
    ("plant", "victim"), [(ignore_divergence, "uneven"), (forget_to_mirror, "three"), (take_the_descriptor, "three")]
)
def test_a_planted_fault_changes_results(tmp_path_factory, monkeypatch, plant, victim):
    plant(monkeypatch)
    wrong = wrong_after(suite.named(tmp_path_factory, "uniform"), 86, runs=1)
    assert victim in wrong and any(name.startswith("seeded") for name in wrong)


def test_the_verifier_would_see_a_missing_stall(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(timing, "lengthen_stalls", lambda *_: 0)
    with pytest.raises(Decline, match=r"it would add a stall hazard .* UR\d+ takes"):
        transform(suite.named(tmp_path_factory, "uniform").cubin(86))


def test_min_group(tmp_path_factory):
    old = suite.named(tmp_path_factory, "uniform").cubin(86)
    groups, large = (transform(old, ("three", "chain"), min_group=least)[1] for least in (1, 4))
    assert groups["three"] == [3] and "three" not in large and large["chain"] == groups["chain"]


def test_a_group_that_does_not_fit_stays(tmp_path_factory, monkeypatch):
    def last_three(kernel):
        return range(max(spare_uniform_registers(kernel).start, 60), 63)

    monkeypatch.setattr(scalar_to_uniform, "spare_uniform_registers", last_three)
    groups = transform(suite.named(tmp_path_factory, "uniform").cubin(86), ("three", "chain"))[1]
    assert "three" in groups and "chain" not in groups


def test_doubt_is_declined_with_its_reason(tmp_path_factory):
    function = program.lift(suite.named(tmp_path_factory, "uniform").cubin(86)).functions[0]
    function._store(0x20, 0x7FFF)
    with pytest.raises(Decline, match="a carrier at 0x20"):
        ScalarToUniform().run(function)
    with pytest.raises(Decline, match="unscheduled"):
        transform(suite.named(tmp_path_factory, "known").cubin(86, "-O0"))
    with pytest.raises(Decline, match="sm_70 has no uniform datapath"):
        transform(suite.named(tmp_path_factory, "known", "12.9").cubin(70))


def test_in_a_build(project):
    command = ("-fatbin", *gencode(80, 121), "-w", suite.SOURCES / "uniform.cu")
    project.configure(REPORT + 'mode = "apply"')
    assert "experimental = true is needed" in project.fails("sasswrap-nvcc", *command)
    project.configure(REPORT + "min_group = 0")
    assert "min_group must be 1 or more" in project.fails("sasswrap-nvcc", *command)
    project.configure(REPORT + 'fn = "three"')
    project.wrap(*command, "-o", "plain.fatbin")
    assert "groups of 3 to the uniform datapath" in project.run("sasswrap", "apply", "plain.fatbin").stdout
    project.configure(APPLY + 'fn = "three"')
    project.run("sasswrap", "apply", "--check", "plain.fatbin", status=1)
    project.wrap(*command)
    project.run("sasswrap", "apply", "--check", "uniform.fatbin")
    project.run("sasswrap", "verify", "uniform.fatbin")
