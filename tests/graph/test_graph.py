"""A graph is a value, and patching is a function of it."""

import dataclasses
import pickle

import pytest

from sasswrap.compilers import invocation
from sasswrap.graph.actions import Command
from sasswrap.graph.child import ask_afresh
from sasswrap.patching.rewrite import rewrite, sources_of
from support import amd
from support.project import gencode
from support.toolkits import need


def graph_of(project, monkeypatch, name, tool, *args):
    monkeypatch.chdir(project.dir)
    scratch = str(project.tmp)
    return invocation.parse(name, list(args)).graph(str(tool), scratch, lambda q: ask_afresh(q, scratch)[0])


def outline(graph):
    return [a.name if isinstance(a, Command) else type(a).__name__ for a in graph.actions]


@pytest.mark.parametrize("name", ["nvcc", "clang", "glslc"])
def test_graph_is_the_same_each_time_and_can_be_sent(project, monkeypatch, name):
    source = project.write({"nvcc": "k.cu", "clang": "k.hip", "glslc": "k.comp"}[name], "").name
    tool = {"nvcc": project.nvcc, "clang": amd.Compiler(project, "clang").real, "glslc": need("glslc")}[name]
    flags = ["--offload-arch=gfx90a", "-nogpuinc", "-nogpulib"] * (name == "clang")
    first, second = (graph_of(project, monkeypatch, name, tool, "-c", "-MD", source, *flags) for _ in range(2))
    assert first == second == pickle.loads(pickle.dumps(first)) and hash(first) == hash(second)
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.actions[1].inputs = ()


def test_passes_go_on_the_edges_that_carry_their_images(project, monkeypatch):
    project.write("k.cu", "")
    graph = graph_of(project, monkeypatch, "nvcc", project.nvcc, "-c", "k.cu", *gencode(80, 90))
    assert rewrite(graph, {}, str(project.tmp), splices=True) == graph
    patched = rewrite(graph, {"k.cu": frozenset({"cubin"})}, str(project.tmp), splices=True)
    names = outline(patched)
    assert [names[n - 1] for n, name in enumerate(names) if name == "RunPasses"] == ["ptxas", "ptxas"]
    assert [names[n + 1] for n, name in enumerate(names) if name == "Splice"] == ["fatbinary", "host compile"]
    assert sources_of(graph)["k.o"] == ["k.cu"]
    waits = graph.prerequisites()
    first, second = (number for number, name in enumerate(outline(graph)) if name == "ptxas")
    assert first not in waits[second]
