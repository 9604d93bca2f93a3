"""Which NVIDIA architectures can be edited."""

from __future__ import annotations

from sasswrap.containers.image import Image

# Each of these was checked against nvdisasm. A number in between is not assumed to match its neighbours.
EDITABLE = (70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 107, 110, 120, 121)
EDITABLE_NAMES = tuple(f"sm_{sm}{suffix}" for sm in EDITABLE for suffix in ("", "a", "f"))


def number(arch: str) -> int:
    return int(arch.removeprefix("sm_").rstrip("af"))


def why_uneditable(arch: str) -> str | None:
    if number(arch) in EDITABLE:
        return None
    if number(arch) < EDITABLE[0]:
        return f"{arch} is older than sm_70, and its instructions are not 128-bit words"
    return f"{arch} is newer than the architectures that this sasswrap knows"


def linkable_for(targets: list[str], is_machine_code: bool) -> list[str]:
    """What code for `targets` can be linked for: IR for any later chip, and cubins within their family."""
    lowest = [number(arch) for arch in targets]
    return [
        name
        for name in EDITABLE_NAMES
        if any(sm < number(name) and (not is_machine_code or sm // 10 == number(name) // 10) for sm in lowest)
    ]


def lost_at_link(image: Image) -> bool:
    """From sm_100 on, nvlink rebuilds the code from other sections and drops edits without a word."""
    return not image.final and number(image.arch) >= 100
