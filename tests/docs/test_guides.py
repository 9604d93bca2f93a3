"""Each guide's commands are typed as they stand, and must print what it shows."""

import re

import pytest

from support.toolkits import ROOT

END = "end of a command, with status"


def commands(text):
    """Each command of the `console` blocks with the lines shown under it. A here-document is part of its command."""
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        yield from re.findall(r"^\$ ([^\n]*<<'END'\n.*?^END\n|[^\n]*\n)(.*?)(?=^\$ |\Z)", block, re.M | re.S)


def pattern(shown):
    """A line `...` stands for any lines. Sizes, times and a compiler's counts vary, so any number will do for one."""
    lines = [" ".join(line.split()) for line in shown.splitlines() if line.strip()]
    exact = [re.escape(line).replace(r"\.\.\.", ".*") + r"\n" for line in lines]
    loose = [re.sub(r"\d+(?:(?:,|\\\.)\d+)+|\d\d+", r"[\\d,.]+", line) for line in exact]
    return "".join(r"(?:.*\n)*" if line == "..." else regex for line, regex in zip(lines, loose, strict=True))


@pytest.mark.parametrize("guide", sorted((ROOT / "docs" / "guides").glob("*.md")), ids=lambda path: path.stem)
def test_guide(project, guide):
    steps = list(commands(guide.read_text()))
    script = "exec 2>&1\n" + "".join(f'{command}echo "{END} $?"\n' for command, _ in steps)
    printed = re.split(rf"{END} (\d+)\n", project.run("sh", "-c", script, SASSWRAP=ROOT).stdout)
    assert len(steps) > 5
    for (command, shown), output, status in zip(steps, printed[:-1:2], printed[1::2], strict=True):
        found = "".join(" ".join(line.split()) + "\n" for line in output.splitlines() if line.strip())
        assert status == "0" and re.fullmatch(pattern(shown), found), f"$ {command}{output}"
