"""What a newcomer mistypes gets one paragraph that leads on, and destroys nothing."""

import shutil

import pytest
import tomli

from support.project import APPLY


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("inspcet k.o", "Did you mean 'inspect'?"),
        ("frobnicate", "`sasswrap --help` lists the verbs"),
        ("stats", "run `sasswrap cache stats`"),
        ("-s", "run `sasswrap cache stats`"),
        ("--verison", "Did you mean '--version'?"),
        ("--json inspect k.o", "`sasswrap inspect --json ...`"),
        ("inspect k.o --srot spills", "unknown option '--srot'. Did you mean '--sort'?"),
        ("inspect k.o -sort=spills", "unknown option '-sort'. Did you mean '--sort'?"),
        ("inspect k.o --verbose", "unknown option '--verbose'. See `sasswrap inspect --help`."),
        ("inspect k.o --sort spill", "Did you mean 'spills'?"),
        ("diff a b --fail-on spills occupancy", "with commas, and no spaces"),
        ("passes budget", "'budget' is one too many"),
        ("cache explain --json absent.cu", "no compile of absent.cu"),
        ("cache stat", "Did you mean 'stats'?"),
        ("cache explain absent.cu", "Give its path from this folder."),
        ("tune", "--build, --bench. See `sasswrap tune --help`."),
        ("apply --check .", "Name the programs and libraries"),
        ("verify .", ". is a folder"),
    ],
)
def test_command_line(project, command, words):
    assert words in project.fails("sasswrap", *command.split())


def test_save_replaces_a_baseline_and_no_other_file(project, built):
    """The shell makes this of `sasswrap inspect --save *.o`."""
    shutil.copy(built / "k.o", project / "a.o")
    assert "a.o is no baseline" in project.fails("sasswrap", "inspect", "--save", "a.o", built / "k.o")
    assert (project / "a.o").read_bytes() == (built / "k.o").read_bytes()
    project.write("saved", "")
    for name in ("hot", "cold"):
        project.run("sasswrap", "inspect", "a.o", "--fn", name, "--save", "saved")
        assert name in (project / "saved").read_text()


def test_a_build_folder_in_the_place_of_the_records(project):
    assert "put --build before it" in project.run("sasswrap", "report", ".", "--check", status=1).stdout


def test_a_part_of_a_name_is_no_glob(project, built):
    assert "must match a whole name" in project.run("sasswrap", "inspect", built / "k.o", "--fn", "ho").stdout


def test_a_build_folder_is_read_without_the_probes_of_cmake(project, built):
    for name in ("4.1.2/CompilerIdCUDA/a.o", "app.dir/k.o"):
        project.write(f"build/CMakeFiles/{name}", (built / "k.o").read_bytes())
    for folder in ("build", "build/"):
        kernels = project.json("inspect", folder, "--sort", "name")["kernels"]
        assert {kernel["file"] for kernel in kernels} == {"CMakeFiles/app.dir/k.o"}


def test_the_defaults_of_passes_can_be_pasted(project):
    lines = project.run("sasswrap", "passes").stdout.splitlines()
    defaults = [tomli.loads(f"a = {line.split('; default ')[1]}")["a"] for line in lines if "; default " in line]
    assert ["-O"] in defaults and False in defaults


def test_doctor_tells_of_a_misspelt_variable(project):
    variables = {"SASSWRAP_CACHEDIR": "a", "SASSWRAP_BASEDIR": "b", "SASSWRAP_EXECUTABLE": "c"}
    warnings = project.json("doctor", "ptxas", **variables)["warnings"]
    meant = [text.split()[-1] for text in warnings if "reads no variable" in text]
    assert meant == ["SASSWRAP_CACHE_BASE_DIR?", "SASSWRAP_CACHE_DIR?"]


def test_a_link_is_not_blamed_on_the_cache(project):
    project.configure(APPLY)
    project.write("m.c", "int main() {}")
    for _ in range(2):
        project.wrap("m.c", "-o", "app", "-cudart=none", "--no-device-link")
    told = project.json("cache", "explain", "m.c")
    assert (told["cache"], told["reasons"]) == ("link", [])
