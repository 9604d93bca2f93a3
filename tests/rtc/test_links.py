"""NVIDIA's own nvJitLink, in a program that knows nothing of sasswrap."""

import pytest

from support.project import kernel
from support.rtc import BOUNDS, HOT, Shell

EACH_INPUT = """
    compiled = rtc.compile(SOURCE, "-arch=sm_90", "-rdc=true")
    lto = [(rtc.LTO_IR, rtc.compile(SOURCE, "-arch=sm_90", "-dlto").ltoir)]
    result = [rtc.link([given], "-arch=sm_90") for given in ((rtc.CUBIN, compiled.cubin), (rtc.PTX, compiled.ptx))]
    result.append(rtc.link(lto, "-arch=sm_90", "-lto"))
"""


@pytest.mark.parametrize("release", [pytest.param(12, marks=pytest.mark.slow), 13])
def test_machine_code_is_patched_at_the_link(project, release):
    shell = Shell(project, f"{HOT}required = true\n", release)
    for plain, patched in zip(shell.plain(EACH_INPUT), shell.hooked(EACH_INPUT), strict=True):
        assert (patched.status, patched.log) == (0, plain.log)
        assert shell.flipped(plain.cubin, patched.cubin) == {"hot"}
    assert shell.outcomes() == [["deferred"]] * 2 + [["rewrote"]] * 3
    project.run("sasswrap", "report", "--check")


@pytest.mark.parametrize("release", [pytest.param(12, marks=pytest.mark.slow), 13])
def test_a_pass_on_ptx_reaches_each_kind_of_input_once(project, release):
    shell = Shell(project, BOUNDS, release)
    code = (
        EACH_INPUT
        + """
    open("k.ptx", "wb").write(PLAIN_PTX.rstrip(b"\\0"))
    result.append(rtc.link([(rtc.PTX, "k.ptx")], "-arch=sm_90"))
    """
    )
    ptx = shell.plain('result = rtc.compile(SOURCE, "-arch=compute_90").ptx')
    for made in shell.hooked(code.replace("PLAIN_PTX", repr(ptx))):
        assert (made.status, made.log) == (0, "")
        assert shell.bounded(made.cubin) == 1
    assert shell.outcomes() == [["rewrote"], ["deferred"], [], [], ["rewrote"], ["rewrote"]]


def test_a_pass_on_ptx_reaches_the_ptx_that_the_link_takes_from_a_container(project, built):
    """The fatbin has a cubin too, which is of use to one of the links."""
    shell = Shell(project, BOUNDS)
    project.write("k.ptx", (built / "k.ptx").read_bytes())
    project.plain("-fatbin", "-rdc=true", "-arch=sm_80", "k.ptx")
    made = shell.hooked('result = [rtc.link([(rtc.FATBIN, "k.fatbin")], f"-arch=sm_{n}") for n in (90, 86)]')
    assert [(each.log, shell.bounded(each.cubin)) for each in made] == [("", 1), ("", 0)]
    assert shell.outcomes() == [["rewrote"], []]


def test_each_function_follows_the_compile_that_made_it(project):
    shell = Shell(project, HOT.replace('fn = "hot"', 'file = "[ac].cu"'))
    code = f"""
        make = lambda n, *options: rtc.compile({kernel("NAME")!r}.replace("NAME", n), *options, name=f"{{n}}.cu")
        a, b, c = make("a", "-arch=sm_90", "-dc"), make("b", "-arch=sm_90", "-dc"), make("c", "-arch=compute_90")
        result = rtc.link([(rtc.CUBIN, a.cubin), (rtc.CUBIN, b.cubin), (rtc.PTX, c.ptx)], "-arch=sm_90")
    """
    made = shell.hooked(code)
    assert made.log == ""
    assert shell.flipped(shell.plain(code).cubin, made.cubin) == {"a", "c"}
    lto = shell.hooked('result = rtc.compile(SOURCE, "-arch=sm_90", "-dlto", name="a.cu")')
    assert (lto.status, lto.ltoir) == (6, None) and "Select by sm and fn alone" in lto.log


def test_a_failure_is_a_link_error(project):
    shell = Shell(project, '[[pass]]\nname = "budget"\nmode = "apply"\nfn = "hot"\nmax_registers = 2\n')
    failed, unresolved = shell.hooked("""
        whole = rtc.compile(SOURCE, "-arch=compute_90").ptx
        part = rtc.compile("__device__ void f(); __global__ void k() { f(); }", "-arch=compute_90", "-dc").ptx
        result = [rtc.link([(rtc.PTX, ptx)], "-arch=sm_90") for ptx in (whole, part)]
    """)
    assert (failed.status, failed.cubin) == (6, None) and failed.log.startswith(
        "sasswrap: error: pass budget fails hot"
    )
    assert unresolved.status and "sasswrap" not in unresolved.log and "_Z1fv" in unresolved.log


def test_a_link_of_lto_ir_and_ptx_reaches_only_the_ptx(project):
    shell = Shell(project, BOUNDS)
    lto, ptx = shell.plain(f"""
        sources = {kernel("hot")!r}, {kernel("cold")!r}
        result = [[(rtc.LTO_IR, rtc.compile(source, "-arch=sm_90", "-dlto").ltoir) for source in sources]]
        result += [[(rtc.PTX, rtc.compile(source, "-arch=compute_90", "-dc").ptx) for source in sources]]
    """)
    mixes = [lto[1], ptx[0]], [lto[0], ptx[1]]
    made, refused = shell.hooked(f'result = [rtc.link(inputs, "-arch=sm_90", "-lto") for inputs in {mixes}]')
    assert shell.bounded(made.cubin) == 1
    assert refused.status == 6 and "only where every input is LTO IR" in refused.log


@pytest.mark.slow
def test_an_object_from_the_wrapper_is_patched_by_the_last_of_two_links(project):
    shell = Shell(project, "link_wrapped = true\n" + HOT.replace('fn = "hot"', 'file = "a.cu"'))
    for name in "ab":
        project.write(f"{name}.cu", kernel(name))
        project.wrap("-dc", "-arch=sm_90", f"{name}.cu")
    code = """
        part = rtc.link([(rtc.OBJECT, "a.o")], "-arch=sm_90", "-r").cubin
        result = rtc.link([(rtc.CUBIN, part), (rtc.OBJECT, "b.o")], "-arch=sm_90").cubin
    """
    assert shell.flipped(shell.plain(code), shell.hooked(code)) == {"a"}


@pytest.mark.slow
def test_a_link_that_stops_at_ptx(project):
    shell = Shell(project, BOUNDS + HOT)
    made = shell.hooked("""
        lto = rtc.compile(SOURCE, "-arch=sm_90", "-dlto").ltoir
        result = rtc.link([(rtc.LTO_IR, lto)], "-arch=sm_90", "-lto", "-ptx")
    """)
    assert made.ptx.count(b".maxntid 96") == 1 and made.ptx.index(0) == len(made.ptx) - 1
    assert shell.outcomes()[-1] == ["rewrote", "declined"]
