"""Says what each step of an nvcc compile depends on."""

from __future__ import annotations

import os
import re
import shlex
from functools import partial
from itertools import pairwise

from sasswrap import files
from sasswrap.compilers import depfile, host, ptx_reads
from sasswrap.compilers.nvcc import graph, intermediates, units
from sasswrap.compilers.nvcc.listing import Line, Listing, Role
from sasswrap.counters import Uncacheable
from sasswrap.plan.recipe import HeaderSearch, Reads, Recipe

ROLES = (Role.PREPROCESS, Role.FRONT_END, Role.CICC, Role.ASSEMBLE, Role.PACK, Role.DEVICE_LINK, Role.HOST_COMPILE)
"""The steps that have a recipe."""

_CICC = '"$CICC_PATH/cicc"'
_QUOTED = re.compile(r"""\\.|'[^']*'|"((?:[^"\\]|\\.)*)\"""")
_SIDE_OUTPUT = re.compile(r"--?(keep|time|fdevice-time-trace|dump|xref|list|dot-file|map)\b(?!-device-functions)")
_CICC_HIDES_PATHS = ("-g", "-generate-line-info", "-olto", "-lto", "--emit-optix-ir", "--tile_bc_file_name")
_ONLY_NAMED = {"--orig_src_file_name", "--orig_src_path_name", "--ident"}
_SERIAL = re.compile(r"tmpxft_\w+-\d+_")


def expands(line: Line) -> bool:
    """Whether the shell would make more of the line than its words."""
    text = line.text.removeprefix(_CICC)
    quoted = "".join(re.sub(r"\\.", "", match[1] or "") for match in _QUOTED.finditer(text))
    return bool(re.search(r"[$`]", quoted) or re.search(r"[$`*?~<>|;&]", _QUOTED.sub("", text)))


def of_the_driver(tool: str, text: str) -> Reads:
    """What the dry run `text` depends on. The profile builds on variables, of which the search paths are known."""
    assigned = dict(re.findall(r"^#\$ (\w+)=(.*)", text, re.MULTILINE))
    home = assigned.get("_HERE_")
    host_compilers = re.findall(r"^#\$ (\S+) .* -x c", text.replace('"', ""), re.MULTILINE)
    return Reads(
        programs=[tool, *host_compilers[:1]],
        files=[os.path.join(home, "nvcc"), os.path.join(home, "nvcc.profile")] if home else [],
        variables=[name for name in assigned if name not in ("PATH", "LD_LIBRARY_PATH")],
        opaque=intermediates.PATH_AS_ID in text,
    )


class Recipes:
    def __init__(self, listing: Listing, writers: dict[str, Line], scratch: str, env: dict[str, str]) -> None:
        self._listing, self._writers, self._scratch, self._env = listing, writers, scratch, env
        self._setups: dict[tuple[str, ...], host.Setup] = {}

    def make(self, line: Line, diverted: dict[str, str]) -> Recipe:
        """`diverted` gives the files that are written in place of those that the line names."""
        outputs = graph.outputs(line)
        program = line.words[0].replace("$CICC_PATH", self._env.get("CICC_PATH", ""))
        words = [word for before, word in pairwise(line.words) if not {before, word.partition("=")[0]} & _ONLY_NAMED]
        inputs = [name for word in words for name in graph.names_in(word) if name not in outputs]
        recipe = Recipe(
            [program, *line.words[1:]],
            list(filter(os.path.isfile, dict.fromkeys(inputs))),
            [diverted.get(path, path) for path in outputs],
            reads=lambda _: Reads(),
            has_strays=partial(self._has_strays, list(map(os.path.basename, outputs))),
            mere_spelling=partial(intermediates.mere_spelling, self._scratch),
            embeds=line.role in (Role.PACK, Role.HOST_COMPILE),
        )
        if line.role in (Role.PREPROCESS, Role.HOST_COMPILE):
            self._for_the_host_compiler(line, recipe)
        else:
            self._for_a_toolkit_program(line, recipe)
        mentioned = [name for word in line.words for name in graph.names_in(word)] + recipe.inputs
        recipe.names += [name for name in dict.fromkeys(map(os.path.basename, mentioned)) if _is_temporary(name)]
        return recipe

    def _for_the_host_compiler(self, line: Line, recipe: Recipe) -> None:
        words, option_files = host.with_option_files(line.words)
        host.check_options(words[1:])
        if not line.value("-x"):  # Assembly, which can include files unseen.
            raise Uncacheable("hidden_inputs")
        recipe.inputs += option_files + self._included_by(line)
        recipe.mapped = host.mapped_folders(words)
        recipe.names += intermediates.unit_hashes(self._feeders(line))
        listed = os.path.join(self._scratch, f"headers-{self._listing.lines.index(line)}.d")
        recipe.work = ["/bin/sh", "-c", f"{line.text} -MD -MF {shlex.quote(listed)}"]
        compiles = line.role is Role.HOST_COMPILE
        # Where no line marker stops it, clang puts a checksum of each included file in the debug info.
        recipe.embeds &= bool(self._feeders(line)) or not host.makes_debug_info(words)

        def reads(messages: bytes) -> Reads:
            if (common := _without_unit(words)) not in self._setups:
                self._setups[common] = host.ask(list(common), self._scratch, self._env)
            if not os.path.isfile(listed):
                raise Uncacheable("unknown_host_compiler")
            setup, used = self._setups[common], depfile.prerequisites(files.read(listed))
            if any(path.startswith(self._scratch) and path not in recipe.inputs for path in used):
                raise Uncacheable("hidden_inputs")
            return Reads(
                programs=[words[0], *setup.programs],
                files=host.quoted_files(messages),
                searches=[HeaderSearch(used, setup.folders, host.forced_includes(words), compiles)],
                exposed=_definitions(words) if compiles else [],
                opaque=compiles and host.hides_paths(words),
            )

        recipe.reads = reads

    def _feeders(self, line: Line) -> list[Line]:
        return [self._writers[word] for word in line.words if self._writers.get(word, line) is not line]

    def _included_by(self, line: Line) -> list[str]:
        """nvcc's generated C++ includes a stub, which includes the fatbin. A link's stub gets files by -D."""
        found = [word.partition("=")[2].strip('"') for word in line.words if word.startswith("-D")]
        for feeder in self._feeders(line):
            for stub in (os.path.join(self._scratch, name) for name in feeder.values("--stub_file_name")):
                words = self._writers[stub].words if stub in self._writers else []
                found += [stub, *(os.path.join(self._scratch, word) for word in words if word.endswith(".fatbin.c"))]
        return [path for path in found if path in self._writers and os.path.isfile(path)]

    def _for_a_toolkit_program(self, line: Line, recipe: Recipe) -> None:
        words, option_files = ptx_reads.with_option_files(line.words)
        if any(map(_SIDE_OUTPUT.match, words)):
            raise Uncacheable("side_outputs")
        named = [name for word in words if word not in line.words for name in graph.names_in(word)]
        recipe.inputs += [*option_files, *filter(os.path.isfile, named)]
        recipe.names += intermediates.unit_hashes([line])
        recipe.anonymous = [path for path in line.values("-o") if not path.startswith(self._scratch)]
        looked_for = []
        if line.role is Role.DEVICE_LINK:
            linker = Line(line.role, line.text, words)
            recipe.links, looked_for = True, units.library_candidates(linker)
            recipe.inputs = list(dict.fromkeys(recipe.inputs + units.with_thin_members(units.link_inputs(linker))))

        def reads(_: bytes) -> Reads:
            found = Reads(programs=recipe.words[:1], probed=looked_for)
            if line.role in (Role.FRONT_END, Role.CICC):
                self._add_front_end_reads(line, words, found)
            elif line.role is Role.ASSEMBLE:
                found.dated = ptx_reads.dated(recipe.inputs, recipe.outputs)
            elif line.role is Role.DEVICE_LINK and "-dlto" in words:
                found.files.append(os.path.join(line.value("-nvvmpath") or "", "lib64", "libnvvm.so"))
                found.opaque = True
                if any(b".debug_line" in files.read(path) for path in recipe.outputs):
                    raise Uncacheable("hidden_inputs")  # It may hold the time stamps of sources that we cannot name.
            return found

        recipe.reads = reads

    def _add_front_end_reads(self, line: Line, words: list[str], found: Reads) -> None:
        # A relocatable unit spells its id out as numbers, and debug info does the same with paths.
        found.opaque = any(flag in words for flag in ("--device-c", *_CICC_HIDES_PATHS))
        if "--gen_module_id_file" in words:
            found.unique, is_strange = intermediates.judge_unit_id(line)
            found.opaque |= is_strange
        if line.role is Role.CICC:
            found.files.append(os.path.join(self._env.get("NVVMIR_LIBRARY_DIR", ""), "libdevice.10.bc"))
        if "-show-src" in words:
            found.files += [name for path in line.values("-o") for name in ptx_reads.sources_named_in(path)]

    def _has_strays(self, names: list[str]) -> bool:
        """Other steps may be running, so only files with the serial number of one of this step's count."""
        starts = tuple(match[0] for match in map(_SERIAL.match, names) if match)
        known = {*self._writers, *(line.text for line in self._listing.lines if line.role is Role.REMOVE)}
        present = (name for name in os.listdir(self._scratch) if name.startswith(starts))
        return any(os.path.join(self._scratch, name) not in known for name in present)


def _is_temporary(name: str) -> bool:
    return bool(_SERIAL.match(name)) and not name.endswith('"')


def _definitions(words: list[str]) -> list[str]:
    return [word for before, word in pairwise(words) if before == "-D" or word.startswith(("-D", "-Wp,"))]


def _without_unit(words: list[str]) -> tuple[str, ...]:
    """A host command without what is particular to one step. It ends in `INPUT -o OUTPUT`."""
    kept, rest = [], iter(words[:-3])
    for word in rest:
        if word in ("-D", "-U", "-include", "-imacros"):
            next(rest, None)
        elif word not in ("-E", "-c", "-Wno-psabi") and not word.startswith(("-D", "-U")):
            kept.append(word)
    return tuple(kept)
