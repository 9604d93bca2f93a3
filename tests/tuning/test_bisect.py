"""`sasswrap bisect` on real builds, with tests that fail for known edits."""

import pytest

from support import tunable
from support.project import APPLY
from support.tunable import edited, set_up

KERNELS = ("a", "b", "c", "d", "e")
COMMAND = ("bisect", "--build", "make", "--test", "./check")


def culprits(document):
    return [[(edit["block"], edit["function"]) for edit in culprit["edits"]] for culprit in document["culprits"]]


def test_finds_the_block_and_the_kernel(project):
    set_up(project, "", KERNELS)
    project.write("stall.py", tunable.PLUGIN)
    project.write("only-d.toml", f'{APPLY}fn = "d"\n')
    project.write("check", "#!/bin/sh\n! sasswrap apply --check --config only-d.toml app\n", executable=True)
    text = f'plugins = "stall.py"\n[[pass]]\nname = "stall"\nmode = "apply"\n{APPLY}id = "fast"\nfn = "[b-e]"\n'
    config = project.configure(text)
    project.run("make")
    before = (project / "app").read_bytes()

    said = project.run("sasswrap", *COMMAND).stdout

    assert "this edit alone:\n  block 2, natural-yield (fast), on d\n" in said and said.count("block 2,") == 1
    assert config.read_text() == text and (project / "app").read_bytes() == before
    project.configure(text + said.partition("give block 2: ")[2].splitlines()[0])
    project.run("sh", "-c", "make -B && ./check")


def test_finds_edits_that_fail_together_and_a_second_fault(project):
    set_up(project, "edited a && edited c && exit 1\nedited d && exit 2\nexit 0\n", KERNELS[:4])
    project.configure(APPLY)
    assert culprits(project.json(*COMMAND)) == [[(1, "a"), (1, "c")], [(1, "d")]]
    assert edited(project, KERNELS[:4]) == list(KERNELS[:4])


def test_a_script_that_edits_every_kernel_is_blamed_whole(project):
    set_up(project, "! edited hot\n")
    project.write("all.toml", APPLY)
    run = '["sasswrap", "apply", "--config", "all.toml", "{in}"]'
    project.configure(f'[[pass]]\nname = "command"\nrun = {run}\nmode = "apply"\n')
    document = project.json(*COMMAND)
    assert culprits(document) == [[(1, "cold"), (1, "hot")]] and document["culprits"][0]["unsplit"]


@pytest.mark.parametrize(
    ("config", "script", "status", "words"),
    [
        (APPLY, "true\n", 1, "passes with every edit"),
        (APPLY, "false\n", 1, "No block is to blame"),
        (APPLY, "edited hot || exit 0\n! mkdir once\n", 2, "--repeat"),
        ("", "false\n", 2, "no edit to search among"),
    ],
)
def test_blames_nothing_without_cause(project, config, script, status, words):
    set_up(project, script, ["hot"])
    project.configure(config)
    done = project.run("sasswrap", *COMMAND, status=status)
    assert words in done.stdout + done.stderr


def test_repeats_a_test_that_fails_now_and_then(project):
    set_up(project, "edited hot || exit 0\nmkdir once || { rmdir once; exit 1; }\n")
    project.configure(APPLY)
    assert culprits(project.json(*COMMAND, "--repeat", "2")) == [[(1, "hot")]]
