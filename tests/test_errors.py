import pytest

from sasswrap.errors import suggest

NAMES = ["pytorch", "command", "nvcc", "max_registers", "natural-yield", "sm"]


@pytest.mark.parametrize(
    ("word", "name"),
    [("nvc", "nvcc"), ("NVCC", "nvcc"), ("comamnd", "command"), ("max-regster", "max_registers"), ("ms", "sm")],
)
def test_a_near_spelling_is_offered(word, name):
    assert suggest(word, NAMES) == f"Did you mean '{name}'?"


@pytest.mark.parametrize("word", ["nvrtc", "launch-bounds", "fn", "", "yield"])
def test_with_no_near_spelling_the_choices_are_listed(word):
    assert suggest(word, NAMES) == "The choices are command, max_registers, natural-yield, nvcc, pytorch, sm."
