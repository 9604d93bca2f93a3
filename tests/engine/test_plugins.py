"""The Python pass API, and what the engine enforces whatever a pass does."""

import re
import textwrap

import pytest

from sasswrap_passes import PASSES
from support import judge
from support.toolkits import ROOT

PLUGIN = """
from dataclasses import dataclass
from sasswrap.api import *

@dataclass(frozen=True)
class Mine(FunctionPass):
    "Mine does things."
    name = "mine"
    stall: int = 13
    tags: tuple[str, ...] = ()

    def run(self, function):
        fma = next(i for i in function if i.mnemonic == "FFMA" and not i.reuse)
{}
"""
SLOW_DOWN = "fma.keep_issuing = 0; fma.stall = self.stall"


def install(project, body, block='mode = "apply"'):
    project.write("passes/mine.py", PLUGIN.format(textwrap.indent(body, " " * 8)))
    project.configure(f'plugins = ["passes"]\n[[pass]]\nname = "mine"\n{block}')


def compile_(project, built):
    findings = project.record("-cubin", "-arch=sm_80", built / "k.ptx")["findings"]
    plain, new = (judge.code((folder / "k.cubin").read_bytes()) for folder in (built, project))
    changed = {name: set(judge.words(new[name])) - set(judge.words(plain[name])) for name in new}
    return findings, {name: [word >> 105 & 15 for word in words] for name, words in changed.items() if words}


def test_options_are_typed_fields_and_an_edit_to_anything_patches_again(project, built):
    install(
        project, f'assert self.tags == ("a",); print("chatter"); {SLOW_DOWN}', 'mode = "apply"\nstall = 14\ntags = "a"'
    )
    assert compile_(project, built)[1] == {"hot": [14], "cold": [14]}
    assert project.wrap("-cubin", "-arch=sm_80", built / "k.ptx", SASSWRAP_NO_CACHE=1).stdout == ""
    install(project, "import helper; fma.keep_issuing = 0; fma.stall = helper.STALL", 'mode = "apply"\nfn = "hot"')
    for stall in (12, 15):
        project.write("passes/helper.py", f"STALL = {stall}")
        assert compile_(project, built)[1] == {"hot": [stall]}
    assert not list(project.dir.rglob("__pycache__"))
    listed = {entry["name"]: entry for entry in project.json("passes")["passes"]}
    assert set(listed) == {"mine", *(name.replace("_", "-") for name in PASSES)}
    assert listed["mine"]["options"][0] == {"name": "stall", "type": "a whole number", "required": False, "default": 13}


def test_report_mode_is_the_engines_doing(project, built):
    install(project, SLOW_DOWN, block="")
    findings, changed = compile_(project, built)
    assert changed == {} and {finding["outcome"] for finding in findings} == {"would-rewrite"}


def test_declined_function_keeps_its_bytes_and_gets_the_reason(project, built):
    install(project, f'{SLOW_DOWN}\nif function.name == "cold": raise Decline("too cold")')
    findings, changed = compile_(project, built)
    assert changed == {"hot": [13]}
    assert [(f["function"], f["message"]) for f in findings if f["outcome"] == "declined"] == [("cold", "too cold")]


@pytest.mark.parametrize("mode", ["report", "apply"])
@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (at "),
        ("raise SystemExit(0)", "SystemExit"),
        ('raise PassError("line one\\nline two")', "line one"),
        ("fma.keep_issuing = 1; fma.stall = 0", "legal only with stall 1 to 11"),
        ("fma.keep_issuing = 1; fma.stall = 12", "legal only with stall 1 to 11"),
        ("fma.keep_issuing = 0; fma.reuse = 1", "reuse flag"),
        ("fma.read_barrier = 6", "barrier 6"),
        ("fma.stall = 16", "does not fit"),
        ('fma.set_operand(0, "R250")', "beyond the function's registers"),
        ("import os; os._exit(0)", "exited with status 0"),
        ("import ctypes; ctypes.string_at(0)", "Segmentation fault"),
    ],
)
def test_faulty_pass_gives_an_error_and_no_output(project, built, body, words, mode):
    install(project, body, f'mode = "{mode}"')
    message = project.fails("sasswrap-nvcc", "-cubin", "-arch=sm_80", built / "k.ptx")
    assert "pass mine" in message and words in message
    assert not (project / "k.cubin").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def (", "SyntaxError"),
        ("import absent_module", "absent_module"),
        (PLUGIN.format("") + 'class Twin(Mine):\n    name = "mine"', "taken"),
        (PLUGIN.format("").replace("stall: int", "mode: int"), "'mode'"),
        (PLUGIN.format("").replace("stall: int", "stall: complex"), "cannot have the type"),
    ],
)
def test_faulty_plugin(project, text, words):
    project.write("mine.py", text)
    message = project.fails("sasswrap", "passes", "--passes", "mine.py")
    assert "mine.py" in message and words in message


@pytest.mark.parametrize("text", [PLUGIN.format("        while True: pass"), "while True: pass"], ids=["run", "import"])
def test_plugin_that_hangs(project, built, text):
    project.write("mine.py", text)
    project.configure('plugins = ["mine.py"]\nplugin_timeout = 1\n[[pass]]\nname = "mine"\nmode = "apply"')
    message = project.fails("sasswrap", "apply", built / "k.cubin", "-o", "out")
    assert "mine.py" in message and "hangs" in message and not (project / "out").exists()


def test_installed_pass(project, built):
    project.write("site/theirs.py", PLUGIN.format(f"        {SLOW_DOWN}"))
    project.write("site/theirs-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: theirs\nVersion: 1\n")
    project.write("site/theirs-1.dist-info/entry_points.txt", "[sasswrap.passes]\nmine = theirs:Mine\n")
    project.configure('[[pass]]\nname = "mine"\nmode = "apply"\nfn = "hot"')
    project.env["PYTHONPATH"] = project / "site"
    assert compile_(project, built)[1] == {"hot": [13]}


def test_the_manuals_example_works(project, built):
    manual = (ROOT / "docs" / "writing-passes.md").read_text()
    project.write("passes/example.py", re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    project.configure(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    assert set(compile_(project, built)[1]["hot"]) == {3}
    judge.disassembly((project / "k.cubin").read_bytes())
