"""`sasswrap completion`: a script for the shell, made from the verbs' own parsers."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sasswrap.cli import env, main, terminal
from sasswrap.cli.output import show
from sasswrap.cli.verbs import VERBS
from sasswrap.compilers.registry import TOOLS

_UNLISTED_CHOICES = {"SYSTEM": env._NAMES, "TOOL": list(TOOLS)}
"""For the operands that their verbs check by themselves, to take other spellings or to suggest one."""


class _Option(NamedTuple):
    names: list[str]
    help: str
    takes_value: bool
    choices: list[str]


class _Verb(NamedTuple):
    name: str
    summary: str
    options: list[_Option]
    words: list[str]
    """What its first operand can be, if that is not a file."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=_SHELLS)
    parser.epilog = (
        'Example: eval "$(sasswrap completion bash)"\n'
        "The same goes for zsh, after compinit. In fish: sasswrap completion fish | source"
    )


def run(options: argparse.Namespace) -> int:
    verbs = [_describe(name, parser) for name, parser in main.parsers(VERBS)[1].items()]
    lines = [line for piece in _SHELLS[options.shell](verbs) for line in piece.splitlines()]
    terminal.mode = "never"  # It is a program.
    show(options.json, {"shell": options.shell, "script": "\n".join([*lines, ""])}, lines)
    return 0


def _describe(name: str, parser: argparse.ArgumentParser) -> _Verb:
    actions = [action for action in parser._actions if action.help != argparse.SUPPRESS]
    options = [
        _Option(list(action.option_strings), " ".join((action.help or "").split()), action.nargs != 0, _choices(action))
        for action in actions
        if action.option_strings
    ]
    first = next((action for action in actions if not action.option_strings), None)
    return _Verb(name, VERBS[name], options, _choices(first) if first else [])


def _choices(action: argparse.Action) -> list[str]:
    return list(map(str, action.choices or _UNLISTED_CHOICES.get(str(action.metavar), ())))


def _bash(verbs: list[_Verb]) -> Iterator[str]:
    """With no match, the shell completes file names."""
    yield "_sasswrap() {"
    yield "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} options= words="
    yield "    [[ $current == = ]] && current="
    yield "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}"
    yield "    if ((COMP_CWORD == 1)); then"
    yield f"        options='--help --version' words={_quoted([*(verb.name for verb in verbs), *TOOLS])}"
    yield "    else"
    yield "        case ${COMP_WORDS[1]} in"
    for verb in verbs:
        yield f"        {verb.name})"
        yield f"            options={_quoted([name for option in verb.options for name in option.names])}"
        yield from [f"            ((COMP_CWORD == 2)) && words={_quoted(verb.words)}"] * bool(verb.words)
        for option in (option for option in verb.options if option.choices):
            follows = " || ".join(f"$previous == {name}" for name in option.names)
            yield f"            [[ {follows} ]] && words={_quoted(option.choices)}"
        yield "            ;;"
    yield "        esac"
    yield "    fi"
    yield "    [[ $current == -* ]] && words=$options"
    yield '    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")'
    yield "}"
    yield "complete -o default -o bashdefault -F _sasswrap sasswrap"


def _zsh(verbs: list[_Verb]) -> Iterator[str]:
    def action(choices: list[str]) -> str:
        return f"({' '.join(choices)})" if choices else "_files"

    yield "#compdef sasswrap"
    yield "_sasswrap() {"
    yield "    if ((CURRENT == 2)); then"
    yield "        local -a verbs=("
    yield from (f"            {shlex.quote(f'{name}:{summary}')}" for name, summary in _first_words(verbs))
    yield "        )"
    yield "        _describe verb verbs"
    yield "        return"
    yield "    fi"
    yield "    shift words; ((CURRENT--))"
    yield "    case $words[1] in"
    for verb in verbs:
        yield f"    {verb.name}) _arguments \\"
        for option in verb.options:
            text = option.help.translate({ord(mark): f"\\{mark}" for mark in "\\[]:"})
            value = f":value:{action(option.choices)}" * option.takes_value
            yield from (f"        {shlex.quote(f'*{name}[{text}]{value}')} \\" for name in option.names)
        yield f"        {shlex.quote(f'1: :{action(verb.words)}')} '*: :_files' ;;"
    yield "    *) _files ;;"
    yield "    esac"
    yield "}"
    yield 'if [[ $funcstack[1] == _sasswrap ]]; then _sasswrap "$@"; else compdef _sasswrap sasswrap; fi'


def _fish(verbs: list[_Verb]) -> Iterator[str]:
    def quoted(text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"

    for name, summary in _first_words(verbs):
        yield f"complete -c sasswrap -n __fish_use_subcommand -f -a {name} -d {quoted(summary)}"
    for verb in verbs:
        within = f"complete -c sasswrap -n '__fish_seen_subcommand_from {verb.name}'"
        yield from [f"{within} -n '__fish_is_nth_token 2' -f -a {_quoted(verb.words)}"] * bool(verb.words)
        for option in verb.options:
            names = " ".join(f"-l {name[2:]}" if name.startswith("--") else f"-s {name[1:]}" for name in option.names)
            value = f" -x -a {_quoted(option.choices)}" if option.choices else " -r" * option.takes_value
            yield f"{within} {names}{value} -d {quoted(option.help)}"


def _first_words(verbs: list[_Verb]) -> list[tuple[str, str]]:
    return [*((verb.name, verb.summary) for verb in verbs), *((tool, f"run {tool} through sasswrap") for tool in TOOLS)]


def _quoted(words: list[str]) -> str:
    return shlex.quote(" ".join(words))


_SHELLS: dict[str, Callable[[list[_Verb]], Iterator[str]]] = {"bash": _bash, "zsh": _zsh, "fish": _fish}
