"""The command that builds through sasswrap with the Makefiles that a project has, or the reason why none can."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator

from sasswrap.integration.makefiles import FOLDER, TOOLS, Makefiles, Mention

_REFERENCE = r"\$+[({]([\w.-]+)[)}]"
_TOOLKIT = re.compile(rf"{_REFERENCE}(/bin/|bin/|/|)")
_BY_NAME = 'eval "$(sasswrap env path)"'
_LOOKS_AT_THE_PATH = r"\$[({](?:shell\s|dir\s|notdir\s|realpath\s|abspath\s|wildcard\s|subst\s|patsubst\s)[^\n]*"


class OutOfReach(Exception):
    """No setting leads one of the Makefile's commands to a wrapper."""


def of(found: Makefiles, folder: str) -> str:
    """Raises `OutOfReach`. `folder` is where the Makefile is, from the top of the project."""
    setups: list[str] = []
    settings: dict[str, str] = {}
    for mention in (use for each in found.mentions for use in _uses(found, each)):
        if own := _through_its_variable(found, mention, settings):
            settings |= own
        elif not mention.path:
            setups = [_BY_NAME]
        elif own := _through_its_toolkit(found, mention):
            settings |= own
        else:
            raise OutOfReach(_obstacle(found, mention))
    if not found.mentions:  # The compiler is named in the environment or in a script, if anywhere.
        setups = ['eval "$(sasswrap env make)"', _BY_NAME]
    if "nvcc_wrapper" in found.text:  # Kokkos's script takes nvcc from CUDA_ROOT, and else from PATH.
        setups += [_BY_NAME] * (_BY_NAME not in setups)
        if os.environ.get("CUDA_ROOT"):
            settings |= _through_its_toolkit(found, Mention("", None, "", "$(CUDA_ROOT)/bin/", "nvcc", ""))
    if _BY_NAME in setups:
        settings |= _past_its_own_path(found)
    make = f"make -C {shlex.quote(folder)}" if folder != "." else "make"
    # Many rules for `clean` fail where there is nothing to remove.
    build = [f"{make} -i clean", make] if found.can_clean else [f"{make} -B"]
    return " ".join([" && ".join(setups + build), *settings.values()])


def _uses(found: Makefiles, mention: Mention) -> Iterator[Mention]:
    """A program's folder may come from elsewhere, as in `$(PREFIX)nvcc` and `$(CUDA_PATH)/bin/$(NVCC)`."""
    prefix = re.search(rf"{_REFERENCE}$", mention.before)
    if prefix and not mention.path and any(value.endswith("/") for value in found.values_of(prefix[1])):
        mention = mention._replace(before=mention.before[: prefix.start()], path=prefix[0])
    reference = rf"\$[({{]{re.escape(mention.variable or '')}[)}}]"
    is_named_after_a_folder = mention.variable and not mention.path and re.search(f"/{reference}", found.text)
    folders = (
        re.findall(rf"(?<![^\s\"';&|=`])[@+-]*({FOLDER}|){reference}", found.text) if is_named_after_a_folder else []
    )
    yield from [mention._replace(variable=None, path=folder) for folder in folders] or [mention]


def _through_its_toolkit(found: Makefiles, mention: Mention) -> dict[str, str]:
    """The setting for a variable that holds nvcc's toolkit or its `bin`, or none if the path starts with no such."""
    root = _TOOLKIT.fullmatch(mention.path)
    if not (mention.name == "nvcc" and root and _yields(found, root[1])):
        return {}
    variable, rest = root.groups()
    paths = (f"{value}{rest}nvcc" for value in found.values_of(variable) if os.path.isabs(value))
    real = next((f"SASSWRAP_NVCC={shlex.quote(path)} " for path in paths if os.path.isfile(path)), "")
    if not (real or any(f"{value}{rest}".endswith("bin/") for value in ["", *found.values_of(variable)])):
        return {}
    return {variable: f'{variable}="$({real}sasswrap env toolkit){"/bin/".removesuffix(rest)}"'}


def _past_its_own_path(found: Makefiles) -> dict[str, str]:
    """A Makefile may put a toolkit at the start of PATH, where it would hide the wrappers."""
    settings: dict[str, str] = {}
    for assignment in found.assignments.get("PATH", []):
        for entry in filter(None, re.split(r"\$+[({]?PATH\b", assignment.value)[0].strip('"').split(":")):
            if not (name := _compiler_in(found, entry)):
                continue
            if not (own := _through_its_toolkit(found, Mention("", None, "", f"{entry}/", name, ""))):
                raise OutOfReach(
                    f"the Makefile puts {entry} first on PATH, so it runs the real {name}. Write "
                    f"sasswrap-{TOOLS[name]} in the place of {name}, or patch the result with `sasswrap apply`."
                )
            settings |= own
    return settings


def _compiler_in(found: Makefiles, folder: str) -> str | None:
    """One that the build may call by name, and that is in a folder whose path may start with a variable."""
    root = re.match(_REFERENCE, folder)
    folders = [value + folder[root.end() :] for value in found.values_of(root[1])] if root else [folder]
    names = [mention.name for mention in found.mentions] or ["nvcc", "hipcc"]
    return next((name for name in names for each in folders if os.path.isfile(os.path.join(each, name))), None)


def _obstacle(found: Makefiles, mention: Mention) -> str:
    program, wrapper = mention.path + mention.name, f"sasswrap-{TOOLS[mention.name]}"
    why = "no variable that make lets you set stands for that"
    if mention.variable and _yields(found, mention.variable):
        why = f"the Makefile changes or examines {mention.variable}, so one value for it might break the build"
    return (
        f"{mention.place} runs {program}, and {why}. Write {wrapper} there, or patch the result with `sasswrap apply`."
    )


def _yields(found: Makefiles, variable: str) -> bool:
    return all(assignment.yields for assignment in found.assignments.get(variable, []))


def _without_quotes(found: Makefiles, path: str) -> str:
    """In a recipe the shell takes the quotes off a value such as `"/usr/local/cuda"`. In a variable they would stay."""
    names = re.findall(_REFERENCE, path)
    texts = [path]
    for name in names:
        texts += (values := [each.value for each in found.assignments.get(name, [])])
        names += [inner for inner in re.findall(_REFERENCE, " ".join(values)) if inner not in names]
    return f'$(subst ",,{path})' if any('"' in text for text in texts) else path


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
        values[f"SASSWRAP_{tool.upper()}"] = _without_quotes(
            found, real
        )  # make expands it, and hands it to the commands.
    settings = {name: f"{name}={shlex.quote(value)}" for name, value in values.items()}
    return {} if any(earlier.get(name, text) != text for name, text in settings.items()) else settings
