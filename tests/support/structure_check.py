"""SPIR-V's rules for structure, from their definitions and with none of sasswrap. spirv-val skips them for kernels."""

import re
import struct

from support.spirv_tools import disassemble


def without_merges(code):
    words, kept, at = struct.unpack(f"<{len(code) // 4}I", code), [], 5
    while at < len(words):
        if words[at] & 0xFFFF not in (246, 247):
            kept += words[at : at + (words[at] >> 16)]
        at += words[at] >> 16
    return struct.pack(f"<{5 + len(kept)}I", *words[:5], *kept)


class Listing:
    """`functions` has, for each id, the blocks by label. A block is the words of each of its lines."""

    def __init__(self, code):
        text = disassemble(code, "--raw-id")
        self.constants = dict(re.findall(r"^(%\d+) = OpConstant %\d+ (\d+)$", text, re.M))
        self.functions = {}
        for function, body in re.findall(r"^(%\d+) = OpFunction (.*?)^OpFunctionEnd", text, re.M | re.S):
            parts = re.split(r"^(%\d+) = OpLabel\n", body, flags=re.M)
            blocks = zip(parts[1::2], parts[2::2], strict=True)
            self.functions[function] = {label: list(map(str.split, lines.splitlines())) for label, lines in blocks}


def targets(block):
    op, *operands = block[-1]
    return {"OpBranch": operands, "OpBranchConditional": operands[1:3], "OpSwitch": operands[1::2]}.get(op, [])


def _merge(block):
    return [word for word in block[-2] if word[0] == "%"] if block[1:] and block[-2][0].endswith("Merge") else []


def _reached(edges, without=None):
    seen, work = set(), [next(iter(edges))]
    while work:
        if (label := work.pop()) not in seen and label != without:
            seen.add(label)
            work += edges[label]
    return seen


def faults(blocks, for_wgsl=False):
    """What is wrong with one function."""
    if not blocks:
        return
    edges = {label: targets(block) + _merge(block) for label, block in blocks.items()}
    live = _reached(edges)
    below = {label: live - _reached(edges, label) for label in live}
    merges = {label: _merge(blocks[label]) for label in live if _merge(blocks[label])}
    if len({ends[0] for ends in merges.values()}) < len(merges):
        yield "a merge block is shared"
    inside = {header: below[header] - below[ends[0]] for header, ends in merges.items()}
    forward = {label: [target for target in edges[label] if label not in below[target]] for label in live}
    while ends := {label for label, onward in forward.items() if forward.keys().isdisjoint(onward)}:
        forward = {label: onward for label, onward in forward.items() if label not in ends}
    if forward:
        yield "a loop has two entries"
    for label in live:
        latches = [source for source in below[label] if label in targets(blocks[source])]
        ends = merges.get(label, [])
        if len(latches) != len(ends[1:]) or (latches and latches[0] not in below[ends[1]]):
            yield f"the back edges to {label} do not fit its merge instruction"
        if not below[label].issuperset(ends):
            yield f"{label} does not dominate its merge block"
        around = sorted((header for header in merges if label in inside[header]), key=lambda h: len(inside[h]))
        exits = _exits(blocks, [(header, merges[header]) for header in around], for_wgsl)
        if not ends and (blocks[label][-1][0] == "OpSwitch" or len(set(targets(blocks[label])) - exits) > 1):
            yield f"{label} chooses with no merge instruction"
        for target in set(targets(blocks[label])) - exits:
            if around and target not in inside[around[0]]:
                yield f"{label} leaves {around[0]} for {target}"


def _exits(blocks, around, for_wgsl):
    exits, in_switch = {ends[0] for _, ends in around[:1]}, False
    for header, ends in around:
        if len(ends) == 2:
            return exits | {header, *ends[in_switch and for_wgsl :]}
        if blocks[header][-1][0] == "OpSwitch" and not in_switch:
            exits, in_switch = exits | {ends[0]}, True
    return exits


def same_paths(old, new, constants):
    """Whether each edge of the old blocks still leads to the same one, through whatever flags and guards."""
    for label in _reached({label: targets(block) for label, block in old.items()}) if old else ():
        for place, target in enumerate(targets(old[label])):
            if _follow(old, new, dict(constants), label, place) != target:
                return False
    return True


def _follow(old, new, known, label, place):
    while True:
        op, *operands = new[label][-1]
        onward = targets(new[label])
        if op == "OpBranchConditional" and operands[0] in known:
            place_here = 0 if known[operands[0]] else 1
        else:
            place_here = place if len(onward) > 1 else 0
        source, label = label, onward[place_here]
        if label in old:
            return label
        for result, _, op, _, *operands in (line for line in new[label] if line[1:2] == ["="]):
            if op == "OpPhi":
                known[result] = known.get(operands[operands.index(source) - 1])
            else:
                known[result] = (known[operands[0]] == known[operands[1]]) == (op == "OpIEqual")
