"""A second checkout hits wherever the outputs do not depend on the path, and nowhere else."""

import pytest

from support.project import APPLY, kernel

ONE = "-arch=sm_80"
WARNS = "void warns() { int unused; }\n"


def checkouts(project, text, name="k.cu", roots=("one", "deeper/second")):
    for root in roots:
        project.write(f"{root}/src/{name}", '#include "h.h"\n' + text)
        project.write(f"{root}/include/h.h", "#define VALUE 1\n")
        project.write(f"{root}/sasswrap.toml", '[cache]\nbase_dir = "."\n' + APPLY + 'file = "src/**"\n')
        (project / root / "build").mkdir()
    return roots


def command(project, root, *flags, name="k.cu"):
    """As CMake writes it."""
    top = project / root
    return [ONE, f"-I{top}/include", "-MD", "-c", f"{top}/src/{name}", "-o", "k.o", *(f.format(top) for f in flags)]


def second_build(project, roots, *flags, name="k.cu", **variables):
    """The programs that it starts. Its outputs and messages must be those of an uncached build."""
    first, second = roots
    project.wrap(*command(project, first, *flags, name=name), cwd=f"{first}/build", **variables)
    args, cwd = command(project, second, *flags, name=name), f"{second}/build"
    started = project.started(*args, cwd=cwd, **variables)
    uncached = project.check_against_uncached(*args, outputs=["k.o", "k.d"], cwd=cwd, **variables)
    assert uncached.stderr == project.last.stderr
    return started


def test_second_checkout_starts_no_program(each_toolkit, spy):
    project = each_toolkit.watch(spy)
    roots = checkouts(project, kernel("hot") + WARNS)
    assert second_build(project, roots) == []
    assert f"{project / roots[1]}/src/k.cu" in project.last.stderr
    args, cwd = command(project, roots[1]), f"{roots[1]}/build"
    project.write(f"{roots[1]}/sasswrap.toml", '[cache]\nbase_dir = "."\n' + APPLY + "max_stall = 4")
    assert project.started(*args, cwd=cwd) == []
    project.check_against_uncached(*args, outputs=["k.o"], cwd=cwd)
    for name in ("include/h.h", "src/h.h"):  # The second checkout's own headers count, and so do its absent ones.
        project.write(f"{roots[1]}/{name}", f"#error {name}\n")
        assert f"#error {name}" in project.wrap(*args, cwd=cwd, status=1).stderr


@pytest.mark.parametrize(
    ("roots", "base", "hits"),
    [
        (("a", "b"), "{}", True),
        (("a", "b"), "{0}/a:{0}/b", True),
        (("with space", "other"), None, True),
        (("a", "b"), "/nowhere", False),
    ],
)
def test_ways_to_name_the_base(project, spy, roots, base, hits):
    checkouts(project.watch(spy), "int v = VALUE;", "k.c", roots)
    started = second_build(project, roots, name="k.c", SASSWRAP_CACHE_BASE_DIR=base and base.format(project.dir))
    assert (started == []) == hits


def test_unit_with_a_random_id_that_it_does_not_use(project, spy):
    roots = checkouts(project.watch(spy), kernel("hot", "static") + "static int a = (hot<<<1, 1>>>(0), 1);")
    assert second_build(project, roots) == []


def test_relative_paths_need_a_base_too(project):
    for root in ("a", "b", "c"):
        project.write(f"{root}/k.c", "const char* f = __FILE__;")
    bases = (project.dir, project.dir, None)
    outcomes = [
        project.outcome("-c", "k.c", cwd=c, SASSWRAP_CACHE_BASE_DIR=b) for c, b in zip("abc", bases, strict=True)
    ]
    assert outcomes == ["miss", "hit", "miss"]


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("const char* f = __FILE__;", ""),
        ("__global__ void k(int* p) { *p = sizeof(__FILE__); }", ""),
        ('__global__ void k(int* p) { *p = __builtin_FILE()[sizeof("{}")]; }', ""),
        ("namespace { __global__ void k() {} } void f() { k<<<1, 1>>>(); }", ""),
        ("int f = sizeof(TOP);", '-DTOP=\\"{}\\"'),
        (kernel("hot"), "-rdc=true"),
        (kernel("hot"), "-lineinfo"),
        (kernel("hot"), "-G"),
        (kernel("hot"), "-g"),
    ],
    ids=["file", "size", "builtin", "anonymous", "define", "rdc", "lineinfo", "G", "g"],
)
def test_device_code_that_depends_on_the_path(project, spy, text, flags):
    roots = checkouts(project.watch(spy), text.replace('"{}"', f'"{project.dir}"'))
    assert second_build(project, roots, *flags.split())
    assert (project / roots[0] / "build/k.o").read_bytes() != (project / roots[1] / "build/k.o").read_bytes()


@pytest.mark.parametrize(
    ("text", "flags", "hits"),
    [
        ("int n = sizeof(__FILE__);", "", False),
        ("#include <assert.h>\nvoid f(int a) { assert(a); }", "", False),
        ("int n = sizeof(TOP);", '-DTOP=\\"{}\\"', False),
        ("int n;", "-g", False),
        ("int n;", "-g -gz -fdebug-prefix-map=/usr=.", False),
        ("int n;", "-g -ffile-prefix-map={}=.", True),
        ("int n;", "-g -ffile-prefix-map=ALL=.", False),
    ],
)
def test_host_code_that_may_depend_on_the_path(project, spy, text, flags, hits):
    roots = checkouts(project.watch(spy), text, "k.c", ("a", "longer"))
    flags = flags.replace("ALL", str(project.dir)).split()
    assert (second_build(project, roots, *flags, name="k.c", SASSWRAP_CACHE_BASE_DIR=project.dir) == []) == hits


def test_selector_that_tells_checkouts_apart(project):
    project.configure('[cache]\nbase_dir = "."\n' + APPLY + 'file = "b/**"')
    for root in ("a", "b"):
        project.write(f"{root}/k.cu", kernel("hot"))
        project.wrap(ONE, "-cubin", "k.cu", cwd=root)
    assert (project / "a/k.cubin").read_bytes() != (project / "b/k.cubin").read_bytes()


def test_script_that_takes_its_folder_apart(project):
    for name in ("one", "two"):
        project.write(f"{name}/m.c", 'const char* mark = "MARK_" M;')
        project.write(f"{name}/gcc", '#!/bin/sh\nexec gcc -DM=\\"${PWD##*/}\\" "$@"', executable=True)
        project.wrap("-c", "m.c", "-ccbin", "./gcc", cwd=name, SASSWRAP_CACHE_BASE_DIR=project / name)
        assert f"MARK_{name}".encode() in (project / name / "m.o").read_bytes()
