"""sasswrap-glslc, -glslang, -slangc and -dxc: drop-in, cached, and patched in every form of output."""

import contextlib
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sasswrap.containers import embedded
from sasswrap.containers.image import Place
from sasswrap.errors import Error
from support.toolkits import SLANGC, need

PROMOTE = '[[pass]]\nname = "promote"\nmode = "apply"\n'
GLSL = """#version 450
#extension GL_GOOGLE_include_directive : require
#include "value.h"
layout(location = 0) out vec4 colour;
void main() { float x = VALUE; x *= 2.0; colour = vec4(x); }
"""
SLANG = """import my_part;
#include "value.h"
RWStructuredBuffer<float> b;
[shader("compute")] [numthreads(1, 1, 1)] void main() { float x = VALUE; while (x < b[1]) x *= part(); b[0] = x; }
"""
# No registry has dxc. This takes its documented command line, and has glslc compile the HLSL.
DXC = r"""#!/usr/bin/env python3
import shlex, subprocess, sys
words = [w for a in sys.argv[1:] for w in (shlex.split(open(a[1:]).read()) if a[0] == "@" else [a])]
given = {}
while words:
    word = words.pop(0)
    flag = next((f for f in "Fo Fh Fe Vn I E T".split() if word[0] in "-/" and word[1:].startswith(f)), None)
    given[flag or ("spirv" if word == "-spirv" else "in")] = (word[1 + len(flag):] or words.pop(0)) if flag else word
code = subprocess.check_output(["glslc", "-fshader-stage=frag", "-I", given["I"], given["in"], "-o", "-"])
code = code if "spirv" in given else b"DXBC" + code[4:]
rows = ",\n".join("  " + ", ".join(f"{b:#04x}" for b in code[i:i + 12]) for i in range(0, len(code), 12))
header = f"#if 0\n; SPIR-V\n; Version: 1.0\n#endif\n\nconst unsigned char {given.get('Vn')}[] = {{\n{rows}\n}};\n"
for flag, data in (("Fo", code), ("Fh", header.encode()), ("Fe", b"")):
    if flag in given:
        open(given[flag], "wb").write(data)
"""
# The tool, its arguments, and the outputs that hold SPIR-V. A dash is stdout.
COMMANDS = [
    ("glslc", "src/s.frag -MD", "a.spv"),
    ("glslc", "-c src/s.frag -MD -g", "s.frag.spv"),
    ("glslc", "-c src/s.frag -fshader-stage=frag t.glsl -MD", "s.frag.spv t.spv"),
    ("glslc", "-c -fshader-stage=frag t.rgen", "t.spv"),
    ("glslc", "-c bad.frag src/s.frag", "s.frag.spv"),
    ("glslc", "src/s.frag -mfmt=c -oout/s.inc -MD -MF deps -MT target", "out/s.inc"),
    ("glslc", "src/s.frag -mfmt=num -o -", "-"),
    ("glslc", "-fshader-stage=frag - -o -", "-"),
    ("glslc", "-S src/s.frag -MD", "s.frag.spvasm"),
    ("glslc", "src/s.frag -o missing/s.spv", ""),
    ("glslc", "bad.frag -MD", ""),
    ("glslc", "-E src/s.frag", ""),
    ("glslang", "-V src/s.frag --depfile deps", "frag.spv"),
    ("glslang", "-V src/s.frag v.vert --depfile deps", "frag.spv"),
    ("glslang", "--target-env vulkan1.1 -S frag t.glsl -x -o out/a#b --depfile deps", "out/a#b"),
    ("glslang", "-V --stdin -S frag --vn code --shift-UBO-binding frag 2 -o -", "./-"),
    ("glslang", "-v -V -S frag --spirv-val bare --D X=1", "frag.spv"),
    ("glslang", "-V bad.frag", ""),
    ("glslang", "v.vert", ""),
    ("slangc", "-O0 src/k.slang -o out/k.spv -depfile deps -reflection-json r.json", "out/k.spv"),
    ("slangc", "-O0 src/k.slang -target spirv", "-"),
    ("slangc", "-O0 src/k.slang -g -o k.spv", "k.spv"),
    ("slangc", "-O0 src/k.slang -source-embed-style u32 -o k.spv", "k.spv.h"),
    ("slangc", "-O0 src/k.slang -source-embed-style u8 -target spirv -o k.h", "k.h"),
    ("slangc", "-v -O0 src/k.slang -source-embed-style u32 -target spirv -o k.hpp", "k.hpp"),
    ("slangc", "-O0 src/k.slang -entry main -target hlsl -o k.hlsl -target spirv -o k.spv", "k.spv"),
    ("dxc", "-spirv -T ps_6_0 -E main src/s.frag /Fo s.spv -Fhs.h -Vn code -Fe errors", "s.spv s.h"),
    ("dxc", "@options", "s.spv"),
    ("dxc", "-T ps_6_0 src/s.frag -Fo s.dxil", ""),
]


@pytest.fixture
def shaders(project):
    for name in ("src/s.frag", "t.glsl", "t.rgen", "bare"):
        project.write(name, GLSL)
    project.write("v.vert", "#version 450\nvoid main() {}")
    project.write("bad.frag", "#version 450\nnothing")
    project.write("src/k.slang", SLANG)
    project.write("in c/value.h", "#define VALUE 1.5\n")
    project.write("in c/my-part.slang", "public float part() { return 3; }")
    project.write("options", '-spirv "src/s.frag" -Fo s.spv')
    (project / "out").mkdir()
    project.env["SASSWRAP_DXC"] = project.write("bin/dxc", DXC, executable=True)
    return project


def real(project, name):
    project.env["SASSWRAP_SLANGC"] = need(SLANGC)
    return {"slangc": SLANGC, "dxc": project / "bin/dxc"}.get(name) or need(name.replace("glslang", "glslangValidator"))


def call(project, program, words):
    """The status, the output and the new files, which are then removed."""
    before = project.files()
    command, env = [program, "-Iin c", *words.split()], project.environment({})
    done = subprocess.run(command, cwd=project.dir, env=env, input=GLSL.encode(), capture_output=True)
    made = {f"./{name}": (project / name).read_bytes() for name in project.files() if name not in before}
    for name in made:
        (project / name).unlink()
    return done.returncode, done.stderr, made | {"./stdout": done.stdout}


def variables_in(project, data):
    """How many a module has in its functions. Text is read by the C compiler, or by spirv-as."""
    if data.startswith(b"; SPIR-V"):
        data = subprocess.run([need("spirv-as"), "-", "-o", "-"], input=data, capture_output=True, check=True).stdout
    elif b"\0" not in data:
        if b"[]" not in data:
            data = b"const uint32_t code[] = " + (data if b"{" in data else b"{%b\n}" % data) + b";"
        project.write(
            "../c/h.c",
            b"#include <stdint.h>\n#include <stddef.h>\n"
            + re.sub(rb"const size_t (\w+) = (\d+)", rb'_Static_assert(sizeof data == \2, "")', data),
        )
        project.run("sh", "-c", "gcc -c h.c && objcopy -O binary -j .rodata h.o h.spv", cwd="../c")
        data = (project / "../c/h.spv").read_bytes()
    words, at, count = memoryview(data).cast("I"), 5, 0
    while at < len(words):
        count += words[at] & 0xFFFF == 59 and words[at + 3] == 7  # OpVariable, Function
        at += words[at] >> 16 or len(words)
    assert words[0] == 0x07230203 and at == len(words) and words[-1] == 0x10038
    return count


@pytest.mark.parametrize(("name", "words", "modules"), COMMANDS)
def test_drop_in_then_patched_and_cached(shaders, name, words, modules):
    plain = call(shaders, real(shaders, name), words)
    assert call(shaders, f"sasswrap-{name}", words) == plain
    shaders.configure(PROMOTE)
    shaders.env["SASSWRAP_LOG"] = log = shaders.base / "log"
    status, said, made = call(shaders, f"sasswrap-{name}", words)
    assert (status, said, made) == call(shaders, f"sasswrap-{name}", words) and (status, said) == plain[:2]
    assert status or not modules or log.read_text().endswith("cache hit\n")
    patched = [f"./{'stdout' if path == '-' else path.removeprefix('./')}" for path in modules.split()]
    for path, data in plain[2].items():
        if path in patched:
            assert variables_in(shaders, data) > variables_in(shaders, made[path]) == 0
        elif path.endswith((".d", "deps")):
            assert made[path].count(b"sasswrap.toml") == data.count(b"\n") + 1
        else:
            assert made[path] == data
    assert made.keys() == plain[2].keys() >= set(patched)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("glslc", "src/s.frag -o o"),
        ("glslang", "-V src/s.frag -o o"),
        ("slangc", "-O0 src/k.slang -target spirv -o o"),
        ("dxc", "-spirv src/s.frag -Fo o"),
    ],
)
def test_includes_that_change_or_are_shadowed(shaders, name, words):
    tool = real(shaders, name)
    edits = [
        ("in c/value.h", "#define VALUE 2.5\n"),
        ("src/value.h", '#include "deep.h"\n'),
        ("src/deep.h", "#define VALUE 4.5\n"),
    ]
    shaders.write("in c/deep.h", "#define VALUE 3.5\n")
    seen = [call(shaders, f"sasswrap-{name}", words)]
    for path, text in edits + [("src/my-part.slang", "public float part() { return 9; }")] * (name == "slangc"):
        shaders.write(path, text)
        seen.append(call(shaders, f"sasswrap-{name}", words))
        assert seen[-1] == call(shaders, tool, words) != seen[-2]


def test_one_compile_on_a_miss_and_none_after_a_config_edit(shaders, spy):
    shaders.watch(spy)
    for config, compiles in (("", 1), (PROMOTE, 0)):
        shaders.configure(config)
        shaders.started("-Iin c", "src/s.frag", program="sasswrap-glslc")
        assert (shaders.base / "started").read_text().split().count("glslc") == compiles


@pytest.mark.parametrize(
    ("name", "words"),
    [
        pytest.param("glslc", "a.frag -MD -o out/{}.spv", marks=pytest.mark.slow),
        ("glslc", "a.frag -MD -MF {0}.d -MT {0} -o out/{0}.spv"),
        ("glslang", "-V a.frag --depfile {0}.d -o out/{0}.spv"),
        pytest.param("slangc", "-O0 a.slang -depfile {0}.d -o out/{0}.spv", marks=pytest.mark.slow),
    ],
)
def test_permutations_share_one_compile(shaders, name, words):
    shaders.write("a.frag", "#version 450\nvoid main() {}")
    shaders.write("a.slang", '[shader("compute")] [numthreads(1, 1, 1)] void main() {}')
    program = real(shaders, name)

    def made(*command, **env):
        shaders.run(*command, **env)
        paths = [path for ending in ("spv", "d") for path in shaders.dir.rglob(f"*.{ending}")]
        return {path: (path.read_bytes(), path.unlink()) for path in paths}

    for permutation, is_shared in (("one", False), ("two", True), ("t #3", None)):
        args = [word.format(permutation) for word in words.split()]
        log = shaders.base / f"{permutation}.log"
        assert made(f"sasswrap-{name}", *args, SASSWRAP_LOG=log) == made(program, *args) != {}
        assert is_shared in (None, "cache hit" in log.read_text())


def test_stdin_is_in_the_key(shaders):
    for value in ("1.0", "2.0"):
        shaders.write("in.frag", GLSL.replace("VALUE;", f"{value};"))
        shaders.run("sh", "-c", "sasswrap glslc '-Iin c' -fshader-stage=frag - -o $0 <in.frag && mv $0 $1", "o", value)
    assert (shaders / "1.0").read_bytes() != (shaders / "2.0").read_bytes()


def test_stage_and_file_select(shaders):
    for selector, count in (('arch = "frag"', 0), ('arch = "vertex"', 1), ('file = "src/*"', 0), ('file = "t.*"', 1)):
        shaders.configure(PROMOTE + selector)
        assert variables_in(shaders, call(shaders, "sasswrap-glslc", "src/s.frag")[2]["./a.spv"]) == count


def test_form_that_cannot_be_patched_fails(shaders):
    real(shaders, "slangc")
    shaders.configure(PROMOTE)
    words = ("-O0", "-Iin c", "src/k.slang", "-source-embed-style", "binary-text", "-o", "k.spv")
    assert "cannot reach src/k.slang" in shaders.fails("sasswrap-slangc", *words)
    assert not (shaders / "k.spv.h").exists()


def test_verbs_read_a_header(shaders):
    shaders.run(need("glslangValidator"), "-V", "-Iin c", "src/s.frag", "--vn", "code", "-o", "s.h")
    shaders.configure(PROMOTE)
    shaders.run("sasswrap", "apply", "s.h", "-o", "new.h")
    assert variables_in(shaders, (shaders / "new.h").read_bytes()) == 0
    assert [image["arch"] for image in shaders.json("inspect", "s.h")["images"]] == ["fragment"]
    assert re.search(r"^- .*OpStore", shaders.run("sasswrap", "diff", "s.h", "new.h").stdout, re.MULTILINE)
    assert "OpEntryPoint" in shaders.run("sasswrap", "lift", "new.h").stdout


@given(
    st.lists(
        st.sampled_from(["0x07230203", "0x00010000", "0x100000000", "007", "3,2,35,7", ",", ",\n", "{", "}", "// c\n"])
    )
)
def test_any_list_of_numbers_gives_an_error_or_comes_back(parts):
    text = "".join(parts).encode()
    with contextlib.suppress(Error):
        if new := embedded.rewrite(text, Place("f"), lambda image, _: image.data):
            assert embedded.find(new).data == embedded.find(text).data
