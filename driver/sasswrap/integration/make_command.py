"""The command that builds through sasswrap with the Makefiles that a project has, or the reason why none can."""

from __future__ import annotations

import os
import re
import shlex

from sasswrap.integration.makefiles import TOOLS, Makefiles, Mention

_TOOLKIT = re.compile(r"\$+[({]([\w.-]+)[)}]/bin/")
_LOOKS_AT_THE_PATH = r"\$[({](?:shell\s|dir\s|notdir\s|realpath\s|abspath\s|wildcard\s|subst\s|patsubst\s)[^\n]*"


class OutOfReach(Exception):
    """No setting leads one of the Makefile's commands to a wrapper."""


def of(found: Makefiles, folder: str) -> str:
    """Raises `OutOfReach`. `folder` is where the Makefile is, from the top of the project."""
    setups: list[str] = []
    settings: dict[str, str] = {}
    for mention in found.mentions:
        if own := _through_its_variable(found, mention, settings):
            settings |= own
        elif not mention.path:
            setups = ['eval "$(sasswrap env path)"']
        elif mention.name == "nvcc" and (root := _TOOLKIT.fullmatch(mention.path)) and _yields(found, root[1]):
            settings[root[1]] = f'{root[1]}="$({_real_nvcc(found, root[1])}sasswrap env toolkit)"'
        else:
            raise OutOfReach(
                f"{mention.place} runs {mention.path}{mention.name}, and no variable that make lets you set stands for "
                f"that. Write sasswrap-{TOOLS[mention.name]} there, or patch the result with `sasswrap apply`."
            )
    if not found.mentions:
        setups = ['eval "$(sasswrap env make)"']
    make = f"make -C {shlex.quote(folder)}" if folder != "." else "make"
    build = [f"{make} clean", make] if found.can_clean else [f"{make} -B"]
    return " ".join([" && ".join(setups + build), *settings.values()])


def _yields(found: Makefiles, variable: str) -> bool:
    return all(assignment.yields for assignment in found.assignments.get(variable, []))


def _through_its_variable(found: Makefiles, mention: Mention, earlier: dict[str, str]) -> dict[str, str]:
    """The settings that give a variable its own value with the wrapper in it, or none if that would lose something."""
    variable, tool = mention.variable, TOOLS[mention.name]
    if not variable or not _yields(found, variable) or re.search(r"[;&|`]|\$[({]\w+\s", mention.before):
        return {}
    assignments, reference = found.assignments[variable], rf"\$[({{]{re.escape(variable)}[)}}]"
    if len({each.value for each in assignments}) > 1 or any(each.operator in ("+=", "!=") for each in assignments):
        return {}
    if re.search(reference, assignments[0].value) or re.search(rf"(?m)^\s*(else\s+)?ifn?eq\b.*{reference}", found.text):
        return {}
    if re.search(rf"(?m)^[^\t\n]*=[^\n]*{_LOOKS_AT_THE_PATH}{reference}(?!\s+(--version|-V))", found.text):
        return {}  # The Makefile may find the toolkit from the compiler's path.
    real, before, after = mention.path + mention.name, mention.before, mention.after
    if assignments[0].operator == "?=" and os.environ.get(variable, "").strip():
        real, before, after = (words := os.environ[variable].split())[0], "", "".join(f" {word}" for word in words[1:])
    before = re.sub(r"\bs?ccache\s+", "", before)
    values = {variable: f"{before}sasswrap-{tool}{after}"}
    if real != mention.name and not os.path.basename(real).startswith("sasswrap"):
        values[f"SASSWRAP_{tool.upper()}"] = real  # make expands it, and hands it to the commands.
    settings = {name: f"{name}={shlex.quote(value)}" for name, value in values.items()}
    return {} if any(earlier.get(name, text) != text for name, text in settings.items()) else settings


def _real_nvcc(found: Makefiles, root: str) -> str:
    """The setting for the nvcc that the Makefile would run, if that is known and is there."""
    assignments = found.assignments.get(root, [])
    homes = [each.value.strip('"') for each in reversed(assignments)]
    if all(each.operator == "?=" for each in assignments):
        homes.insert(0, os.environ.get(root, ""))
    paths = (os.path.join(home, "bin", "nvcc") for home in homes if os.path.isabs(home))
    return next((f"SASSWRAP_NVCC={shlex.quote(path)} " for path in paths if os.path.isfile(path)), "")
