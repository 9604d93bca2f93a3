"""The CMake package and the toolchain file, under the real CMake."""

import re

import pytest

from sasswrap import __version__
from support import builds
from support.project import APPLY, Project, kernel
from support.toolkits import need

SEPARABLE = """
    cmake_minimum_required(VERSION 3.20)
    set(CMAKE_CUDA_ARCHITECTURES 120-real)
    project(example CUDA)
    set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
    add_subdirectory(lib)
    configure_file(main.cu.in main.cu COPYONLY)
    add_executable(app ${CMAKE_BINARY_DIR}/main.cu)
    target_link_libraries(app a)
"""


def configure(project, *flags, generator="Ninja", **options):
    """The build folder is outside the tree. Returns the command that builds."""
    package = project.run("sasswrap", "env", "cmake-dir").stdout.strip()
    flags = ("-G", generator, "-B", project.base / "build", f"-Dsasswrap_DIR={package}", *flags)
    project.configured = project.run(need("cmake"), *flags, **options)
    assert not re.search(r"Warning.* at \S*/cmake/sasswrap/", project.configured.stderr)
    return need("cmake"), "--build", project.base / "build"


def write_separable(project, library=""):
    project.write("CMakeLists.txt", SEPARABLE)
    project.write("lib/CMakeLists.txt", f"{library}\nadd_library(a STATIC a.cu)")
    project.write("lib/a.cu", kernel("from_a") + "void a() { from_a<<<1, 1>>>(0); }")
    project.write("main.cu.in", kernel("from_main") + "void a();\nint main() { a(); from_main<<<1, 1>>>(0); }")


@pytest.mark.parametrize(("generator", "idle"), [("Ninja", "no work to do"), ("Unix Makefiles", "Built target app")])
def test_example(project, generator, idle):
    builds.copy_example(project, "cmake")
    build = configure(project, generator=generator, SASSWRAP_REPORT_DIR=project.base / "probes")
    assert not (project.base / "probes").exists()
    builds.follows_the_config(project, build, project.base / "build/app", idle)


@pytest.mark.parametrize("route", ["toolchain", pytest.param("package in a subdirectory", marks=pytest.mark.slow)])
def test_a_first_config_reaches_a_separable_build_and_its_generated_source(project, route):
    """Only the configure step is told which nvcc to use."""
    del project.env["SASSWRAP_NVCC"]
    if route == "toolchain":
        write_separable(project)
        builds.settings(project, "cmake")
        build = configure(project, CUDACXX=project.nvcc)
    else:
        write_separable(project, "find_package(sasswrap REQUIRED)")
        build = configure(project, f"-DCMAKE_CUDA_COMPILER={project.nvcc}", generator="Unix Makefiles")
    app, records = project.base / "build/app", project.base / "records"
    project.run(*build)
    plain = builds.functions(app)
    builds.select(project, "from_*")
    project.run(*build, SASSWRAP_REPORT_DIR=records)
    assert builds.patched(plain, app) == {"from_a", "from_main"}
    assert [str(project.nvcc) in path.read_text() for path in records.glob("*.json")] == [True] * 3


@pytest.mark.slow
@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_target_that_comes_before_the_package_and_its_device_link(project, generator):
    write_separable(project)
    project.write("CMakeLists.txt", SEPARABLE + "    find_package(sasswrap REQUIRED)")
    build = configure(project, f"-DCMAKE_CUDA_COMPILER={project.nvcc}", generator=generator)
    project.run(*build)
    plain = builds.functions(app := project.base / "build/app")
    builds.select(project, "from_*")
    project.run(*build)
    assert builds.patched(plain, app) == {"from_a", "from_main"}
    assert not project.json("report", "--check", "--build", project.base / "build")["unexplained"]


SOURCES_OF_EVERY_SORT = """
    cmake_minimum_required(VERSION 3.31)
    project(example CUDA)
    find_package(sasswrap REQUIRED)
    add_library(shared_sources INTERFACE)
    target_sources(shared_sources INTERFACE ${CMAKE_SOURCE_DIR}/../elsewhere/b.cu)
    add_custom_command(OUTPUT c.cu COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/c.cu.in c.cu)
    add_library(k STATIC $<$<BOOL:ON>:a.cu> ${CMAKE_BINARY_DIR}/c.cu)
    target_link_libraries(k PRIVATE shared_sources)
"""


@pytest.mark.parametrize(
    ("generator", "flags"),
    [
        ("Ninja", []),
        pytest.param("Unix Makefiles", [], marks=pytest.mark.slow),
        pytest.param("Unix Makefiles", ["-DCMAKE_DEPENDS_USE_COMPILER=OFF"], marks=pytest.mark.slow),
    ],
)
def test_a_unity_build_of_sources_that_no_target_spells_out(project, generator, flags):
    """A block that selects by `file` needs the sources apart again."""
    project.write("CMakeLists.txt", SOURCES_OF_EVERY_SORT)
    for name, function in (("a.cu", "a"), ("../elsewhere/b.cu", "b"), ("c.cu.in", "c")):
        project.write(name, kernel(function))
    flags = [*flags, f"-DCMAKE_CUDA_COMPILER={project.nvcc}", "-DCMAKE_CUDA_ARCHITECTURES=80-real"]
    build = configure(project, *flags, "-DCMAKE_UNITY_BUILD=ON", generator=generator)
    project.run(*build)
    plain = builds.functions(library := project.base / "build/libk.a")
    builds.select(project, "*")
    assert "unity_0" in project.run(*build).stdout
    assert builds.patched(plain, library) == {"a", "b", "c"}
    builds.edit(project, "sasswrap.toml", APPLY + 'file = ["a.cu", "../elsewhere/*"]')
    project.run(*build)
    assert builds.patched(plain, library) == {"a", "b"}


NVCC_WRAPPER = """\
    #!/bin/bash
    for word; do
      case $word in
        *.cpp) words+=(-x cu "$word") ;;
        -f* | -W* | -r*) words+=(-Xcompiler "$word") ;;
        *) words+=("$word") ;;
      esac
    done
    exec %s -arch=sm_80 "${words[@]}"
"""
LAUNCH_COMPILER = """\
    #!/bin/sh
    other=$1 expected=$2
    shift 2
    [ "$1" = "$expected" ] || exec "$@"
    shift
    exec "$other" "$@"
"""


@pytest.mark.parametrize(
    "form", ["launcher", *(pytest.param(form, marks=pytest.mark.slow) for form in ("by name", "by path"))]
)
def test_a_kokkos_style_script_compiles_the_cpp_files(project, form):
    """An nvcc that the script calls by name is wrapped in full, with the cache."""
    project.env["PATH"] = f"{project.nvcc.parent}:{project.env['PATH']}"
    script = project.write("nvcc_wrapper", NVCC_WRAPPER % (project.nvcc if form == "by path" else "nvcc"), True)
    launcher = project.write("kokkos_launch_compiler", LAUNCH_COMPILER, executable=True)
    rule = f'set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "{launcher} {script} ${{CMAKE_CXX_COMPILER}}")'
    lines = ["cmake_minimum_required(VERSION 3.20)", "project(p CXX)", "add_subdirectory(lib)"]
    project.write("CMakeLists.txt", "\n".join(lines + [rule] * (form == "launcher")))
    project.write("lib/CMakeLists.txt", "add_library(k STATIC k.cpp)")
    project.write("lib/k.cpp", kernel("hot"))
    builds.settings(project, "cmake")
    build = configure(project, *[f"-DCMAKE_CXX_COMPILER={script}"] * (form != "launcher"))
    project.run(*build)
    plain = builds.functions(library := project.base / "build/lib/libk.a")
    builds.select(project, "hot")
    project.run(*build)
    assert builds.patched(plain, library) == {"hot"}
    (file,) = project.json("report", "--check", "--build", project.base / "build")["files"]
    assert form == "by path" or file["cache"] in ("hit", "miss")
    assert "no work to do" in project.run(*build).stdout


@pytest.mark.parametrize(
    ("request_", "status"), [(f"{__version__} EXACT", 0), ("0.0.1...99", 0), ("99", 1), (f"0...<{__version__}", 1)]
)
def test_a_request_for_a_version(project, request_, status):
    package = f"find_package(sasswrap {request_} REQUIRED COMPONENTS pass-api)"
    project.write("CMakeLists.txt", f"cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\n{package}")
    configure(project, status=status)
    assert not status or f"version: {__version__}" in project.configured.stderr


@pytest.mark.parametrize("generator", ["Ninja", pytest.param("Unix Makefiles", marks=pytest.mark.slow)])
def test_shaders_follow_the_config_even_without_a_depfile(project, generator):
    need("glslc")
    project.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.20)
        project(example NONE)
        find_program(EARLY glslangValidator)
        find_package(sasswrap REQUIRED)
        find_program(LATE glslc)
        set(source ${CMAKE_SOURCE_DIR}/a.frag)
        add_custom_command(OUTPUT early.spv COMMAND ${EARLY} -V ${source} -o early.spv)
        add_custom_command(OUTPUT late.spv COMMAND ${LATE} ${source} -o late.spv)
        add_custom_target(own ALL DEPENDS early.spv late.spv)
        sasswrap_add_shaders(ours SOURCES a.frag OPTIONS -DUNUSED OUTPUT_DIRECTORY spv)
        """,
    )
    project.write("a.frag", builds.SHADER.lstrip())
    project.write("scale.glsl", "#define SCALE 1.25\n")
    outputs = [project.base / "build" / name for name in ("early.spv", "late.spv", "spv/a.frag.spv")]
    build = configure(project, generator=generator)
    for config, kept in ((None, True), (builds.PROMOTE, False), (builds.PROMOTE.replace("apply", "report"), True)):
        if config:
            builds.edit(project, "sasswrap.toml", config)
        project.run(*build)
        assert [builds.has_variables(project, path) for path in outputs] == [kept] * 3
    assert "Generating" not in project.run(*build).stdout
    builds.edit(project, "scale.glsl", "#define SCALE 7.5\n")
    project.run(*build)
    assert "7.5" in project.run("spirv-dis", outputs[2]).stdout


@pytest.mark.parametrize("generator", ["Ninja", pytest.param("Unix Makefiles", marks=pytest.mark.slow)])
def test_a_custom_command_with_the_cuda_compiler_follows_the_config(project, built, generator):
    project.write(
        "CMakeLists.txt",
        f"""
        cmake_minimum_required(VERSION 3.20)
        project(example NONE)
        add_custom_command(OUTPUT k.cubin COMMAND ${{CMAKE_CUDA_COMPILER}} -arch=sm_80 -cubin {built}/k.ptx -o k.cubin)
        add_custom_target(own ALL DEPENDS k.cubin)
        """,
    )
    builds.settings(project, "cmake")
    build = configure(project, f"-DCMAKE_CUDA_COMPILER={project.nvcc}", generator=generator)
    project.run(*build)
    builds.select(project, "hot")
    project.run(*build)
    assert builds.patched(builds.functions(built / "k.cubin"), project.base / "build/k.cubin") == {"hot"}
    assert "Generating k" not in project.run(*build).stdout


def test_a_named_config_and_another_toolchain_file(project):
    need("glslc")
    project.write(
        "CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(x NONE)\nsasswrap_add_shaders(s ${S})"
    )
    project.write("a.frag", builds.SHADER.lstrip())
    project.write("scale.glsl", "#define SCALE 1.25\n")
    config = project.write("it's elsewhere/passes.toml", builds.PROMOTE)
    other = project.write("other.cmake", "set(S a.frag)")
    outside = dict(project.env)
    builds.settings(project, "cmake", "--config", config, CMAKE_TOOLCHAIN_FILE=other)
    build = configure(project)
    project.env = outside
    project.run(*build)
    assert not builds.has_variables(project, project.base / "build/a.frag.spv")


@pytest.mark.slow
def test_under_ccache(project):
    builds.copy_example(project, "cmake")
    builds.select(project, "hot")
    with builds.outer_cache(project, "ccache"):
        build, app = configure(project, "-DCMAKE_CUDA_COMPILER_LAUNCHER=ccache"), project.base / "build/app"
        plain = builds.follows_the_config(project, build, app, "no work to do")
        builds.select(project, "hot")
        project.run(*build)
        assert builds.patched(plain, app) == {"hot"}
        assert "preprocessed_cache_hit\t1" in project.run("ccache", "--print-stats").stdout


@pytest.mark.slow
def test_under_sccache(tmp_path):
    project = Project(tmp_path, "12.9")
    builds.copy_example(project, "cmake")
    with builds.outer_cache(project, "sccache"):
        build = configure(project, "-DCMAKE_CUDA_COMPILER_LAUNCHER=sccache")
        refused = project.run(*build, status=None)
        assert refused.returncode and "Take sccache off" in refused.stdout


@pytest.mark.slow
def test_the_old_find_cuda_module(project):
    builds.copy_example(project, "cmake")
    project.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.20)
        project(app CXX)
        find_package(CUDA REQUIRED)
        cuda_add_executable(app app.cu OPTIONS -arch=sm_80)
        """,
    )
    builds.settings(project, "cmake")
    home = project.nvcc.parents[1]
    build = configure(project, f"-DCUDA_TOOLKIT_ROOT_DIR={home}", f"-DCUDA_CUDART_LIBRARY={home}/lib/libcudart.so.13")
    builds.follows_the_config(project, build, project.base / "build/app", "")
