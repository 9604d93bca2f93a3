"""What the keys of outer caches must cover."""

from support import builds
from support.project import APPLY, REPORT, kernel


def test_a_depfile_from_ccache_names_a_config_that_only_reports(project):
    project.write("k.cu", kernel("hot"))
    with builds.outer_cache(project, "ccache"):
        project.run("ccache", "sasswrap-nvcc", "-MD", "-MF", "k.d", "-c", "k.cu")
        config = project.configure(REPORT)
        project.run("ccache", "sasswrap-nvcc", "-MD", "-MF", "k.d", "-c", "k.cu")
    assert str(config) in (project / "k.d").read_text()


def test_tritons_key_covers_what_a_plugin_imports(project):
    project.write("plugin.py", "import helper")
    project.configure(f'plugins = "plugin.py"\n{APPLY}')
    versions = set()
    for text in ("LIMIT = 1", "LIMIT = 2"):
        project.write("helper.py", text)
        versions.add(project.run("sasswrap-ptxas", "--version").stdout)
    assert len(versions) == 2
