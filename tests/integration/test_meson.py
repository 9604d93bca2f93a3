"""`sasswrap env meson`, under the real Meson."""

import pytest

from support import builds
from support.project import Project
from support.toolkits import need


def set_up(project, *options, outer=None):
    """Returns the command that builds."""
    native = project.run("sasswrap", "env", "meson", *options, XDG_DATA_HOME=project.base / "data").stdout
    project.env["SASSWRAP_NVCC"] = None  # The native file has it.
    project.write("sasswrap.ini", native.replace("cuda = [", f"cuda = ['{outer}', ") if outer else native)
    command = (need("meson"), "setup", project.base / "build", "--native-file", "sasswrap.ini")
    project.run(*command, SASSWRAP_REPORT_DIR=project.base / "probes")
    assert not (project.base / "probes").exists()
    return need("ninja"), "-C", project.base / "build"


def test_example(project):
    builds.copy_example(project, "meson")
    builds.follows_the_config(project, set_up(project), project.base / "build/app", "no work to do")


def test_find_program_gets_the_wrapper_and_a_named_config(project):
    need("glslc")
    project.write(
        "meson.build",
        """
        project('example')
        custom_target(input: 'a.frag', output: 'a.spv', depfile: 'a.d', build_by_default: true,
                      command: [find_program('glslc'), '@INPUT@', '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@'])
        """,
    )
    project.write("a.frag", builds.SHADER.lstrip())
    project.write("scale.glsl", "#define SCALE 1.25\n")
    build = set_up(project, "--config", project.write("my passes.toml", builds.PROMOTE))
    project.run(*build)
    assert not builds.has_variables(project, project.base / "build/a.spv")
    builds.edit(project, "my passes.toml", "")
    project.run(*build)
    assert builds.has_variables(project, project.base / "build/a.spv")


@pytest.mark.slow
def test_under_ccache(project):
    builds.copy_example(project, "meson")
    builds.select(project, "hot")
    with builds.outer_cache(project, "ccache"):
        build, app = set_up(project, outer="ccache"), project.base / "build/app"
        plain = builds.follows_the_config(project, build, app, "no work to do")
        for function in ("hot", "cold"):  # ccache has both now, and their depfiles.
            builds.select(project, function)
            project.run(*build)
            assert builds.patched(plain, app) == {function}
        assert "preprocessed_cache_hit\t2" in project.run("ccache", "--print-stats").stdout


@pytest.mark.slow
def test_under_sccache(tmp_path):
    """Meson adds an sccache that it finds, but not to a compiler from a native file."""
    project = Project(tmp_path, "12.9")
    builds.copy_example(project, "meson")
    with builds.outer_cache(project, "sccache"):
        refused = project.run(*set_up(project, outer="sccache"), status=None)
        assert refused.returncode and "Take sccache off" in refused.stdout
        project.run("rm", "-r", project.base / "build")
        builds.follows_the_config(project, set_up(project), project.base / "build/app", "no work to do")
