"""`inspect` on many files, folders and wheels: ranking, totals and baselines."""

import os
import random
import re
import shutil
import struct
import subprocess
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sasswrap.binaries.selection import Filter
from sasswrap.containers import walk
from sasswrap.errors import Error
from sasswrap.inventory import baseline, builds, scanning, symbols, workers
from sasswrap.inventory.entries import Entry
from support import judge, spirv_tools
from support.toolkits import NVJPEG, need, tool
from support.verbs import assemble, call, document, entry

GEMM, SCALE = ("_Z4gemmIfEvPT_", "_Z4gemmIdEvPT_"), "_ZN2ns5scaleEPf"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    top = tmp_path_factory.mktemp("builds") / "build"
    assemble(top / "src" / "gemm.cubin", entry(GEMM[0], 40, ".maxnreg 24"), entry(GEMM[1], 70, ".maxntid 256"))
    assemble(top / "scale.cubin", entry(SCALE, shared=400))
    shutil.copy(top / "scale.cubin", top / "again.cubin")
    (top / "link.cubin").symlink_to("scale.cubin")
    (top / "dangling.so").symlink_to("absent")
    (top / "Makefile").write_text("all:\n")
    (top / "libc.so").write_text("GROUP ( libc.so.6 )\n")
    (top / "plain.h").write_text("int f(void);\n")
    os.mkfifo(top / "pipe.o")
    return top


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def wheel(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


@pytest.mark.parametrize(
    ("key", "first"), [("spills", 0), ("stack", 0), ("registers", 1), ("occupancy", 1), ("shared", 2)]
)
def test_sort_puts_the_worst_first(made, key, first):
    kernels = document("inspect", made, "--sort", key)["kernels"]
    assert kernels[0]["name"] == (*GEMM, SCALE)[first]
    assert sorted(kernel["file"] for kernel in kernels) == ["again.cubin", "scale.cubin", *["src/gemm.cubin"] * 2]


def test_totals_show_what_is_big_and_what_is_there_twice(made):
    gemm, scale = (
        sum(map(len, judge.code((made / n).read_bytes()).values())) for n in ("src/gemm.cubin", "scale.cubin")
    )
    totals = document("inspect", made)["totals"]
    assert totals == document("inspect", made, "--sort", "size")["totals"]
    assert totals["by_arch"] == [{"name": "sm_80", "kernels": 4, "size": gemm + 2 * scale, "repeated": scale}]
    assert [(row["name"], row["size"]) for row in totals["by_template"]] == [("gemm", gemm), ("ns::scale", 2 * scale)]
    assert [row["name"] for row in totals["by_file"]] == ["src/gemm.cubin", "again.cubin", "scale.cubin"]
    shown = call("inspect", made, "--sort", "occupancy").stdout
    assert re.search(
        r"\n +37.5% +registers +256 +\d+ +0 +0 +0 +\d+ +sm_80 +void gemm<double>\(double\*\) in src/", shown
    )
    assert re.search(rf"{scale} bytes +2 +sm_80 +ns::scale\(float\*\) in again.cubin, scale.cubin\n", shown)


def test_occupancy_is_a_bound_until_a_block_size_is_given(made):
    def scale(*options):
        return document("inspect", made / "scale.cubin", *options)["images"][0]["functions"][0]

    assert (scale()["occupancy"], scale()["best_occupancy"], scale()["static_shared"]) == (None, 100, 400)
    assert (scale("--threads", "32")["occupancy"], scale("--threads", "32")["limited_by"]) == (50, ["blocks"])
    assert " <=100% " in call("inspect", made / "scale.cubin").stdout


def test_a_baseline_is_sorted_and_the_same_wherever_the_build_lies(made, here):
    assert call("inspect", made, "--save", "one") == (0, f"{made}: 4 kernels; wrote one\n", "")
    header, *lines = (here / "one").read_text().splitlines()
    assert header == "# sasswrap baseline, format 1" and lines == sorted(lines)
    assert [line.split("\t")[0] for line in lines] == [*sorted(GEMM), SCALE, SCALE]
    names = ("src/gemm.cubin", "scale.cubin", "again.cubin")
    wheel(here / "k-1.0-py3-none-any.whl", {name: (made / name).read_bytes() for name in names})
    for inputs in (["k-1.0-py3-none-any.whl"], [made / name for name in names], ["one"]):
        assert call("inspect", *inputs, "--save", "-").stdout == (here / "one").read_text()
    assert document("inspect", "one", "--sort", "spills") | {"input": 0, "inputs": 0} == (
        document("inspect", made, "--sort", "spills") | {"input": 0, "inputs": 0}
    )
    assert "is an input too" in call("inspect", "one", "--save", "one").error
    assert "no kernel was found" in call("inspect", made, "--fn", "none", "--save", "two").error


def test_a_baseline_as_editors_save_it_and_as_merges_leave_it(made, here):
    text = call("inspect", made, "--save", "-").stdout
    header, *lines = text.splitlines()
    edited = "\r\n".join(["# Do not edit.", header, "", *(f"{line.expandtabs()} " for line in lines[::-1])])
    (here / "edited").write_bytes(b"\xef\xbb\xbf" + edited.encode())
    assert call("diff", "edited", made, "--exit-code") == (0, "4 kernels compared: 0 changed\n", "")
    for broken, cause in (
        (text[:-5], "bad:5: this line is damaged"),
        (text.replace("registers=24", "registers=x"), "bad:3: this line is damaged"),
        (text + "<<<<<<< HEAD\n", "bad:6: this line is left from a merge"),
        (text.replace("format 1", "format 2"), "bad is a baseline in format 2, and this sasswrap reads format 1"),
    ):
        (here / "bad").write_text(broken)
        assert call("diff", "bad", made).error.startswith(cause)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.text(), st.text(), st.none() | st.integers(0, 999)), max_size=4), st.data())
def test_any_name_survives_a_baseline_and_any_damage_is_told(tmp_path_factory, rows, data):
    path = tmp_path_factory.getbasetemp() / "property.baseline"
    figures = dict.fromkeys(("static_shared", "instructions", "bindings", "spec_constants"), 0)
    entries = [
        Entry(name, "spirv", "compute", file, True, figures | {"static_shared": size, "size": 4}, "a" * 12, "b" * 12)
        for name, file, size in rows
    ]
    path.write_bytes(text := baseline.text(entries))
    assert sorted(map(repr, baseline.read(str(path)))) == sorted(map(repr, entries))
    at = data.draw(st.integers(0, len(text)))
    path.write_bytes(text[:at] + data.draw(st.binary(max_size=3)) + text[at + data.draw(st.integers(0, 9)) :])
    try:
        assert len(baseline.read(str(path))) <= len(entries)
    except Error as error:
        assert str(path) in str(error)


def test_damaged_files_are_named_after_the_rest_were_read(made, here):
    whole = (made / "scale.cubin").read_bytes()
    members = {"a.cubin": whole[:999], "b.o": b"", "c.cubin": whole, "d.so": b"\0junk"}
    os.mkdir("build")
    for name, data in members.items():
        (here / "build" / name).write_bytes(data)
    for top, label in (("build", "build/{}"), (wheel("k.whl", members), "k.whl({})")):
        for options in ((), ("--sort", "size", "--save", "saved")):
            done = call("inspect", top, *options)
            named = re.findall(r"^(\S+) is truncated or damaged", done.error, re.M)
            assert (done.status, named) == (2, [label.format(name) for name in ("a.cubin", "b.o", "d.so")])
            assert "ns::scale(float*)" in done.stdout and not os.path.exists("saved")
        assert call("diff", made, top, "--fail-on", "spills").status == 2
    (here / "cut.whl").write_bytes((here / "k.whl").read_bytes()[:-30])
    assert call("inspect", "cut.whl").error.startswith("cut.whl is truncated or damaged")


def test_a_wheels_names_are_no_paths_and_its_members_have_the_limit(made, here):
    whole = (made / "scale.cubin").read_bytes()
    (here / "deep").mkdir()
    wheel(here / "deep" / "k.whl", {"../out.cubin": whole, f"{here}/abs.cubin": whole, "big.so": whole})
    data = bytearray((here / "deep" / "k.whl").read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, (1 << 30) + 1)
    (here / "deep" / "k.whl").write_bytes(data)
    done = call("inspect", "deep", "--sort", "name", "--json")
    assert done.error == "deep/k.whl(big.so) unpacks to 1,073,741,825 bytes, over the limit of 1 GiB. Unpack the wheel."
    assert '"../out.cubin"' in done.stdout and [p.name for p in here.rglob("*")] == ["deep", "k.whl"]
    assert "neither stored nor deflated" in call("inspect", wheel("b.whl", {"k.so": whole}, zipfile.ZIP_BZIP2)).error


def test_all_cores_give_what_one_does_and_what_cuobjdump_does(here, monkeypatch):
    chosen, library = Filter(sm=["sm_52", "sm_90"]), need(NVJPEG)
    wheel("k.whl", {library.name: library.read_bytes()}, zipfile.ZIP_STORED)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    alone = builds.read([str(library)], chosen)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})
    monkeypatch.setattr(scanning, "_TASK_BYTES", 1 << 20)
    steps = []
    shared = builds.read(["k.whl"], chosen, lambda done, total: steps.append(done / total))
    assert shared.entries == alone.entries and not shared.problems
    assert len(steps) > 4 and steps == sorted(steps) and steps[-1] > 0.99
    said = subprocess.check_output([tool("cuobjdump"), "-res-usage", "-arch=sm_90", library], text=True)
    theirs = sorted(map(int, re.findall(r"REG:(\d+)", said)))
    assert sorted(k.figures["registers"] for k in shared.kernels if (k.kind, k.arch) == ("cubin", "sm_90")) == theirs


def test_a_worker_that_dies_is_an_error():
    results = workers.in_order(lambda task: os._exit(3) if task == 2 else task * 10, range(1, 9), 3)
    assert next(results) == (1, 10)
    with pytest.raises(Error, match="has died"):
        next(results)


def test_a_baseline_or_a_file_can_come_through_a_pipe(made, project):
    call("inspect", made, "--save", project / "saved")
    script = 'sasswrap diff <(cat saved) "$0" --exit-code && sasswrap diff <(cat "$0/scale.cubin") "$0/again.cubin"'
    said = project.run("bash", "-c", script, made).stdout
    assert said == "4 kernels compared: 0 changed\n0 of 1 function differ, in 0 instructions\n"


def test_fatbins_in_data_sections_are_listed_and_never_patched(project, built):
    fatbin = (built / "zstd.fatbin").read_bytes()
    decoy = fatbin[:16] + bytes(len(fatbin))
    arrays = (f"_Alignas(8) unsigned char a{n}[] = {{{str(list(d))[1:-1]}}};" for n, d in enumerate((decoy, fatbin)))
    project.write("data.c", "\n".join(arrays))
    project.run("gcc", "-shared", "data.c", "-o", "data.so")
    offset = (project / "data.so").read_bytes().index(fatbin)
    order = [arch for arch, _ in judge.cubins(built / "zstd.fatbin")]
    images = document("inspect", project / "data.so")["images"]
    assert [(image["image"], image["arch"]) for image in images] == [
        (f"{project / 'data.so'} fatbin at {offset:#x} entry {n}", arch) for n, arch in enumerate(order, 1)
    ]
    assert call("diff", built / "zstd.fatbin", project / "data.so", "--exit-code").status == 0
    assert walk.images(str(project / "data.so")) == []


def test_shaders_in_a_folder_go_by_their_files(here):
    source = "#version 450\nlayout(local_size_x = 64) in; shared float t[%d]; void main() { t[0] = 1; }"
    for side, lengths in (("old", (8, 64)), ("new", (64, 8))):
        os.mkdir(side)
        for name, length, flags in zip(("a.spv", "b.h"), lengths, ((), ("-mfmt=c",)), strict=True):
            code = spirv_tools.pipe("glslc", (source % length).encode(), "-fshader-stage=comp", *flags, "-", "-o", "-")
            (here / side / name).write_bytes(code)
    assert re.search(r"\d+ +64x1x1 +32 .* main\n", call("inspect", "old/a.spv").stdout)
    call("inspect", "old", "--save", "saved")
    assert call("diff", "saved", "old", "--exit-code").status == 0
    done = call("diff", "saved", "new", "--fail-on", "shared")
    assert done.status == 1 and done.stdout.startswith(
        "failed on shared: shared 32 -> 256: compute SPIR-V main in a.spv\n"
    )


@pytest.mark.parametrize("name", ["k.cubin", "k.ptx", "k.fatbin"])
def test_any_damage_is_survived_or_refused(built, here, name):
    whole, chance = (built / name).read_bytes(), random.Random(name)
    for _ in range(60):
        data = bytearray(whole)
        for _ in range(3):
            data[chance.choice((chance.randrange(2500), -chance.randrange(1, 1200))) % len(data)] = chance.randrange(
                256
            )
        (here / name).write_bytes(data)
        problems = builds.read([str(here), str(built / name)], Filter()).problems
        assert all(name in problem for problem in problems)


@pytest.mark.parametrize(
    ("symbol", "stable", "template"),
    [
        ("_ZN3ns237_GLOBAL__N__5e0b1c2d_4_a_cu_8f1e2a3b11kIfEEvv", "_ZN3ns216_GLOBAL__N__a_cu1kIfEEvv", "ns2::k"),
        ("__nv_static_23__0e69d22b_4_a_cu__Z2dff__Z2skPf", "_Z2skPf", "sk"),
        ("_ZN3cub17CUB_200802_SM_8606ReduceIiEEvv", "_ZN3cub17CUB_200802_SM_8606ReduceIiEEvv", "cub::Reduce"),
        ("_ZL1kPf.intern.3c1f0a9e", "_ZL1kPf", "k"),
        ("plain", "plain", "plain"),
    ],
)
def test_names(symbol, stable, template):
    assert (symbols.stable(symbol), symbols.template(stable)) == (stable, template)
