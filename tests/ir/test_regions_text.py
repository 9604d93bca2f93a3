"""The region IR's text form, validator and interpreter."""

import math
import random

import pytest

from sasswrap.api.regions import Invalid, Outcome, OutOfSteps, Trap, interpret, parse, to_text
from support import regiongen

REGIONS = """iridia-ir 1
fn main {
  state r0: bool
  uniform r1 "tint": f32x4
  var table: u32[4]
  shared var total: i32
  %0: f32x4 = input 0.xyzw
  %1: f32x4 = %0.wzyx
  %2: u32 = u32(3)
  %3: u32 = u32(1)
  loop '0 (%4: u32, %5: u32) = (%2, %2) {
    table[%4] = %5
    switch '1 %4 {
      case 1, 3:
        yield %5
      case 0:
        br '0 %5
      default:
        %6: u32 = imul %5, %5
        br '1 %6
    } -> %7: u32
    %8: u32 = isub %4, %3
    continue '0 %8, %7
  } -> %9: u32
  block '2 {
    %10: bool = state r0
    if %10 {
      br '2
    } else {
      yield
    }
    kill
  }
  %11: f32x4 = uniform r1
  %12: f32x4 = fmul %1, %11
  %13: u32 = load table[%2]
  %14: u32x2 = compose %9, %13
  output 0.xyzw = %12
  output 1.yx = %14
  return
}
"""
GRAPH = """iridia-ir 1
fn main {
  b0:
    %0: i32 = input 0.x
    %1: f32 = f32(1.5)
    switch %0 { case -1, 3: b1(%1) case 4: b3 default: b2 }
  b1(%5: f32):
    output 0.x = %5
    return
  b2:
    %2: f32 = undef
    %3: bool = icmp.lt %0, %0
    branch %3, b1(%2), b3
  b3:
    %4: f32 = fneg %1
    jump b1(%4)
}
"""


def function(body):
    return parse(f"iridia-ir 1\nfn main {{\n{body}\n}}\n")


@pytest.mark.parametrize("text", [REGIONS, GRAPH])
def test_text_is_printed_as_it_was_read(text):
    assert to_text(parse(text)) == text
    loose = "\ufeff// a comment\r\n" + text.replace("\n  ", " ; more\r\n\t")
    assert to_text(parse(loose)) == text


def test_the_interpreter_runs_every_construct():
    code, inputs = parse(REGIONS), {0: [1, 2, 3, 4]}
    outputs = {"0.x": 8, "0.y": 6, "0.z": 1, "0.w": -1, "1.y": 9, "1.x": 3}
    assert interpret(code, inputs, {"r0": True, "tint": [2, 2, 0.5, -1]}) == Outcome(outputs)
    assert interpret(code, inputs, {"r0": False}) == Outcome(killed=True)
    assert [interpret(parse(GRAPH), {0: n}).outputs["0.x"] for n in (-1, 3, 4, 9)] == [1.5, 1.5, -1.5, -1.5]


@pytest.mark.parametrize(
    ("operands", "line", "expected"),
    [
        ("f32(16777216.0) f32(1)", "f32 = fadd %0, %1", 16777216.0),
        ("f32(3e38) f32(2)", "f32 = fmul %0, %1", math.inf),
        ("f32(-1) f32(0)", "f32 = fdiv %0, %1", -math.inf),
        ("f32(nan) f32(nan)", "bool = fcmp.ne %0, %1", True),
        ("i32(-7) i32(2)", "i32 = idiv %0, %1", -3),
        ("i32(-7) i32(2)", "i32 = udiv %0, %1", 2**31 - 4),
        ("i32(-7) i32(0)", "i32 = irem %0, %1", None),
        ("i32(-8) u32(1)", "i32 = shr %0, %1", -4),
        ("i32(-1) i32(1)", "bool = icmp.ult %0, %1", False),
        ("u8(0xff) u8(2)", "u8 = iadd %0, %1", 1),
        ("f32(1.0)", "u32 = bitcast %0", 0x3F800000),
        ("f32(-2.75)", "i32 = convert %0", -2),
        ("f32(-2.75)", "u32 = convert %0", None),
        ("vec2<f32>(2,3)", "f32 = dot %0, %0", 13.0),
        ("bool(false) u32(5) u32(6)", "u32 = select %0, %1, %2", 6),
    ],
)
def test_arithmetic(operands, line, expected):
    literals = [f"%{n}: {text.partition('(')[0]} = {text}" for n, text in enumerate(operands.split())]
    code = function("\n".join([*literals, f"%9: {line}", "output 0.x = %9", "return"]))
    assert interpret(code).outputs == {"0.x": expected}


def test_a_run_with_no_result_traps():
    with pytest.raises(Trap, match="%0 is undefined"):
        interpret(function("var c: bool %0: bool = load c if %0 { yield } return"))
    with pytest.raises(Trap, match="input 0"):
        interpret(parse(GRAPH))
    with pytest.raises(OutOfSteps):
        interpret(function("loop '0 { continue '0 } return"), max_steps=100)


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (REGIONS, "iridia-ir 1", "iridia-ir 2", "line 1: expected version 1"),
        (REGIONS, "imul", "imull", "line 19: imull is not an operation.*imul"),
        (REGIONS, "imul", "fmul", "line 19: this fmul cannot"),
        (REGIONS, "u32(3)", "u32(-3)", r"line 9: u32\(-3\) is not a value of u32"),
        (REGIONS, "%3: u32", "%2: u32", "line 10: %2 is defined twice"),
        (REGIONS, "%0.wzyx", "%0.wzy", "line 8: this swizzle cannot"),
        (REGIONS, "compose %9", "compose %8", "line 37: %8 is not in scope"),
        (REGIONS, "compose %9", "compose %99", "line 37: %99 is not defined"),
        (REGIONS, "yield %5", "yield", r"line 15: the switch takes the types \(u32\), and is given \(\)"),
        (REGIONS, "br '2", "br '1", "line 28: no construct around this br has the label '1"),
        (REGIONS, "br '2", "continue '2", "line 28: continue needs a loop"),
        (REGIONS, "switch '1", "switch '0", "line 13: the label '0 is in use"),
        (REGIONS, "case 0", "case 3", "line 13: case 3 is there twice"),
        (REGIONS, "if %10", "if %2", "line 27: the condition %2 has type u32"),
        (REGIONS, "table[%4] =", "table =", "line 12: table takes one integer"),
        (REGIONS, "load table", "load tables", "line 36: the variable tables is not declared"),
        (REGIONS, "r0: bool", "r0: u32", "line 26: r0 has type u32"),
        (REGIONS, "1.yx", "1.xx", "line 39: the lanes of output 1"),
        (REGIONS, "    kill\n", "", "line 32: expected an instruction, or an ending"),
        (REGIONS, "  return", "  yield", "line 40: yield is outside any construct"),
        (REGIONS, "  return\n}", "  return", "line 40: expected '}'"),
        (GRAPH, "fneg %1", "fneg %2", "line 15: %2 does not dominate"),
        (GRAPH, "jump b1(%4)", "jump b1(%0)", r"line 16: b1 takes the types \(f32\)"),
        (GRAPH, "jump b1(%4)", "jump b7", "line 16: there is no block b7"),
        (GRAPH, " default: b2", "", "line 6: a switch needs exactly one default"),
    ],
)
def test_a_fault_is_refused_with_its_line(text, old, new, message):
    assert old in text
    with pytest.raises(Invalid, match=message):
        parse(text.replace(old, new))


def test_damaged_text_is_refused_or_prints_as_something_valid():
    accepted = 0
    for seed in range(1000):
        pick = random.Random(seed)
        words = pick.choice([REGIONS, GRAPH, GRAPH]).split(" ") if seed % 50 else regiongen.graph(seed).split(" ")
        at = pick.choice([place for place, word in enumerate(words) if word])
        words[at : at + pick.randint(0, 2)] = [pick.choice([*words, "(", "[", "9" * 5000, "\0", "é", '"', "%²"])]
        try:
            text = to_text(parse(" ".join(words)))
        except Invalid as error:
            assert str(error).startswith("line ") and len(str(error)) < 200
        else:
            accepted += 1
            assert to_text(parse(text)) == text
    assert 20 < accepted < 500
