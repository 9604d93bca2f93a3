"""However a program finds the libraries, it is reached, and other programs in the shell notice nothing."""

import shutil

import pytest

from support import builds, judge
from support.project import kernel
from support.rtc import SOURCE, Shell, library
from support.toolkits import DATA


@pytest.mark.parametrize(
    ("flags", "option"),
    [
        ("-Wl,-z,lazy", ""),
        ("-fno-plt -Wl,-z,now -no-pie", "-dc"),
        pytest.param("-fsanitize=address,undefined", "-dc", marks=pytest.mark.slow),
    ],
)
def test_a_c_program_that_links_them(project, flags, option):
    Shell(project)
    nvrtc, linker = library("libnvrtc.so.13"), library("libnvJitLink.so.13")
    paths = (f"-I{nvrtc.parents[1]}/include", f"-Wl,-rpath,{nvrtc.parent}")
    project.env["LD_LIBRARY_PATH"] = nvrtc.parent  # Under ASan, NVRTC does not find its builtins by itself.
    project.run("gcc", *flags.split(), DATA / "nvrtc_user.c", nvrtc, linker, *paths, "-o", "app")
    project.write("k.cu", SOURCE)
    for name, variables in (("plain", {"LD_AUDIT": None}), ("patched", {})):
        done = project.run(
            "sh", "-c", f"./app {option} <k.cu >{name}.cubin", ASAN_OPTIONS="detect_leaks=0", **variables
        )
        assert not done.stderr
    assert judge.flipped(project / "plain.cubin", project / "patched.cubin") == {("sm_90", "hot")}


def test_a_library_that_is_opened_again_and_again(project):
    shell = Shell(project)
    code = """
        import _ctypes, ctypes, os
        for _ in range(40):
            _ctypes.dlclose(ctypes.CDLL(os.environ["RTC_NVRTC"], os.RTLD_DEEPBIND)._handle)
        result = rtc.compile(SOURCE, "-arch=sm_90").cubin
    """
    assert shell.flipped(shell.plain(code), shell.hooked(code)) == {"hot"}


def test_other_programs_are_not_disturbed(project):
    """They get no second C library, find their own plugins by $ORIGIN, and keep their hits in the cache."""
    project.write("k.cu", kernel("hot"))
    project.write("lib/plugin.c", "int answer = 42;")
    project.write(
        "main.c",
        """
        #include <dlfcn.h>
        #include <stdio.h>
        int main(void) { printf("%d", *(int*)dlsym(dlopen("libplugin.so", RTLD_NOW), "answer")); }
        """,
    )
    shell = Shell(project)
    project.run("gcc", "-shared", "lib/plugin.c", "-o", "lib/libplugin.so")
    project.run("gcc", "main.c", "-Wl,-rpath,$ORIGIN/lib", "-o", "app")
    done = project.run("./app")
    assert (done.stdout, done.stderr) == ("42", "")

    def loaded(**variables):
        maps = project.run("cat", "/proc/self/maps", **variables).stdout
        return sorted(line.split("/")[-1] for line in maps.splitlines() if "r-xp" in line and "/" in line)

    assert loaded() == sorted([*loaded(LD_AUDIT=None), "libsasswrap-audit.so"])
    code = "import sys; result = sys.path, sorted(sys.modules), len(sys.meta_path)"
    assert shell.hooked(code) == shell.plain(code)
    assert project.outcome("-cubin", "k.cu", LD_AUDIT=None) == "miss"
    assert project.outcome("-cubin", "k.cu") == "hit"


@pytest.mark.parametrize("start", ["./app", "./script"])
def test_a_program_with_much_thread_local_storage_still_starts(project, start):
    """With any auditor, glibc sizes that storage before it has seen the libraries."""
    Shell(project)
    for name, size in (("a", 3000), ("b", 200_000)):
        project.write(f"{name}.c", f"__thread char {name}[{size}] = {{7}};")
        project.run("gcc", "-shared", "-fPIC", f"{name}.c", "-o", f"lib{name}.so")
    project.write(
        "main.c",
        """
        #include <stdio.h>
        #include <stdlib.h>
        extern __thread char a[], b[];
        int main(int count, char** words) {
          printf("%d %d %s %s\\n", *a + *b, count, words[0], words[count - 1]), fflush(stdout);
          return system("env | grep GLIBC_TUNABLES");
        }
        """,
    )
    project.run("gcc", "main.c", "-L.", "-la", "-lb", "-Wl,-rpath,$ORIGIN", "-o", "app")
    project.write("script", f"#!{project / 'app'}\n", executable=True)
    project.env["GLIBC_TUNABLES"] = "glibc.malloc.check=0"
    plain, hooked = project.run(start, "x y", LD_AUDIT=None), project.run(start, "x y")
    assert plain.stdout.startswith("14 ") and (hooked.stdout, hooked.stderr) == (plain.stdout, "")


def test_the_settings_keep_other_auditors_and_can_be_taken_twice(project):
    ours = Shell(project).project.env["LD_AUDIT"]
    other = shutil.copy(ours, project / "other.so")
    assert builds.settings(project, "nvrtc", LD_AUDIT=f"{ours}:{other}")["LD_AUDIT"] == f"{other}:{ours}"
