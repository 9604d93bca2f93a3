"""The SCons tool, under the real SCons."""

import json

import pytest

from support import builds, judge
from support.project import APPLY, REPORT, kernel
from support.toolkits import ROOT, need

TOOL = 'import sasswrap_scons\nenv = Environment(tools=["default", sasswrap_scons.generate], NVCCFLAGS="-arch=sm_80")\n'
IDLE = "is up to date"
PLUGIN = (ROOT / "examples/plugin-python/natural_yield.py").read_text()


def scons(project, *args, **options):
    return project.run(need("scons"), "-Q", *args, **options).stdout


def test_example(project):
    builds.copy_example(project, "scons")
    before = project.files()
    builds.follows_the_config(project, [need("scons")], project / "app", IDLE)
    scons(project, "-c")
    assert project.files() == [".sconsign.dblite", *before]


def test_separable_libraries_in_a_variant_directory_from_a_site_directory(project):
    """The config lies beside the SConscript, and selects by a path that the variant directory's copies lack."""
    project.write("SConstruct", 'SConscript("src/SConscript", variant_dir="build")')
    project.write("site_scons/site_init.py", 'ARCH = "-arch=sm_120"')
    project.write(
        "src/SConscript",
        """
        env = Environment(NVCCFLAGS=[ARCH, "-dc"], CCFLAGS="-O2 -Wall", LIBPATH=".")
        env.Textfile("made.h", ["#define MADE"])
        env.StaticLibrary("a", env.SharedObject("gpu/a.cu"))
        env.SharedLibrary("b", ["b.cu", "c.c"], LIBS="a", SHLIBVERSION="1.2")
        env.Program("app", "main.c", LIBS="a")
        """,
    )
    project.write("src/gpu/a.cu", kernel("from_a") + 'extern "C" void a() { from_a<<<1, 1>>>(0); }')
    project.write("src/b.cu", '#include "made.h"\n' + kernel("from_b"))
    project.write("src/c.c", "void a(void); void c(void) { a(); }")
    project.write("src/main.c", "void a(void); int main(void) { a(); }")
    project.write("src/sasswrap.toml", REPORT)
    builds.settings(project, "scons")
    scons(project, "-j2")
    library, program = project / "build/libb.so", project / "build/app"
    plain = builds.functions(library)
    assert plain.keys() >= {"from_a", "from_b"}
    project.write("src/sasswrap.toml", APPLY + 'file = "gpu/*.cu"')
    scons(project, "-j2")
    assert builds.patched(plain, library) == builds.patched(plain, program) == {"from_a"}
    assert "libb.so.1" in project.run("readelf", "-d", library).stdout
    assert IDLE in scons(project)


def test_cache_dir_follows_the_config_and_plugins(project, built):
    project.write("SConstruct", TOOL + 'CacheDir("../shared")\nenv.Patch("out.o", "k.o")\nenv.Cubin("k.ptx")')
    for name in ("k.o", "k.ptx"):
        project.write(name, (built / name).read_bytes())
    plain = builds.functions(built / "k.cubin")

    def build():
        printed = scons(project)
        changed = builds.patched(plain, project / "k.cubin")
        assert ((project / "out.o").read_bytes() != (built / "k.o").read_bytes()) == bool(changed)
        return changed, printed.count("Retrieved")

    project.configure(REPORT)
    assert build() == (set(), 0)
    project.write("mine.py", PLUGIN.replace('name = "natural-yield-python"', 'name = "natural-yield"'))
    project.configure(f'plugins = "mine.py"\n{APPLY}fn = "hot"')
    assert build() == ({"hot"}, 0)
    project.write(
        "mine.py", "from sasswrap.api import *\nclass P(FunctionPass):\n name = 'natural-yield'\n def run(s, f): pass"
    )
    assert build() == (set(), 0)
    project.configure(REPORT)
    assert build() == (set(), 2)


def test_a_patched_object_is_linked_as_its_original(project, built):
    project.write("SConstruct", TOOL + f'env.Program("app", ["main.c", env.Patch("k.o", "{built}/k.o")])')
    project.write("main.c", "int main(void) { return 0; }")
    project.configure(APPLY + 'fn = "cold"\nsm = 80')
    scons(project)
    assert judge.flipped(built / "k.o", project / "k.o") == {("sm_80", "cold")}
    project.run(project / "app")


def test_a_plugin_that_the_build_makes_comes_first(project, built):
    include = project.run("sasswrap", "env", "include").stdout.strip()
    plugin = ROOT / "examples/plugin-c"
    project.write("pass.c", (plugin / "natural_yield.c").read_text())
    project.write("k.ptx", (built / "k.ptx").read_bytes())
    project.write(
        "SConstruct", TOOL + f'env.Cubin("k.ptx")\nenv.SharedLibrary("passes/p", "pass.c", CPPPATH={include!r})'
    )
    project.configure('plugins = "passes"\n[[pass]]\nname = "natural-yield-c"\nmode = "apply"')
    scons(project, "k.cubin")
    assert builds.patched(builds.functions(built / "k.cubin"), project / "k.cubin") == {"hot", "cold"}
    assert IDLE in scons(project)


def test_headers_are_scanned_and_a_named_compiler_is_wrapped(project):
    project.write("SConstruct", TOOL + f'env.Ptx("k.cu", CPPPATH="my headers", NVCC="{project.nvcc}")')
    project.write("k.cu", "#include <a.cuh>\n__global__ void k(int* p) { *p = N; }")
    project.write("my headers/a.cuh", '#include "b.h"')
    project.configure(REPORT)
    for number in ("12345", "54321"):
        project.write("my headers/b.h", f"#define N {number}")
        assert f"SASSWRAP_NVCC={project.nvcc} " in scons(project, SASSWRAP_NVCC=None)
        assert number in (project / "k.ptx").read_text()
    project.configure("[[pass]]\nname = 'natural-yeld'")
    assert "Did you mean 'natural-yield'" in project.run("scons", status=2).stderr


@pytest.mark.parametrize(
    ("flags", "line"),
    [
        ([f"--site-dir={ROOT}/sconsite"], "env = Environment()"),
        ([], f'env = Environment(tools=["sasswrap_scons"], toolpath=["{ROOT}/sconsite"])'),
        ([], f'env = Environment(tools=["sasswrap"], toolpath=["{ROOT}/sconsite/sasswrap_scons/site/site_tools"])'),
    ],
    ids=["site", "package", "name"],
)
def test_ways_to_load_the_tool(project, flags, line):
    project.write("SConstruct", f'{line}\nenv.Object("k.cu")')
    project.write("k.cu", "")
    assert "sasswrap-nvcc -o k.o -c k.cu" in scons(project, "-n", *flags)


OWN_TOOL = """
    from SCons.Builder import Builder
    def generate(env):
        env["NVCC"] = "nvcc"
        env.PrependENVPath("PATH", %r)
        env["BUILDERS"]["Cubin"] = Builder(action="$NVCC -arch=sm_80 -cubin $SOURCE -o $TARGET", suffix=".cubin")
    exists = bool
"""


def test_an_unmodified_project_with_its_own_tool_and_commands(project, built):
    project.write("site_scons/site_tools/cuda.py", OWN_TOOL % str(project.nvcc.parent))
    project.write(
        "SConstruct",
        f"""
        Environment(tools=["cuda"]).Cubin("k.ptx")
        env = Environment(tools=[])
        env.Command("j.cubin", "k.ptx", '@cd . && A=b "{project.nvcc}" -arch=sm_80 -cubin $SOURCE -o $TARGET')
        env.Command("name.txt", [], "echo nvcc >$TARGET")
        """,
    )
    project.write("k.ptx", (built / "k.ptx").read_bytes())
    project.env["SASSWRAP_NVCC"] = None
    builds.settings(project, "scons")
    plain = builds.functions(built / "k.cubin")
    for function in ("hot", "cold"):
        builds.select(project, function)
        said = scons(project)
        assert [builds.patched(plain, project / name) for name in ("k.cubin", "j.cubin")] == [{function}] * 2
    assert "echo" not in said and (project / "name.txt").read_text() == "nvcc\n"
    assert IDLE in scons(project)


def test_shaders(project):
    need("glslc")
    project.write("SConstruct", TOOL + 'env.Shader("a.frag")\nenv.GlslangShader("b.spv", "a.frag")')
    project.write("a.frag", builds.SHADER.lstrip())
    project.write("scale.glsl", "#define SCALE 1.25\n")
    outputs = ("a.frag.spv", "b.spv")
    scons(project)
    assert all(builds.has_variables(project, name) for name in outputs)
    project.configure(builds.PROMOTE)
    scons(project)
    assert not any(builds.has_variables(project, name) for name in outputs)
    project.write("scale.glsl", "#define SCALE 7.5\n")
    scons(project)
    assert all("7.5" in project.run("spirv-dis", name).stdout for name in outputs)
    assert IDLE in scons(project)


@pytest.mark.parametrize("first", ["compilation_db", "sasswrap"])
def test_the_compilation_database_has_commands_that_work(project, first):
    tools = ['env.Tool("compilation_db")', "sasswrap_scons.generate(env)"][:: 1 if first == "compilation_db" else -1]
    lines = ["import sasswrap_scons", 'env = Environment(NVCCFLAGS="-arch=sm_80", NVCCCOMSTR="short")', *tools]
    lines += ['env.Program("app", ["a.cu", "main.cpp"])', 'env.Cubin("b.cu")', 'env.SharedCudaObject("c.cpp")']
    project.write("SConstruct", "\n".join([*lines, "env.CompilationDatabase()"]))
    project.write("b.cu", kernel("hot"))
    scons(project, "compile_commands.json")
    entries = {entry["file"]: entry for entry in json.loads((project / "compile_commands.json").read_text())}
    assert {name: "-arch=sm_80" in entry["command"] for name, entry in entries.items()} == {
        "a.cu": True,
        "b.cu": True,
        "c.cpp": True,
        "main.cpp": False,
    }
    assert "-x cu" in entries["c.cpp"]["command"] and "-fPIC" in entries["c.cpp"]["command"]
    if first == "sasswrap":
        project.run("sh", "-c", entries["b.cu"]["command"])
        assert "hot" in builds.functions(project / entries["b.cu"]["output"])
