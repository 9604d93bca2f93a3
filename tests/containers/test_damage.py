"""Truncated and damaged input gets one paragraph, and nothing is written."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sasswrap.compilers import depfile, options
from sasswrap.config.document import Document
from sasswrap.containers import splice, walk
from sasswrap.engine import pipeline, run
from sasswrap.errors import Error
from support.project import APPLY

FILES = ["k.cubin", "k.fatbin", "zstd.fatbin", "lz4.fatbin", "k.o", "libk.a"]


@pytest.mark.parametrize("name", [*FILES, "libk.so", "app"])
def test_truncated_file(project, built, name):
    project.configure(APPLY)
    data = (built / name).read_bytes()
    for size in (0, 30, len(data) // 2, len(data) - 3):
        project.write(name, data[:size])
        assert name in project.fails("sasswrap", "apply", name, "-o", "out")
    project.fails("sasswrap", "harvest", name, "-o", "out")
    project.fails("sasswrap", "apply", "--check", name)
    assert not (project / "out").exists()


@pytest.mark.parametrize(
    ("name", "offset", "new", "words"),
    [
        ("k.fatbin", 16 + 8, struct.pack("<Q", 1 << 60), "do not add up"),
        ("k.fatbin", 16 + 4, bytes(4), "do not add up"),
        ("zstd.fatbin", 16 + 56, struct.pack("<Q", 1 << 40), "1 GiB"),
        ("lz4.fatbin", 16 + 56, struct.pack("<Q", 100), "does not unpack"),
        ("zstd.fatbin", 16 + 64, b"junk" * 20, "does not unpack"),
        ("k.cubin", 40, struct.pack("<Q", 1 << 63), "damaged"),
    ],
)
def test_damaged_field(project, built, name, offset, new, words):
    project.configure(APPLY)
    data = (built / name).read_bytes()
    project.write(name, data[:offset] + new + data[offset + len(new) :])
    project.write("out", "precious")
    assert words in project.fails("sasswrap", "apply", name, "-o", "out")
    assert (project / "out").read_text() == "precious"


def test_other_bad_usage(project, built):
    project.configure(APPLY)
    assert "absent.o" in project.fails("sasswrap", "apply", "absent.o")
    assert "not device code" in project.fails("sasswrap", "apply", "sasswrap.toml")
    assert "folder" in project.fails("sasswrap", "apply", ".")
    assert "no/folder/out" in project.fails("sasswrap", "apply", built / "k.o", "-o", "no/folder/out")
    assert "Did you mean 'apply'?" in project.fails("sasswrap", "aply")
    project.write("loop.rsp", "-optf loop.rsp")
    assert "32 deep" in project.fails("sasswrap-nvcc", "-optf", "loop.rsp")


@pytest.mark.parametrize("name", FILES)
@given(st.data())
def test_any_damage_is_survived_or_refused(tmp_path_factory, built, name, data):
    folder = tmp_path_factory.getbasetemp()
    (folder / "apply.toml").write_text(APPLY)
    passes = pipeline.load(Document(str(folder / "apply.toml")))
    damaged = bytearray((built / name).read_bytes())
    size = len(damaged)
    # The headers and tables are at the two ends.
    places = st.integers(0, 200) | st.integers(0, size - 1) | st.integers(max(0, size - 1500), size - 1)
    for place, value in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), min_size=1, max_size=4)):
        damaged[place] = value
    (folder / name).write_bytes(damaged)
    try:
        result, _ = walk.rewrite(
            str(folder / name), lambda image, at: run.process(image, at, passes, lambda _: [None]).data
        )
    except Error as error:
        assert name in str(error)
    else:
        assert len(result) == size or name.endswith(".fatbin")


@given(st.lists(st.text(min_size=1).filter(str.isprintable), max_size=5))
def test_option_file_words_round_trip(words):
    quoted = ('"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"' for word in words)
    assert options.split(" \n".join(quoted)) == words


@given(st.lists(st.text("ab/ #$:é", min_size=1).map("/".__add__), min_size=1, max_size=5, unique=True))
def test_depfile_names_round_trip(paths):
    assert depfile.prerequisites(depfile.extend(b"a.o : a.c\n", paths, False, str)) == ["a.c", *paths]


@given(st.lists(st.integers(0, 2**64 - 1), min_size=1, max_size=13, unique=True), st.data())
def test_splice_into_a_fatbin_that_is_spelled_out(numbers, data):
    def spelled(numbers):
        rows = [[f"{n:#018x}" for n in numbers[at : at + 4]] for at in range(0, len(numbers), 4)]
        lines = "".join(f'".quad {("," if len(row) == 4 else ", ").join(row)}\\n"\n' for row in rows)
        return f'asm(\n"fatbinData:\\n"\n{lines}".text\\n");\n'.encode()

    at = data.draw(st.integers(0, len(numbers) - 1))
    old, table = struct.pack("<Q", numbers[at]), struct.pack(f"<{len(numbers)}Q", *numbers)
    wanted = spelled([*numbers[:at], 0x0807060504030201, *numbers[at + 1 :]]) if table.count(old) == 1 else None
    pair = [(old, bytes(range(1, 9)))]
    assert splice.swap(spelled(numbers), pair) == wanted or table.find(old) % 8
    cut = spelled(numbers)[: data.draw(st.integers(0, len(spelled(numbers))))].replace(b",", b",,")
    assert splice.swap(cut, []) == cut
