"""The graph algorithms against their definitions, and the constant folder against numpy."""

import itertools
import random

import numpy
import pytest

from sasswrap.api.fold import convert, fit, fold
from sasswrap.api.graphs import DominatorTree, Loops, find_irreducible, post_dominators, reverse_postorder


def graphs(count):
    for seed in range(count):
        chance = random.Random(seed)
        size = chance.randint(1, 10)
        yield {node: chance.choices(range(size), k=chance.choice([0, 1, 2, 2, 2, 3])) for node in range(size)}


def reached(graph, start, without=None):
    seen, work = set(), [start]
    while work:
        if (node := work.pop()) not in seen and node != without:
            seen.add(node)
            work += graph[node]
    return seen


def collapses(graph):
    """Whether removing self-loops and merging each node into its only predecessor leaves one node."""
    edges = {(a, b) for a in reached(graph, 0) for b in graph[a] if a != b}
    while only := [(a, b) for a, b in edges if b and sum(end == b for _, end in edges) == 1]:
        a, b = only[0]
        edges = {(a if x == b else x, y) for x, y in edges - {(a, b)} if (x, y) != (b, a)}
    return not edges


def test_dominators_and_frontiers_meet_their_definitions():
    for graph in graphs(600):
        tree, nodes = DominatorTree(0, graph), reached(graph, 0)
        assert set(tree.order) == set(tree.preorder()) == nodes
        frontiers = tree.frontiers()
        for above in nodes:
            below = nodes - reached(graph, 0, above)
            assert {node for node in nodes if tree.dominates(above, node)} == below
            assert sorted(frontiers[above]) == sorted({s for node in below for s in graph[node]} - (below - {above}))


def test_post_dominators_meet_their_definition():
    for graph in graphs(300):
        ends, parents = {node for node in graph if not graph[node]}, post_dominators(graph, graph)
        assert set(parents) == {node for node in graph if reached(graph, node) & ends}
        for node in parents:
            chain, at = set(), node
            while at is not None:
                chain.add(at)
                at = parents[at]
            assert chain == {other for other in graph if not reached(graph, node, other) & ends}


def test_loops_are_natural_or_have_a_second_entry():
    irreducible = 0
    for graph in graphs(1500):
        tree = DominatorTree(0, graph)
        found = find_irreducible(tree)
        assert (found is None) == collapses(graph)
        if found:
            irreducible += 1
            assert found.second_entry in graph[found.source] and found.source not in found.loop
            assert found.header != found.second_entry
            assert all(reached(graph, node) >= {found.header, found.second_entry} for node in found.loop)
            continue
        loops = Loops(tree)
        for header, latches in loops.latches.items():
            body = {header} | {node for node in tree.order if reached(graph, node, header) & set(latches)}
            assert {node for node in tree.order if loops.contains(header, node)} == body
    assert irreducible > 100


def test_an_earlier_successor_comes_first():
    assert reverse_postorder("a", {"a": "bc", "b": "d", "c": "d"}) == list("abcd")


def test_a_long_graph_needs_no_recursion():
    graph = {node: [node + 1, max(0, 9999 - node) if node >= 5000 else node + 1] for node in range(10000)}
    tree = DominatorTree(0, graph)
    assert find_irreducible(tree) is None
    assert Loops(tree).parent[4999] == 4998


EDGES = [0, 1, 2, 7, 8, 100, 127, 128, 129, 200, 254, 255]
JUDGES = {
    numpy.uint8: {"add": "add", "sub": "subtract", "mul": "multiply", "udiv": "floor_divide", "umod": "mod"}
    | {"xor": "bitwise_xor", "ult": "less", "uge": "greater_equal", "umin": "minimum", "eq": "equal"}
    | {"shl": "left_shift", "lshr": "right_shift"},
    numpy.int8: {"srem": "fmod", "smod": "mod", "ashr": "right_shift", "slt": "less", "sge": "greater_equal"}
    | {"smax": "maximum", "sdiv": "true_divide"},
}


@pytest.mark.parametrize("kind", JUDGES)
def test_folding_equals_numpy_or_is_undefined(kind):
    for (operation, judge), a, b in itertools.product(JUDGES[kind].items(), EDGES, EDGES):
        divides = operation[1:] in ("div", "mod", "rem")
        overflows = divides and kind is numpy.int8 and (a, b) == (128, 255)
        if overflows or (divides and not b) or (operation in ("shl", "lshr", "ashr") and b >= 8):
            assert fold(operation, [a, b], 8) is None
        else:
            expected = getattr(numpy, judge)(*numpy.array([a, b]).astype(kind))
            assert fold(operation, [a, b], 8) == int(expected) % 256, (operation, a, b)


def test_bools_and_conversions():
    assert [fold("not", [value], 1) for value in (0, 1)] == [1, 0]
    assert (convert(0x80, 8, 16, True), convert(0x80, 8, 16, False), convert(0x1234, 16, 8, True)) == (0xFF80, 128, 52)


@pytest.mark.parametrize(
    ("kind", "bits", "good", "bad"),
    [
        ("bool", 1, [True, False, 0, 1], [2, 1.0, "true", [True]]),
        ("int", 8, [-128, 127], [128, -129, 1.5, True]),
        ("uint", 32, [0, 2**32 - 1], [-1, 2**32]),
        ("float", 32, [1, 0.1, 3.4028235e38, float("inf")], [1e39, 10**400, True]),
        ("float", 16, [65504], [70000.0]),
    ],
)
def test_what_fits_a_type(kind, bits, good, bad):
    assert [fit(value, kind, bits) for value in good] == good
    assert [fit(value, kind, bits) for value in bad] == [None] * len(bad)
