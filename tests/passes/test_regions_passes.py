"""The five passes on the region IR: by the text that they give, and by the interpreter."""

import random
import textwrap

import pytest

from sasswrap.api import PassError
from sasswrap.api.graphs import Irreducible
from sasswrap.api.regions import Construct, Invalid, interpret, parse, to_text, validate
from sasswrap.api.structure import TooDeep
from sasswrap_passes.regions.break_flags import break_flags
from sasswrap_passes.regions.promote import promote
from sasswrap_passes.regions.simplify import simplify
from sasswrap_passes.regions.specialise import specialise
from sasswrap_passes.regions.structurize import structurize
from support import regiongen

ABSOLUTE = """iridia-ir 1
fn main {
  var r: f32
  %0: f32 = input 0.x
  r = %0
  %1: f32 = f32(0.0)
  %2: bool = fcmp.lt %0, %1
  if %2 {
    %3: f32 = fneg %0
    r = %3
    yield
  } else {
    yield
  }
  %4: f32 = load r
  output 0.x = %4
  return
}
"""
PROMOTED = """iridia-ir 1
fn main {
  %0: f32 = input 0.x
  %1: f32 = f32(0.0)
  %2: bool = fcmp.lt %0, %1
  if %2 {
    %3: f32 = fneg %0
    yield %3
  } else {
    yield %0
  } -> %5: f32
  output 0.x = %5
  return
}
"""
TWO_ENTRIES = """
    b0: %0: u32 = input 0.x  %1: u32 = u32(40)  %2: bool = state r0  branch %2, b1(%0), b2(%0)
    b1(%3: u32): %4: u32 = iadd %3, %0  jump b2(%4)
    b2(%5: u32): %6: u32 = iadd %5, %5  %7: bool = icmp.lt %6, %1  branch %7, b1(%6), b3
    b3: output 0.x = %6  return"""
NESTED_EXIT = """
    b0: %0: u32 = input 0.x  %1: u32 = u32(1)  %2: u32 = u32(5)  jump b1(%1)
    b1(%3: u32): jump b2(%1)
    b2(%4: u32): %5: u32 = imul %3, %4  %6: bool = icmp.eq %5, %0  branch %6, b5(%4), b3
    b3: %7: u32 = iadd %4, %1  %8: bool = icmp.lt %7, %2  branch %8, b2(%7), b4
    b4: %9: u32 = iadd %3, %1  %10: bool = icmp.lt %9, %2  branch %10, b1(%9), b5(%2)
    b5(%11: u32): output 0.x = %11  output 0.y = %3  return"""


def source(body):
    return f"iridia-ir 1\nfn main {{\n{textwrap.indent(textwrap.dedent(body).strip(), '  ')}\n}}\n"


def after(body, *passes):
    code = parse(source(body))
    for pass_ in passes:
        pass_(code)
        validate(code)
    return to_text(code)


def block(name, mode="apply", options=""):
    return f'[[pass]]\nname = "{name}"\nmode = "{mode}"\n{options}\n'


def test_apply_gives_the_example_exactly(project):
    project.write("f.ir", ABSOLUTE)
    project.configure(block("promote") + block("simplify"))
    project.run("sasswrap", "apply", "--check", "f.ir", status=1)
    project.run("sasswrap", "apply", "f.ir", "-o", "out.ir")
    assert (project / "out.ir").read_text() == PROMOTED
    project.run("sasswrap", "apply", "--check", "out.ir")


def test_a_function_that_no_pass_changes_keeps_its_bytes(project):
    other = "// kept\nfn other { var v: u32   %7: u32 = load v // as it is\n return }\n"
    project.write("f.ir", ABSOLUTE + other)
    project.configure(block("promote", options='fn = "main"'))
    project.run("sasswrap", "apply", "f.ir", "-o", "out.ir")
    assert (project / "out.ir").read_text() == PROMOTED + other


def test_bad_text_gets_one_message_with_its_line(project):
    project.write("f.ir", ABSOLUTE.replace("fneg %0", "fneg %2"))
    project.configure(block("promote"))
    message = project.fails("sasswrap", "apply", "f.ir", "-o", "out.ir")
    assert "f.ir" in message and "line 9" in message
    assert not (project / "out.ir").exists()


def test_a_loop_with_two_entries_is_refused_until_the_state_is_known(project):
    project.write("f.ir", source(TWO_ENTRIES))
    project.configure(block("structurize"))
    message = project.fails("sasswrap", "apply", "f.ir", "-o", "out.ir", status=1)
    assert "irreducible: the loop at b2 has a second entry at b1, from b0" in message
    assert not (project / "out.ir").exists()
    project.configure(block("structurize", "report"))
    assert "irreducible" in project.run("sasswrap", "apply", "f.ir").stdout
    for state in (True, False):
        project.configure(block("specialise", options=f"values.r0 = {str(state).lower()}") + block("structurize"))
        project.run("sasswrap", "apply", "f.ir", "-o", "out.ir")
        code = parse((project / "out.ir").read_text())
        assert not code.is_graph and not code.resources
        for number in range(1, 9):
            assert interpret(code, {0: number}) == interpret(parse(source(TWO_ENTRIES)), {0: number}, {"r0": state})


@pytest.mark.parametrize("spelling", ["break-flags", "break_flags"])
def test_leaving_two_loops_at_once_is_one_exit_routed(project, spelling):
    project.write("f.ir", source(NESTED_EXIT))
    project.configure(block("structurize") + block(spelling))
    assert "1 exit routed" in project.run("sasswrap", "apply", "f.ir", "-o", "out.ir").stdout
    code = parse((project / "out.ir").read_text())
    assert exits_are_direct(code.body[0])
    assert [list(interpret(code, {0: n}).outputs.values()) for n in (3, 6, 7, 16)] == [[3, 1], [3, 2], [5, 4], [4, 4]]


def exits_are_direct(region, innermost=None, loop=None):
    for step in (step for step in region.steps if isinstance(step, Construct)):
        around = step.label or innermost, step.label if step.op == "loop" else loop
        if not all(exits_are_direct(part, *around) for part in step.regions):
            return False
    return region.ending.label == {"br": innermost, "continue": loop}.get(region.ending.op, "")


def test_promote_carries_variables_in_the_order_of_their_declarations():
    body = """var a: u32  var b: f32  var kept: u32[2]  shared var s: u32
        %0: u32 = load a
        loop '0 { %1: f32 = input 0.x  b = %1  a = %0  s = %0  kept[%0] = %0  continue '0 }
        %2: f32 = load b  output 0.x = %2  return"""
    assert after(body, promote) == source("""
        var kept: u32[2]
        shared var s: u32
        %0: u32 = undef
        %3: u32 = undef
        %4: f32 = undef
        loop '0 (%5: u32, %6: f32) = (%3, %4) {
          %1: f32 = input 0.x
          s = %0
          kept[%0] = %0
          continue '0 %0, %1
        } -> %7: u32, %8: f32
        output 0.x = %8
        return""")


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("%3: f32x4 = %0.wzyx  %9: f32x2 = %3.xy", "%9: f32x2 = %0.wz"),
        ("%3: f32x4 = %0.wzyx  %9: f32x4 = %3.wzyx", "output 0 = %0"),
        ("%3: f32x2 = %0.xy  %4: f32 = %0.z  %5: f32 = %0.w  %9: f32x4 = compose %3, %4, %5", "output 0 = %0"),
        ("%3: f32 = %0.z  %4: f32 = %0.x  %9: f32x2 = compose %3, %4", "%9: f32x2 = %0.zx"),
        ("%3: f32x2 = compose %1, %2  %9: f32 = %3.y", "output 0 = %2"),
        ("%3: f32x3 = compose %1, %2, %1  %9: f32x2 = %3.yz", "%9: f32x2 = compose %2, %1"),
        ("%3: f32x4 = splat %1  %9: f32 = %3.w", "output 0 = %1"),
        ("%3: f32x4 = splat %1  %9: f32x2 = %3.wx", "%9: f32x2 = splat %1"),
        ("%3: f32 = f32(0.0)  %4: f32 = fmul %1, %2  %9: f32 = fadd %3, %3", "%9: f32 = fadd %3, %3"),
    ],
)
def test_simplify(steps, expected):
    body = f"%0: f32x4 = input 0  %1: f32 = input 1.x  %2: f32 = input 1.y  {steps}  output 0 = %9  return"
    text = after(body, simplify)
    assert f"  {expected}\n" in text and "%4" not in text
    assert ("%3:" in text) == ("%3" in expected)


def test_simplify_keeps_the_meaning_of_any_shuffling():
    for seed in range(300):
        pick, widths = random.Random(seed), [4, 3, 1, 1]
        lines = [f"%{n}: u32{f'x{width}' * (width > 1)} = input {n}" for n, width in enumerate(widths)]
        for n in range(4, 16):
            parts = pick.choices(range(n), k=pick.randint(1, 3))
            if parts[1:] and (width := sum(widths[part] for part in parts)) <= 4:
                text = "compose " + ", ".join(f"%{part}" for part in parts)
            elif (width := pick.randint(1, 4)) > 1 and widths[parts[0]] == 1:
                text = f"splat %{parts[0]}"
            else:
                text = f"%{parts[0]}." + "".join(pick.choices("xyzw"[: widths[parts[0]]], k=width))
            widths.append(width)
            lines += [f"%{n}: u32{f'x{width}' * (width > 1)} = {text}", f"output {n} = %{n}" * (n % 3 == 0)]
        body, inputs = "\n".join([*lines, "return"]), {n: range(4 * n, 4 * n + 4) for n in range(4)}
        text = after(body, simplify)
        assert interpret(parse(text), inputs) == interpret(parse(source(body)), inputs)
        assert after(body, simplify, simplify) == text


STATEFUL = """
    state r0 "MODE": u32
    state r1: f32
    uniform r2: f32
    uniform r3: f32
    %0: u32 = state r0  %1: u32 = u32(2)  %2: u32 = imul %0, %1  %3: f32 = uniform r2  %4: f32 = state r1
    switch '0 %2 { case 6: %5: f32 = fadd %4, %4  br '0 %5  default: yield %3 } -> %6: f32
    %7: bool = fcmp.lt %4, %4  if %7 { kill }
    %8: u32 = isub %0, %0  %9: u32 = udiv %1, %8  output 0.x = %6  output 0.y = %9  return"""


def test_specialise_folds_integers_but_no_float_and_no_division_by_zero():
    assert after(STATEFUL, lambda code: specialise(code, {"MODE": 3, "1": 0.1})) == source("""
        uniform r3: f32
        %1: u32 = u32(2)
        %4: f32 = f32(0.1)
        %5: f32 = fadd %4, %4
        %7: bool = fcmp.lt %4, %4
        if %7 {
          kill
        } else {
          yield
        }
        %8: u32 = u32(0)
        %9: u32 = udiv %1, %8
        output 0.x = %5
        output 0.y = %9
        return""")
    assert specialise(parse(source(STATEFUL)), {"r0": 3}) == ["r0", "r2"]
    assert specialise(parse(source(STATEFUL)), {"r0": 3}, keep_bindings=True) == ["r0"]


@pytest.mark.parametrize("value", [-1, 2**32, 1.5, True, [1, 2]])
def test_a_value_that_does_not_fit_is_refused_before_any_change(value):
    code = parse(source(STATEFUL))
    with pytest.raises(PassError, match="does not fit r0"):
        specialise(code, {"r1": 1.0, "MODE": value})
    assert to_text(code) == after(STATEFUL)


def test_an_unknown_name_is_refused_unless_ignored(project):
    project.write("f.ir", source(STATEFUL))
    project.configure(block("specialise", options="values = { MODE = 3, FOG = true }"))
    assert "FOG" in project.fails("sasswrap", "apply", "f.ir", "-o", "out.ir")
    project.configure(block("specialise", options='values = { MODE = 3, FOG = true }\nmissing = "ignore"'))
    assert "left the interface: r0, r2" in project.run("sasswrap", "apply", "f.ir", "-o", "out.ir").stdout


def keeps_the_meaning(text, seed):
    """Run the passes in a seeded order. False if the graph is refused."""
    code = parse(text)
    expected = [interpret(code, inputs, regiongen.STATE) for inputs in regiongen.INPUTS]
    passes = [promote, simplify, lambda code: specialise(code, regiongen.STATE), structurize]
    random.Random(seed).shuffle(passes)
    passes.insert(passes.index(structurize) + 1, break_flags)
    for pass_ in passes:
        try:
            changed = pass_(code)
        except Irreducible:
            return False
        validate(code)
        if changed:
            assert [interpret(code, inputs, regiongen.STATE) for inputs in regiongen.INPUTS] == expected, seed
    assert not code.is_graph and exits_are_direct(code.body[0])
    return True


def test_1500_graphs_are_refused_or_keep_their_meaning():
    kept = sum(keeps_the_meaning(regiongen.graph(seed), seed) for seed in range(1500))
    assert 1000 < kept < 1400


def test_nested_constructs_keep_their_meaning():
    assert all(keeps_the_meaning(regiongen.regions(seed), seed) for seed in range(60))


def nested(depth):
    heads = [("if %1 {", f"loop '{n} {{", f"block '{n} {{")[n % 3] for n in range(depth)]
    start = "var v: u32  %0: u32 = input 0.x  %1: bool = state r0  v = %0"
    inmost = "%2: u32 = iadd %0, %0  v = %2  br '1 }"
    return source(
        "\n".join([start, *heads, inmost, "yield }\n" * (depth - 1), "%3: u32 = load v output 0 = %3 return"])
    )


def nested_graph(depth):
    heads = [f"h{n}: branch %1, h{n + 1}, t{n}" for n in range(depth)]
    tails = [f"t{n + 1}: output 0.x = %0  jump t{n}" for n in range(depth)]
    start = "%0: u32 = input 0.x  %1: bool = state r0  jump h0"
    return source("\n".join([start, *heads, f"h{depth}: jump t{depth}", *tails, "t0: return"]))


def test_nesting_works_up_to_the_limit():
    for passes in ((promote, break_flags, promote, simplify), (lambda code: specialise(code, {"r0": True}),)):
        code = parse(nested(1023))
        for pass_ in passes:
            pass_(code)
        assert interpret(parse(to_text(code)), {0: 21}, {"r0": True}).outputs == {"0.x": 42}
    code = parse(nested_graph(1023))
    structurize(code)
    assert interpret(parse(to_text(code)), {0: 21}, {"r0": True}).outputs == {"0.x": 21}
    with pytest.raises(Invalid, match="nested more than 1,023 deep"):
        parse(nested(1024))
    with pytest.raises(TooDeep, match="1,024 deep"):
        structurize(parse(nested_graph(1024)))


def test_a_long_run_of_loops_and_early_returns_stays_flat():
    rungs = [f"l{n}: branch %0, l{n}, r{n}  r{n}: branch %0, e{n}, l{n + 1}  e{n}: return" for n in range(1100)]
    code = parse(source("\n".join(["%0: bool = state r0  jump l0", *rungs, "l1100: return"])))
    structurize(code)
    assert "\n" + " " * 8 not in to_text(code)
