"""Write ir/spirv/table.py from the grammars of SPIRV-Headers: python tools/spirv_table.py INCLUDE/spirv/unified1"""

from __future__ import annotations

import argparse
import json
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

TABLE = Path(__file__).resolve().parents[1] / "driver/sasswrap/ir/spirv/table.py"
SETS = {
    "GLSL.std.450": "glsl.std.450",
    "OpenCL.std": "opencl.std.100",
    "NonSemantic.Shader.DebugInfo.100": "nonsemantic.shader.debuginfo.100",
    "NonSemantic.DebugPrintf": "nonsemantic.debugprintf",
    "OpenCL.DebugInfo.100": "opencl.debuginfo.100",
    "DebugInfo": "debuginfo",
    "SPV_AMD_gcn_shader": "spv-amd-gcn-shader",
    "SPV_AMD_shader_ballot": "spv-amd-shader-ballot",
    "SPV_AMD_shader_explicit_vertex_parameter": "spv-amd-shader-explicit-vertex-parameter",
    "SPV_AMD_shader_trinary_minmax": "spv-amd-shader-trinary-minmax",
}
LETTERS = {
    "IdResultType": "t",
    "IdResult": "r",
    "IdRef": "i",
    "IdScope": "i",
    "IdMemorySemantics": "i",
    "LiteralInteger": "l",
    "LiteralFloat": "f",
    "LiteralString": "s",
    "LiteralContextDependentNumber": "n",
    "LiteralExtInstInteger": "e",
    "LiteralSpecConstantOpInteger": "o",
    "PairLiteralIntegerIdRef": "n+i",
    "PairIdRefLiteralInteger": "i+l",
    "PairIdRefIdRef": "i+i",
}
AHEAD_OF_THE_GRAMMAR = {"TensorAddressingOperands": {4: "4:DecodeVectorFunc:i"}}
"""glslang 16 writes this already, for SPV_NV_cooperative_matrix_decode_vector."""
HEAD = '''"""SPIR-V's grammar, written by tools/spirv_table.py. `grammar.py` explains the notation."""

# From the SPIRV-Headers grammar {version}. Copyright 2014-2024 The Khronos Group Inc. MIT licence.
'''


def layout(operands: list[dict[str, str]], core_kinds: set[str]) -> str:
    """An extended set's own enumerations become plain words."""
    return ",".join(
        LETTERS.get(kind := operand["kind"], kind if kind in core_kinds else "w") + operand.get("quantifier", "")
        for operand in operands
    )


def instruction_rows(instructions: list[dict[str, Any]], core_kinds: set[str]) -> list[str]:
    return [
        f"{row['opcode']}:{row['opname'].removeprefix('Op')}:{layout(row.get('operands', []), core_kinds)}"
        for row in instructions
    ]


def enumerant_rows(kind: dict[str, Any], core_kinds: set[str]) -> list[str]:
    rows = dict(AHEAD_OF_THE_GRAMMAR.get(kind["kind"], {}))
    for row in kind["enumerants"]:
        value = int(str(row["value"]), 0)
        rows[value] = f"{value}:{row['enumerant']}:{layout(row.get('parameters', []), core_kinds)}"
    return [rows[value] for value in sorted(rows)]


def paragraph(words: Iterable[str]) -> str:
    return '"""\n' + textwrap.fill(" ".join(words), 120, break_long_words=False, break_on_hyphens=False) + '\n"""'


def mapping(name: str, groups: dict[str, list[str]]) -> str:
    return f"{name} = {{\n" + "".join(f'    "{key}": {paragraph(rows)},\n' for key, rows in groups.items()) + "}"


def generate(folder: Path) -> str:
    core = json.loads((folder / "spirv.core.grammar.json").read_text())
    enumerations = [kind for kind in core["operand_kinds"] if "enumerants" in kind]
    kinds = {kind["kind"] for kind in enumerations}
    sets = {
        name: json.loads((folder / f"extinst.{stem}.grammar.json").read_text())["instructions"]
        for name, stem in SETS.items()
    }
    classes: dict[str, list[str]] = {}
    for row in core["instructions"]:
        if row["class"] not in ("@exclude", "Reserved"):
            classes.setdefault(row["class"], []).append(row["opname"].removeprefix("Op"))
    parts = [
        HEAD.format(version="{major_version}.{minor_version}, revision {revision}".format(**core)),
        f"INSTRUCTIONS = {paragraph(instruction_rows(core['instructions'], kinds))}",
        mapping("CLASSES", classes),
        f"MASKS = {paragraph(kind['kind'] for kind in enumerations if kind['category'] == 'BitEnum')}",
        mapping("ENUMERATIONS", {kind["kind"]: enumerant_rows(kind, kinds) for kind in enumerations}),
        mapping("SETS", {name: instruction_rows(rows, kinds) for name, rows in sets.items()}),
    ]
    return "\n".join(parts) + "\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grammars", type=Path)
    TABLE.write_text(generate(parser.parse_args().grammars))
