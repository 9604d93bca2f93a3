"""HIP under SCons, Make and CMake: late-inline removes the function `shade` from the final artifact."""

import pytest

from support import amd, builds
from support.toolkits import need

FLAGS = " ".join(amd.BARE + amd.WIDE)
SLOW = pytest.mark.slow


@pytest.fixture
def hip(project):
    amd.Compiler(project, "hipcc")
    project.write("wide.hip", (project / "wide.hip").read_text() + "int main() { return 0; }\n")
    return project


def follows_a_first_config(project, build, artifact):
    project.run(*build)
    assert b"_Z5shade" in artifact.read_bytes()
    builds.edit(project, "sasswrap.toml", amd.INLINE)
    project.run(*build)
    assert b"_Z5shade" not in artifact.read_bytes() and b"surface.kd" in artifact.read_bytes()
    made = artifact.stat().st_mtime_ns
    project.run(*build)
    assert artifact.stat().st_mtime_ns == made


@pytest.mark.parametrize(("builder", "flag"), [("SharedLibrary", "-fgpu-rdc"), pytest.param("Program", "", marks=SLOW)])
def test_scons(hip, builder, flag):
    flags = f"{FLAGS} --hipcc-func-supp {flag}"
    hip.write("SConstruct", f'{builder}("k", "wide.hip", HIPFLAGS="{flags}", SHLIBPREFIX="", SHLIBSUFFIX="")')
    builds.settings(hip, "scons")
    follows_a_first_config(hip, [need("scons")], hip / "k")


@SLOW
def test_make(hip):
    rule = "k: wide.o\n\t$(HIPCC) $(HIPFLAGS) $^ -o $@"
    hip.write("Makefile", f"include $(shell sasswrap env mk)\nHIPFLAGS = {FLAGS} --hipcc-func-supp\n{rule}")
    follows_a_first_config(hip, ["make"], hip / "k")


@SLOW
@pytest.mark.parametrize("flag", ["", "-fgpu-rdc"])
def test_cmake(hip, flag):
    hip.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.21)
        set(CMAKE_HIP_ARCHITECTURES gfx90a)
        project(example HIP)
        # These inline everything.
        set_property(TARGET hip-lang::device PROPERTY INTERFACE_COMPILE_OPTIONS "")
        add_executable(k wide.hip)
        """,
    )
    builds.settings(hip, "cmake", HIPCXX=need(amd.CLANG), HIPFLAGS=f"{FLAGS} {flag}")
    hip.run(need("cmake"), "-G", "Ninja", "-B", hip.base / "build")
    follows_a_first_config(hip, [need("ninja"), "-C", hip.base / "build"], hip.base / "build/k")


@SLOW
@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("hipcc", "--hipcc-func-supp -fgpu-rdc"),
        (amd.CLANG, "-x hip"),
    ],
)
def test_cmake_with_hip_as_cxx(hip, compiler, flags):
    """A config edit leaves clang's host code alone."""
    hip.write("wide.cpp", (hip / "wide.hip").read_text())
    hip.write("host.cpp", "int host;")
    kind = "add_executable(k" if compiler == "hipcc" else "add_library(k STATIC"
    hip.write(
        "CMakeLists.txt",
        f"""
        cmake_minimum_required(VERSION 3.20)
        project(example CXX)
        {kind} wide.cpp)
        set_target_properties(k PROPERTIES PREFIX "" SUFFIX "")
        set_target_properties(k PROPERTIES COMPILE_FLAGS "{FLAGS} {flags}" LINK_FLAGS "{FLAGS} {flags}")
        add_library(host OBJECT EXCLUDE_FROM_ALL host.cpp)
        """,
    )
    builds.settings(hip, "cmake")
    hip.run(need("cmake"), "-G", "Ninja", "-B", hip.base / "build", CXX=need(compiler))
    build = [need("ninja"), "-C", hip.base / "build"]
    if compiler != "hipcc":
        hip.run(*build, "host")
    follows_a_first_config(hip, build, hip.base / "build/k")
    assert compiler == "hipcc" or "no work to do" in hip.run(*build, "host").stdout
