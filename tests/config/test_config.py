"""Finding and reading the config, through the commands that users run."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sasswrap.config import schema
from sasswrap.config.document import Document
from sasswrap.errors import Error
from support.project import APPLY, REPORT


def rewritten(project, built, *args, source=None, **options):
    """The functions that `sasswrap-ptxas` patches."""
    record = project.record("-arch=sm_86", source or built / "k.ptx", *args, program="sasswrap-ptxas", **options)
    return {finding["function"] for finding in record["findings"] if finding["outcome"] == "rewrote"}


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbf" + APPLY.encode(),
        APPLY.replace("\n", "\r\n").encode(),
        APPLY.encode("utf-16"),
        REPORT + 'mode = "Apply"',
        REPORT + 'mode = " APPLY "',
        *(
            APPLY + f"sm = {sm}"
            for sm in ('"SM_86"', "86", '"86"', "8.6", "[80, 86]", '"sm86"', '"compute_86"', '"8*"')
        ),
        APPLY + 'arch = ["Sm_8?"]',
        'requires = ">=0.1"\nplugins = []\n[cache]\nmax_size = "1.5GiB"\nbase_dir = ["."]\n' + APPLY,
    ],
)
def test_reads_as_meant(project, built, text):
    project.configure(text)
    assert rewritten(project, built) == {"hot", "cold"}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('# a\n\nplugin = "x"\n', 3, "unknown key 'plugin'. Did you mean 'plugins'?"),
        ('[[passes]]\nname = "budget"', 1, "Did you mean 'pass'?"),
        ('[pass]\nname = "budget"', 1, "double brackets"),
        (
            APPLY + '\n[[pass]]\nname = "natural-yeild"',
            6,
            "unknown pass 'natural-yeild'. Did you mean 'natural-yield'?",
        ),
        ('[[pass]]\nnmae = "budget"', 2, "Did you mean 'name'?"),
        (APPLY + '\n[[pass]]\nmode = "apply"', 5, "no name"),
        (APPLY + "max_stall = 1\n" + APPLY + "# max_stal = 1\nmax_stal = 2", 9, "Did you mean 'max_stall'?"),
        (REPORT + 'fn = [\n"mdoe = 1",\n]\nmdoe = "apply"', 6, "Did you mean 'mode'?"),
        (REPORT + 'mode = "aply"', 3, "Did you mean 'apply'?"),
        (REPORT + "mode = true", 3, "mode must be"),
        (REPORT + 'max_stall = "2"', 3, "max_stall must be a whole number"),
        (REPORT + "max_stall = true", 3, "max_stall must be a whole number"),
        (REPORT + "max_stall = 12", 3, "1 to 11"),
        (REPORT + 'flag = "-G"', 3, "when or unless"),
        (REPORT + 'unless = { flags = "-G" }', 3, "Did you mean 'flag'?"),
        (REPORT + '[pass.when]\nfn = "a"\ndefin = "X"', 5, "Did you mean 'define'?"),
        (REPORT + 'when = { compiler = "new" }', 3, "version range"),
        (REPORT + "fn = []", 3, "matches nothing"),
        (REPORT + "fn = 3", 3, "list of strings"),
        (REPORT + 'sm = "sm_80,sm_86"', 3, "no architecture"),
        (APPLY + 'sm = ["sm_61"]', 4, "names only sm_61"),
        (APPLY + 'sm = ["sm_5*", "sm_990"]', 4, "cannot edit"),
        (APPLY + 'unless = { sm = "*" }', 4, "leaves only architectures that sasswrap cannot edit"),
        (REPORT + 'id = "a"\n' + REPORT + 'id = "a"', 6, "taken"),
        (REPORT + 'inputs = "absent.json"', 3, "absent.json does not exist"),
        ('[[pass]]\nname = "budget"', 1, "must be set"),
        ('[[pass]]\nname = "command"', 1, "needs the option run"),
        ('[[pass]]\nname = "command"\nrun = ["fix", "{input}"]', 3, "unknown placeholder {input}"),
        ('[cache]\nmax_sise = "1G"', 2, "Did you mean 'max_size'?"),
        ('[cache]\nmax_size = "lots"', 2, "a size such as"),
        ('[tools]\nnvc = "x"', 2, "Did you mean 'nvcc'?"),
        ('plugins = "absent"', 1, "does not exist"),
        ('future = 1\nrequires = ">=99"\n[cache]\nnewer = 1', 2, "requires sasswrap >=99"),
        ("\r\n\r\n[[pass]]\r\nname = natural-yield\r\n", 4, "invalid TOML"),
        (REPORT + "mode = apply", 3, "Put text in quotes."),
        (REPORT + "required = True # why", 3, "in lower case."),
        ('[cache]\nmax_size = "1G"\n[cache]\nbase_dir = "."', 3, "under the first header"),
        ('base_dir = "."', 1, "It belongs under [cache]."),
        (REPORT + 'base_dir = "."', 3, "It belongs under [cache]."),
        (REPORT + 'plugins = ["mine"]', 3, "It belongs at the top"),
        ('mode = "apply"', 1, "It belongs under a [[pass]] header."),
        (REPORT + 'kernel = "hot"', 3, "selects kernels with fn."),
        (b"\n# caf\xe9", 2, "not UTF-8"),
    ],
)
def test_broken_config_fails_the_build_with_file_and_line(project, text, line, words):
    project.write("a.c", "int a;")
    config = project.configure(text)
    message = project.fails("sasswrap-nvcc", "-c", "a.c")
    assert f"{config}:{line}: " in message and words in message
    assert not (project / "a.o").exists()


def test_messages_survive_an_ascii_locale(project, built):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}
    project.configure('[[pass]]\nname = "büdget"')
    assert "Did you mean 'budget'?" in project.fails("sasswrap-nvcc", "-c", "a.c", **ascii_only)
    project.configure(REPORT + 'id = "für"')
    assert "would rewrite" in project.run("sasswrap", "apply", built / "k.cubin", **ascii_only).stdout


def test_block_that_matches_nothing_is_pointed_out(project, built):
    project.configure(APPLY + 'fn = "hot"\n' + APPLY + 'fn = "COLD"')
    said = project.run("sasswrap", "apply", built / "k.cubin", "-o", "out").stdout
    assert "block 2, pass natural-yield, matched nothing" in said and "block 1" not in said


def test_config_over_the_limit(project):
    project.configure("#" * (1 << 20) + "\n")
    assert "1 MiB" in project.fails("sasswrap", "passes")


def test_search_order(project, built):
    source = project.write("../elsewhere/src/k.ptx", (built / "k.ptx").read_bytes())

    def found(*args, **variables):
        return project.record("-arch=sm_86", source, *args, program="sasswrap-ptxas", **variables)["config"]

    assert found() is None
    assert "SASSWRAP_REQUIRE_CONFIG" in project.fails("sasswrap-ptxas", source, SASSWRAP_REQUIRE_CONFIG=1)
    assert found() is None
    assert str(project.configure("")) == found(SASSWRAP_REQUIRE_CONFIG=1, SASSWRAP_CONFIG="")
    above = project.write("../elsewhere/pyproject.toml", APPLY.replace("[[pass]]", "[[tool.sasswrap.pass]]")).resolve()
    project.write("../elsewhere/src/pyproject.toml", '[project]\ndependencies = ["sasswrap"]')
    assert found() == str(above) and rewritten(project, built, source=source) == {"hot", "cold"}
    assert str(project.write("../elsewhere/sasswrap.toml", "").resolve()) == found()
    assert str(project.write("env.toml", "")) == found(SASSWRAP_CONFIG="env.toml")
    assert str(project.write("arg.toml", "")) == found("--sasswrap-config=arg.toml", SASSWRAP_CONFIG="env.toml")
    assert "absent.toml" in project.fails("sasswrap-ptxas", source, SASSWRAP_CONFIG="absent.toml")


def test_error_in_pyproject_has_its_line(project):
    project.write("pyproject.toml", '[project]\nname = "x"\n\n[[tool.sasswrap.pass]]\nname = "x"')
    assert "pyproject.toml:5: unknown pass" in project.fails("sasswrap-nvcc", "-c", "a.c")
    project.write("pyproject.toml", "[tool.sasswrap]\nplugins = [")
    assert "invalid TOML" in project.fails("sasswrap-nvcc", "-c", "a.c")


def test_each_source_has_its_own_config(project, built):
    for folder, config in (("a", APPLY + 'fn = "hot"'), ("b", APPLY + 'fn = "cold"')):
        project.write(f"{folder}/{folder}.ptx", (built / "k.ptx").read_bytes())
        project.write(f"{folder}/sasswrap.toml", config)
    findings = project.record("-arch=sm_80", "-cubin", "a/a.ptx", "b/b.ptx")["findings"]
    assert {(finding["image"], finding["function"]) for finding in findings} == {
        ("a/a.ptx", "hot"),
        ("b/b.ptx", "cold"),
    }


def test_config_in_a_world_writable_folder_is_refused_even_after_a_hit(project, built):
    project.configure(APPLY)
    assert rewritten(project, built)
    project.dir.chmod(0o1777)
    message = project.fails("sasswrap-ptxas", "-arch=sm_86", built / "k.ptx")
    assert "world-writable" in message and "SASSWRAP_TRUST" in message
    assert rewritten(project, built, SASSWRAP_TRUST=project.dir)
    assert rewritten(project, built, SASSWRAP_CONFIG="sasswrap.toml")
    project.fails("sasswrap-ptxas", "-arch=sm_86", built / "k.ptx", SASSWRAP_TRUST=str(project.dir)[:-1])


def test_config_must_belong_to_the_user_or_the_sources_owner(project, built):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    source = project.write("k.ptx", (built / "k.ptx").read_bytes())
    os.chown(project.configure(APPLY), 4321, 4321)
    assert "belongs to neither" in project.fails("sasswrap-ptxas", "-arch=sm_86", source)
    os.chown(source, 4321, 4321)
    assert rewritten(project, built, source=source)


def test_switches(project, built):
    project.configure(APPLY + 'id = "first"\nfn = "hot"\n' + APPLY + 'fn = "cold"')
    assert rewritten(project, built, SASSWRAP_SKIP="first") == {"cold"}
    assert rewritten(project, built, SASSWRAP_SKIP="x,natural-yield") == set()
    assert rewritten(project, built, SASSWRAP_DISABLE="0") == {"hot", "cold"}
    command = ("sasswrap-ptxas", "-arch=sm_86", built / "k.ptx")
    for _ in range(2):
        assert project.run(*command, SASSWRAP_LOG="log").stderr == ""
    assert (project / "log").read_text().count("hot: rewrote") == 2
    assert "SASSWRAP_DISABLE" in project.fails(*command, SASSWRAP_DISABLE="maybe")
    project.configure("broken")
    project.run(*command, "-o", "off.cubin", "--sasswrap-config=sasswrap.toml", SASSWRAP_DISABLE=1)
    project.run(project.env["SASSWRAP_PTXAS"], *command[1:])
    assert (project / "off.cubin").read_bytes() == (project / "elf.o").read_bytes()


KEYS = ["name", "mode", "sm", "arch", "fn", "file", "when", "unless", "flag", "compiler", "id", "inputs", "required"]
SCALARS = st.sampled_from(['"budget"', '"apply"', '"sm_8*"', '""', '">=1"', "86", "8.6", "true", "1979-05-27", "nan"])
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: "[" + ",\n".join(items) + "]")
        | st.tuples(st.sampled_from(KEYS), inner).map(lambda pair: "{%s = %s}" % pair)  # noqa: UP031
    ),
    max_leaves=4,
)
TOP = ["requires", "plugins", "cache", "tools", "pass", "dir", "max_size", "umask", "nvcc", "link_wrapped"]
LINES = st.sampled_from(["[[pass]]", '[[pass]]\nname = "budget"', "[cache]", "[tools]", "[pass.when]"]) | st.tuples(
    st.sampled_from(KEYS + TOP), VALUES
).map(" = ".join)


@given(st.lists(LINES, max_size=6).map(lambda lines: "\n".join(lines).encode()) | st.binary(max_size=40))
def test_any_text_is_read_or_refused_with_a_line(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "generated.toml"
    path.write_bytes(text)
    try:
        config = schema.read(Document(str(path)))
    except Error as error:
        assert 1 <= int(str(error).removeprefix(f"{path}:").partition(":")[0]) <= text.count(b"\n") + 1
    else:
        assert len(config.blocks) >= text.count(b"[[pass]]")
