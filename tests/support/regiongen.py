"""Seeded functions of the region IR, as text. Each ends, and reads nothing that is undefined."""

import random

INPUTS = [{0: seed, 1: [seed + 1.5, -2.0, 0.25, 7.0]} for seed in (0, 1, 2, 7, 1000, 2**32 - 5)]
STATE = {"r0": True, "r1": 2}


def successors(pick, size):
    """A graph that mostly leads forward, to its last node."""
    graph = []
    for node in range(size - 1):
        targets = [node + 1, *(pick.randrange(size) for _ in range(pick.choice([0, 1, 1, 1, 2, 3])))]
        graph.append(pick.sample(targets, len(targets)) if not node or pick.random() < 0.95 else [])
    return [*graph, []]


class _Writer:
    def __init__(self, seed):
        self.pick, self.lines, self.values, self.labels = random.Random(seed), [], 0, 0

    def new(self):
        self.values += 1
        return f"%{self.values - 1}"

    def let(self, text, type_="u32"):
        value = self.new()
        self.lines.append(f"{value}: {type_} = {text}")
        return value

    def number(self, number):
        return self.let(f"u32({number})")

    def work(self, known):
        """Mix a known value into a variable, and give the result."""
        name = self.pick.choice("ab")
        product = self.let(f"imul {self.let(f'load {name}')}, {self.number(self.pick.choice([3, 5, 7]))}")
        mixed = self.let(f"iadd {product}, {self.pick.choice(known)}")
        pair = self.let(f"compose {mixed}, {self.pick.choice(known)}", "u32x2")
        self.lines.append(f"{name} = {self.let(self.let(f'{pair}.yx', 'u32x2') + '.y')}")
        return mixed

    def selector(self, known, size):
        if self.pick.random() < 0.2:
            return self.let("state r1")
        return self.let(f"urem {self.let(f'shr {self.pick.choice(known)}, {self.number(1)}')}, {self.number(size)}")

    def condition(self, known):
        if self.pick.random() < 0.15:
            return self.let("state r0", "bool")
        return self.let(f"icmp.lt {self.selector(known, 5)}, {self.number(3)}", "bool")

    def finish(self, known):
        lanes = [self.let("load a"), self.let("load b"), self.pick.choice(known), known[-1]]
        self.lines += [f"output 0.xyzw = {self.let('compose ' + ', '.join(lanes), 'u32x4')}", "return"]

    def burn(self):
        """Whether there is fuel for one more round."""
        fuel = self.let(f"iadd {self.let('load fuel')}, {self.number(1)}")
        self.lines.append(f"fuel = {fuel}")
        return self.let(f"icmp.lt {fuel}, {self.number(4)}", "bool")

    def start(self):
        first = self.let("input 0.x")
        self.lines += [f"a = {first}", f"b = {self.number(11)}", f"fuel = {self.number(0)}"]
        return first

    def text(self):
        head = ["iridia-ir 1", "fn main {", "var a: u32", "var b: u32", "var fuel: u32"]
        return "\n".join([*head, *self.lines, "}\n"])


def graph(seed):
    """Two to eight nodes, with parameters, and with values that are used wherever they dominate."""
    out = _Writer(seed)
    pick = out.pick
    edges = successors(pick, pick.randint(2, 8))
    out.lines.append("entry:")
    first, made = out.start(), {}
    out.lines.append(f"jump b0({first})")
    for node, targets in enumerate(edges):
        param, detours = out.new(), []
        out.lines.append(f"b{node}({param}: u32):")
        known = [first, *(made[above] for above in made if node not in _reached(edges, above)), param]
        made[node] = out.work(known)
        known = [*known, made[node]] if _reached(edges, None) >= set(range(node + 1)) else [first, made[node]]
        calls = []
        for target in targets:
            calls.append(f"b{target}({pick.choice(known)})")
            if target <= node:
                detours.append((f"back{node}_{len(calls)}", calls[-1]))
                calls[-1] = detours[-1][0]
        if len(calls) > 2:
            cases = " ".join(f"case {n}, {n + 3}: {call}" for n, call in enumerate(calls[1:]))
            out.lines.append(f"switch {out.selector(known, 6)} {{ {cases} default: {calls[0]} }}")
        elif calls:
            out.lines.append(f"branch {out.condition(known)}, {', '.join(calls)}" if calls[1:] else f"jump {calls[0]}")
        else:
            out.finish(known)
        for name, call in detours:
            out.lines.append(f"{name}:")
            out.lines.append(f"branch {out.burn()}, {call}, spent")
    out.lines.append("spent:")
    out.finish([first])
    return out.text()


def _reached(edges, without):
    seen, work = set(), [0]
    while work:
        if (node := work.pop()) not in seen and node != without:
            seen.add(node)
            work += edges[node]
    return seen


def regions(seed):
    """Nested constructs with results, and exits to any of them."""
    out = _Writer(seed)
    known = [out.start()]
    out.finish(_steps(out, known, [], 3))
    return out.text()


def _steps(out, known, exits, depth):
    for _ in range(out.pick.randint(1, 2)):
        known = [*known, out.work(known)]
        if depth and out.pick.random() < 0.8:
            known.append(_construct(out, known, exits, depth - 1))
    return known


def _region(out, known, exits, depth, usual="yield"):
    known = _steps(out, known, exits, depth)
    out.lines.append(f"{out.pick.choice(exits) if exits and out.pick.random() < 0.4 else usual} {known[-1]}")


def _construct(out, known, exits, depth):
    kind, label = out.pick.choice(["if", "if", "block", "loop", "loop", "switch"]), f"'{out.labels}"
    out.labels += 1
    inner = [*exits, f"br {label}"]
    if kind == "if":
        out.lines.append(f"if {out.condition(known)} {{")
        _region(out, known, exits, depth)
        out.lines.append("} else {")
        _region(out, known, exits, depth)
    elif kind == "switch":
        out.lines.append(f"switch {label} {out.selector(known, 4)} {{")
        for case in ("case 0, 3:", "default:", "case 2:"):
            out.lines.append(case)
            _region(out, known, inner, depth)
    elif kind == "block":
        out.lines.append(f"block {label} {{")
        _region(out, known, inner, depth)
    else:
        param = out.new()
        out.lines.append(f"loop {label} ({param}: u32) = ({known[-1]}) {{")
        out.lines.append(f"if {out.burn()} {{ yield }} else {{ br {label} {param} }}")
        _region(out, [*known, param], [*inner, f"continue {label}"], depth, f"continue {label}")
    result = out.new()
    out.lines.append(f"}} -> {result}: u32")
    return result
