"""Help, completion, colour and progress bars."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress

import pytest

from sasswrap.cli import main
from support.project import APPLY
from support.toolkits import need

ESCAPE = re.compile(r"\x1b\[[\d;?]*[a-zA-Z]")


def on_a_terminal(project, *command, streams=("stdout", "stderr"), typed="", **variables):
    """What the terminal got, and what went to a file in its place."""
    ours, theirs = os.openpty()
    env = project.environment({"TERM": "xterm", "NO_COLOR": None} | variables)
    with open(project.base / "elsewhere", "w+") as file:
        ends = {name: theirs if name in streams else file for name in ("stdout", "stderr")}
        with subprocess.Popen(command, cwd=project.dir, env=env, stdin=theirs, **ends):
            os.close(theirs)
            os.write(ours, typed.encode())
            shown = b""
            with suppress(OSError):
                while piece := os.read(ours, 1 << 16):
                    shown += piece
        os.close(ours)
        file.seek(0)
        return shown.decode().replace("\r\n", "\n"), file.read()


@pytest.mark.parametrize("verb", main.VERBS)
def test_every_verb_has_an_example_that_parses(verb):
    parser, verbs = main.parsers([verb])
    example = re.search(rf"Examples?:.*?sasswrap ({verb}\b[^\n)|>&]*)", verbs[verb].format_help(), re.DOTALL)
    assert parser.parse_args(shlex.split(example[1], comments=True)).run


def test_help_groups_every_verb_by_job_and_fits_a_terminal(project):
    shown = project.run("sasswrap", "--help").stdout
    assert re.findall(r"^  (\w+)  +\w", shown, re.MULTILINE) == list(main.VERBS)
    assert re.search(r"^guard kernels:\n  inspect .*\n  diff .*\n\n", shown, re.MULTILINE)
    assert max(map(len, shown.splitlines())) <= 80
    assert project.run("sasswrap", status=2).stderr == shown


COMPLETIONS = {
    "rep": ["report"],
    "nv": ["nvcc"],
    "report --ch": ["--check"],
    "cache tr": ["trim"],
    "env tri": ["triton"],
    "diff --color n": ["never"],
}


def test_completion_in_bash(project):
    """Typed at a real prompt, where `sasswrap` then prints the words that it was completed to."""
    project.write("kernel.cubin", "")
    project.write("rc", f'eval "$({need("sasswrap")} completion bash)"; sasswrap() {{ echo "got $*."; }}; PS1=')
    wanted = COMPLETIONS | {"inspect ker": ["kernel.cubin"], "diff --color=al": ["--color=always"]}
    typed = "".join(f"sasswrap {start}\t\n" for start in wanted) + "exit\n"
    shown, _ = on_a_terminal(project, "bash", "--rcfile", "rc", "-i", typed=typed, HOME=project.dir)
    assert re.findall(r"got (.*)\.", shown) == [" ".join(start.split()[:-1] + end) for start, end in wanted.items()]


@pytest.mark.slow
def test_completion_in_zsh_and_fish(project):
    project.write("_sasswrap", project.run("sasswrap", "completion", "zsh").stdout)
    project.write(".zshrc", 'autoload compinit; compinit -u; . ./_sasswrap; sasswrap() { echo "got $*."; }')
    typed = "".join(f"sasswrap {start}\t\n" for start in COMPLETIONS) + "exit\n"
    shown, _ = on_a_terminal(project, need("zsh"), "-i", typed=typed, HOME=project.dir)
    assert re.findall(r"got (.*)\.", shown) == [
        " ".join(start.split()[:-1] + end) for start, end in COMPLETIONS.items()
    ]
    for start, end in COMPLETIONS.items():
        script = f"sasswrap completion fish | source; complete -C 'sasswrap {start}'"
        offered = project.run(need("fish"), "-c", script, HOME=project.dir).stdout
        assert offered.split()[:1] == end


def test_colour_is_for_terminals(project, built):
    project.configure(APPLY)
    project.run("sasswrap-ptxas", "-arch=sm_80", built / "k.ptx")
    piped = project.run("sasswrap", "report", TERM="xterm").stdout
    coloured, _ = on_a_terminal(project, "sasswrap", "report", streams=["stdout"])
    assert "\x1b[32mrewrote\x1b[0m" in coloured and ESCAPE.sub("", coloured) == piped
    assert project.run("sasswrap", "report", "--color=always", NO_COLOR=1).stdout == coloured
    for variables in ({"NO_COLOR": 1}, {"TERM": "dumb"}):
        assert on_a_terminal(project, "sasswrap", "report", streams=["stdout"], **variables)[0] == piped
    assert "\x1b" not in on_a_terminal(project, "sasswrap", "report", "--json", streams=["stdout"])[0]


def test_a_bar_shows_on_a_terminal_alone(project, built):
    project.write("many.fatbin", (built / "k.fatbin").read_bytes() * 4)
    at_once = "from sasswrap.cli import progress as p; p._SECONDS_A_FRAME = p._BAR._due = 0"
    command = [sys.executable, "-c", f"{at_once}; from sasswrap import entry; entry.main()", "inspect", "many.fatbin"]
    piped = project.run(*command, TERM="xterm")
    bar, result = on_a_terminal(project, *command, streams=["stderr"], NO_COLOR=1)
    assert result == piped.stdout and piped.stderr == ""
    assert list(dict.fromkeys(re.findall(r"many.fatbin.*?(\d+)%", bar))) == ["0", "25", "50", "75"]
    assert bar.endswith("\x1b[2K") and "\x1b[?25h" in bar and not re.search(r"\x1b\[[\d;]*m", bar)


def test_rich_is_not_imported_for_a_pipe(project, built):
    imports = project.run(sys.executable, "-Ximporttime", "-m", "sasswrap", "inspect", built / "k.cubin").stderr
    assert "sasswrap.cli.progress" in imports and " rich" not in imports
