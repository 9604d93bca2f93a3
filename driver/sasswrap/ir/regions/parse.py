"""Reads the text form: its functions, their constructs and their blocks."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sasswrap.ir.graphs.recursion import MAX_DEPTH, Recursive, unwind
from sasswrap.ir.regions.nodes import Construct, Edge, Ending, Function, Instruction, Invalid, Region
from sasswrap.ir.regions.parse_steps import NAME, StepParser, number
from sasswrap.ir.regions.tokens import Tokens
from sasswrap.ir.regions.validate import validate

_LABEL = re.compile(r"'(\w{1,100})", re.ASCII)
_FUNCTION = re.compile(r'@?[\w.$]+|"[^"]*"')
_ENDINGS = {
    **{op: op for op in ("yield", "br", "continue", "return", "kill", "unreachable", "jump", "branch", "switch")},
    "break": "br",
    "discard": "kill",
    "ret": "return",
}


def parse(text: str) -> Function:
    """The one function in a text. Raises `Invalid`."""
    functions = [function for function, _ in parse_all(text)]
    if len(functions) > 1:
        raise Invalid(0, f"it has {len(functions)} functions, and one was expected")
    return functions[0]


def parse_all(text: str) -> Iterator[tuple[Function, slice]]:
    """Each function, validated, with its place in the text."""
    tokens = Tokens(text)
    names: set[str] = set()
    tokens.expect("iridia-ir")
    if not tokens.skip("1"):
        raise tokens.unexpected("version 1, the only one that this sasswrap reads")
    while not names or tokens.peek():
        start, line = tokens.start, tokens.line
        function = _Parser(tokens).read()
        if function.name in names:
            raise Invalid(line, f"there are two functions called {function.name}")
        names.add(function.name)
        validate(function)
        yield function, slice(start, tokens.end)


class _Parser(StepParser):
    def read(self) -> Function:
        tokens, function = self.tokens, self.function
        while self.declaration():
            pass
        tokens.expect("fn")
        function.name = tokens.match(_FUNCTION, "the function's name")[0]
        if tokens.skip("("):
            tokens.expect(")")
        while not tokens.skip("{"):
            if not tokens.skip("cfg"):
                function.attributes.append(tokens.match(NAME, "'{'")[0])
        while self.declaration():
            pass
        wrapped = tokens.peek(1) != "=" and tokens.skip("cfg") and tokens.skip("{")
        function.body = [self._block()]
        while self._at_block():
            function.body.append(self._block())
        entry = function.body[0]
        if not entry.name and (entry.ending.edges or function.body[1:]):
            taken = {block.name for block in function.body}
            entry.name = next(name for n in range(len(taken)) if (name := f"b{n}") not in taken)
        for _ in range(1 + wrapped):
            self._close()
        return function

    def _close(self) -> None:
        if not self.tokens.skip("}"):
            raise self.tokens.unexpected("'}' after the region's ending")

    def _at_block(self) -> bool:
        word = self.tokens.peek()
        is_name = NAME.fullmatch(word) and word not in ("loop", *_ENDINGS)
        return bool(is_name) and self.tokens.peek(1) in (":", "(")

    def _block(self) -> Region:
        name, params = "", []
        if self._at_block():
            name = self.tokens.take()
            params = self.definitions() if self.tokens.peek() == "(" else []
            self.tokens.expect(":")
        block = unwind(self._region(0))
        block.name, block.params = name, params
        return block

    def _region(self, depth: int) -> Recursive[Region]:
        tokens = self.tokens
        steps: list[Instruction | Construct] = []
        while True:
            word = "" if tokens.peek(1) in ("=", "[") else tokens.peek()
            if word in ("if", "block", "loop") or (word == "switch" and tokens.peek(1).startswith("'")):
                steps.append((yield self._construct(depth + 1)))
            elif word in _ENDINGS:
                return Region(steps, self._ending())
            elif not self.declaration():
                steps.append(self.instruction())

    def _braced(self, depth: int) -> Recursive[Region]:
        self.tokens.expect("{")
        region: Region = yield self._region(depth)
        self._close()
        return region

    def _construct(self, depth: int) -> Recursive[Construct]:
        tokens = self.tokens
        if depth > MAX_DEPTH:
            raise Invalid(tokens.line, f"control flow is nested more than {MAX_DEPTH:,} deep")
        construct, params = Construct(tokens.peek(), [], line=tokens.line), []
        if tokens.take() != "if":
            construct.label = self._label()
        if construct.op in ("if", "switch"):
            construct.args = [self.value()]
        elif construct.op == "loop" and tokens.peek() == "(":
            params = self.definitions()
            construct.args = self.values() if tokens.skip("=") else []
        if construct.op == "switch":
            tokens.expect("{")
            while not tokens.skip("}"):
                cases = self._cases()
                construct.regions.append((yield (self._braced if tokens.peek() == "{" else self._region)(depth)))
                construct.regions[-1].cases = cases
            is_short = all(region.cases is not None for region in construct.regions)
        else:
            construct.regions.append((yield self._braced(depth)))
            construct.regions[0].params = params
            if construct.op == "if" and tokens.skip("else"):
                construct.regions.append((yield self._braced(depth)))
            is_short = construct.op == "if" and len(construct.regions) == 1
        if is_short:
            construct.regions.append(Region([], Ending("yield", line=construct.line)))
        if tokens.skip("->"):
            construct.results = self.definitions()
        return construct

    def _label(self) -> str:
        return self.tokens.match(_LABEL, "a label such as '0")[1]

    def _cases(self) -> list[int] | None:
        tokens, cases = self.tokens, []
        if not tokens.skip("default", "_"):
            tokens.skip("case")
            while type(case := number(tokens.peek())) is int:
                cases.append(case)
                tokens.take()
                tokens.skip(",", "|")
            if not cases:
                raise tokens.unexpected("'case' with a number, 'default' or '}'")
        tokens.skip(":", "=>", "->")
        return cases or None

    def _ending(self) -> Ending:
        tokens = self.tokens
        ending = Ending(_ENDINGS[tokens.peek()], line=tokens.line)
        tokens.take()
        if ending.op in ("br", "continue"):
            ending.label = self._label()
            tokens.skip(",")
        if ending.op in ("yield", "br", "continue"):
            ending.args = self.values()
        elif ending.op in ("branch", "switch"):
            ending.args = [self.value()]
        for _ in range({"jump": 1, "branch": 2}.get(ending.op, 0)):
            tokens.skip(",")
            ending.edges.append(self._edge())
        if ending.op == "switch":
            self._switch_edges(ending)
        return ending

    def _switch_edges(self, ending: Ending) -> None:
        tokens = self.tokens
        braced = tokens.skip("{")
        while True:
            while tokens.skip(",", "[", "]"):
                pass
            if tokens.peek() not in ("case", "default", "_") and number(tokens.peek()) is None:
                break
            cases = self._cases()
            tokens.skip("jump")
            ending.edges.append(self._edge())
            ending.edges[-1].cases = cases
        if braced and not tokens.skip("}"):
            raise tokens.unexpected("a case or '}' (a switch of regions has a label: switch '0 %s)")

    def _edge(self) -> Edge:
        block = self.tokens.match(NAME, "a block such as b1")[0]
        return Edge(block, self.values() if self.tokens.peek() == "(" else [])
