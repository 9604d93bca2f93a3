"""`sasswrap cache explain` names what changed, and `cache stats` what was saved."""

import shutil

from support.project import APPLY, SHOW, kernel, mark


def reasons(project, path="src/m.c"):
    found = project.json("cache", "explain", path)["reasons"]
    return [(item["kind"], item["name"].removeprefix(f"{project.dir}/"), item["change"]) for item in found]


def test_each_kind_of_change_is_named(project):
    project.write("src/m.c", "#include <h.h>\n" + SHOW)
    project.write("last/h.h", '#define M "a"')
    script = f'#!/bin/sh\nexec {shutil.which("gcc")} "$@"\n'
    args = ["-Ifirst", "-Ilast", "-ccbin", project.write("cc", script, executable=True)]
    mark(project, *args)
    assert reasons(project) == [("history", "src/m.c", "has no earlier compile on record")]
    for name, text, wanted in (
        ("last/h.h", '#define M "b"', ("header", "last/h.h", "changed")),
        ("first/h.h", '#define M "c"', ("header", "first/h.h", "appeared")),
        ("src/m.c", "#include <h.h>\n\n" + SHOW, ("source", "src/m.c", "changed")),
        ("cc", script + "\n", ("tool", "cc", "changed")),
    ):
        project.write(name, text)
        mark(project, *args)
        assert reasons(project) == [wanted]
    mark(project, *args, "-O2")
    assert reasons(project) == [("flag", "-O2", "was added")]
    mark(project, *args)
    assert project.run("sasswrap", "cache", "explain", "src/m.c").stdout == "src/m.c: the last compile was a hit\n"
    mark(project, *args, CPATH="/some/secret")
    assert reasons(project) == [("variable", "CPATH", "is new")]
    assert "variable CPATH is new" in project.run("sasswrap", "cache", "explain").stdout
    project.wrap("-c", "src/m.c", *args, "--keep")
    assert "not cached: more files" in project.run("sasswrap", "cache", "explain", "m.c", cwd="src").stdout
    assert "no compile of other.c" in project.fails("sasswrap", "cache", "explain", "other.c")


def test_pass_that_changed_is_named_and_time_is_counted(project):
    project.write("k.cu", kernel("hot"))
    project.write("note.txt", "one")
    other = '[[pass]]\nname = "budget"\nmax_registers = 99\ninputs = "note.txt"\n'
    for config in (other + APPLY, other + APPLY + "max_stall = 3"):
        assert project.json("cache", "stats")["seconds_saved"] == 0
        project.configure(config)
        project.wrap("-cubin", "k.cu")
    assert reasons(project, "k.cu") == [("config", "sasswrap.toml", "changed"), ("pass", "natural-yield", "changed")]
    explained = project.json("cache", "explain", "k.cu")
    assert (explained["ran"], explained["reused"]) == (["passes"], ["preprocess", "cicc", "ptxas"])
    stats = project.json("cache", "stats")
    assert stats["steps"] == {"run": 5, "reused": 3} and stats["seconds_saved"] > 0
    project.write("note.txt", "two")
    project.wrap("-cubin", "k.cu")
    assert reasons(project, "k.cu") == [("pass file", "note.txt", "changed")]
