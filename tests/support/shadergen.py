"""Seeded GLSL with loops, switches and early exits. Every shader ends, and reads nothing that is undefined.

A compute shader reads and writes `BUFFERS`. A fragment shader needs the same, and suits `lavapipe.render`.
"""

import random
import struct
import subprocess

from support.toolkits import need

INVOCATIONS = 16
BUFFERS = {
    0: struct.pack(f"{4 * INVOCATIONS}I", *(n * 2654435761 % 1009 for n in range(4 * INVOCATIONS))),
    1: struct.pack("8I", *range(3, 27, 3)),
}
CONSTANT_IDS = {"FLAG": 0, "COUNT": 1, "MODE": 2, "SCALE": 3}
_HEAD = """#version 450
layout(constant_id = 0) const bool FLAG = true;
layout(constant_id = 1) const int COUNT = 2;
layout(constant_id = 2) const uint MODE = 1u;
layout(constant_id = 3) const float SCALE = 1.5;
const int TWICE = COUNT * 2 - 1;
layout(binding = 1) readonly buffer Extra { uint extra[]; };
struct Pair { uint n; uvec2 v; };
"""
_STAGES = {
    "comp": (
        f"layout(local_size_x = {INVOCATIONS}) in;\nlayout(binding = 0) buffer Data {{ uvec4 data[]; }};",
        "data[gl_LocalInvocationID.x]",
        "data[gl_LocalInvocationID.x] = {};",
    ),
    "frag": (
        "layout(location = 0) flat in int k;\nlayout(location = 0) out vec4 colour;",
        "uvec4(gl_FragCoord.xy, k, 7)",
        "colour = vec4({} & 0xffffffu);",
    ),
}
_LOCALS = """uint a = s.x, b = s.y, c = s.z; uvec4 v = s.wzyx; Pair p = Pair(s.w, s.xy); uint t[3] = uint[3](1u, b, c);
uint u[2] = uint[2](a, 5u); uvec3 w; w.z = a; w.xy = s.zw; float f = float(a & 15u); mat2 m = mat2(f);"""
_RESULT = "(v + uvec4(a + w.x + t[0], b + w.y + t[1] + u[0], c + w.z + t[2] + u[1], p.n + p.v.x * p.v.y + FLOATS))"
_RESULT = _RESULT.replace("FLOATS", "uint(f + m[0][1] + m[1].y)")
_PLACES = ("a", "b", "c", "v.x", "v.w", "w.y", "p.n", "p.v.y", "t[0]", "t[2]", "u[a & 1u]")


def compile_glsl(source, stage="comp", *flags):
    command = [need("glslc"), f"-fshader-stage={stage}", "--target-env=vulkan1.1", *flags, "-", "-o", "-"]
    done = subprocess.run(command, input=source.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def shader(seed, stage="comp", statements=3, depth=3):
    """The source. `statements` is the number at the top level of each of its two functions."""
    interface, start, finish = _STAGES[stage]
    helper = _Writer(f"{seed} helper", [f"return {_RESULT};"], calls=False)
    exits = [f"{{ {finish.format(_RESULT)} return; }}", *["discard;"] * (stage == "frag")]
    main = _Writer(f"{seed} main", exits, calls=True)
    return (
        f"{_HEAD}{interface}\n"
        f"uvec4 helper(uvec4 s, inout uint o) {{\n{_LOCALS}\no += 3u;\n"
        f"{helper.block(depth - 2, count=statements)}return {_RESULT};\n}}\n"
        f"void main() {{\nuvec4 s = {start};\n{_LOCALS}\nv += helper(s, c);\n"
        f"{main.block(depth, count=statements)}{finish.format(_RESULT)}\n}}\n"
    )


def constants(seed):
    """Values for some of the specialization constants, by name."""
    pick = random.Random(seed)
    values = {"FLAG": pick.random() < 0.5, "COUNT": pick.randint(-1, 3), "MODE": pick.randint(0, 4), "SCALE": 0.5}
    return {name: values[name] for name in pick.sample(list(values), pick.randint(1, 4))}


class _Writer(random.Random):
    def __new__(cls, *_, **__):
        return super().__new__(cls)

    def __init__(self, seed, exits, calls):
        super().__init__(seed)
        self.exits, self.calls, self.loops = exits, calls, 0

    def value(self, depth=2):
        if depth and self.random() < 0.6:
            if self.random() < 0.1:
                return f"({self.condition(0)} ? {self.value(depth - 1)} : {self.value(depth - 1)})"
            return f"({self.choice(_PLACES)} {self.choice('+-*^|')} {self.value(depth - 1)})"
        return self.choice([*_PLACES, f"{self.randint(0, 9)}u", "MODE", "uint(TWICE)", "extra[b & 7u]", "v.zyx.y"])

    def condition(self, depth=1):
        if depth and self.random() < 0.3:
            return f"({self.condition(0)} {self.choice(['&&', '||'])} {self.condition(0)})"
        if self.random() < 0.3:
            return self.choice(["FLAG", "!FLAG", "TWICE > 1", "COUNT / 2 == 0", "MODE % 3u == 1u", "SCALE > 1.0"])
        return f"({self.choice(_PLACES)} + {self.value(1)}) % {self.randint(2, 5)}u {self.choice(['==', '!='])} 1u"

    def block(self, depth, jumps=(), count=None):
        text = "".join(self.statement(depth, jumps) + "\n" for _ in range(count or self.randint(1, 2)))
        return text + (f"if ({self.condition()}) {self.choice(jumps)}\n" if jumps and self.random() < 0.4 else "")

    def arm(self, depth, jumps):
        leaves = self.random() < 0.25
        return f"{{\n{self.block(depth, jumps)}{self.choice([*jumps, *jumps, *self.exits]) if leaves else ''}}}"

    def statement(self, depth, jumps):
        kind = self.choice(["if", "if", "loop", "switch", "plain", "plain"]) if depth > 0 else "plain"
        if kind == "if":
            otherwise = f" else {{\n{self.block(depth - 1, jumps)}}}" if self.random() < 0.5 else ""
            return f"if ({self.condition()}) {self.arm(depth - 1, jumps)}{otherwise}"
        if kind == "switch":
            return self.switch(depth - 1, tuple(dict.fromkeys((*jumps, "break;"))))
        return self.loop(depth - 1) if kind == "loop" else self.assignment()

    def assignment(self):
        if self.random() < 0.6:
            return f"{self.choice(_PLACES)} {self.choice(['=', '+=', '^='])} {self.value()};"
        lanes = "".join(self.sample("xyzw", 4))
        return self.choice(
            [
                f"v.{lanes[:2]} = v.{lanes[2:]} + p.v;",
                f"v = uvec4(v.{lanes[0]}, v.{lanes[1:3]}, {self.value(1)}).{lanes};",
                f"w = uvec3(v.{lanes[0]}, v.{lanes[1]}, v.{lanes[2]});",
                "{ uint x = a; a = b; b = x; }",
                f"{{ Pair q = p; q.n += {self.value(1)}; q.v = q.v.yx; p = q; }}",
                f"f = floor(f * 0.5) + SCALE * float({self.value(1)} & 7u); m[1][1] = f; m[0] = m[1].yx;",
                "v ^= helper(v, b);" if self.calls else "o += a;",
            ]
        )

    def switch(self, depth, jumps):
        labels = [f"case {n}u:" for n in self.sample(range(5), self.randint(1, 3))]
        labels += ["default:"] * (self.random() < 0.7)
        endings = ["break;", "break;", "break;", "", *jumps, self.exits[0]]
        cases = "".join(f"{label} {self.block(depth, jumps)}{self.choice(endings)}\n" for label in labels)
        return f"switch ({self.choice(['MODE', f'({self.choice(_PLACES)} + b) % 5u', 'a % 5u'])}) {{\n{cases}}}"

    def loop(self, depth):
        self.loops += 1
        i, limit = f"i{self.loops}", self.choice(["2", "3", "COUNT", "int(s.x & 3u)"])
        body = f"a += uint({i});\n{self.block(depth, ('break;', 'continue;'))}"
        return self.choice(
            [
                f"for (int {i} = 0; {i} < {limit}; {i}++) {{\n{body}}}",
                f"int {i} = 0; while (true) {{ if ({i}++ >= {limit}) break;\n{body}}}",
                f"int {i} = 0; do {{\n{body}}} while (++{i} < {limit});",
                f"int {i} = 0; do {{ if (++{i} > 2) break;\n{body}}} while (FLAG);",
                f"int {i} = 0; while (FLAG) {{ if (++{i} > 2) break;\n{body}}}",
            ]
        )
