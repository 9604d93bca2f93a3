"""Plugins with the C ABI, and the two examples."""

import re
import shutil

import pytest

from sasswrap.engine.native import accessors
from support import judge
from support.native_plugins import INCLUDE, PLUGIN, SLOW_DOWN, install
from support.project import APPLY, REPORT
from support.toolkits import ROOT, need


@pytest.mark.parametrize("how", ["make", "cmake", "python"])
def test_examples_give_the_bytes_of_the_built_in_pass(project, built, how):
    example = "plugin-python" if how == "python" else "plugin-c"
    shutil.copytree(ROOT / "examples" / example, project / "example", ignore=shutil.ignore_patterns("build"))
    if how == "make":
        project.run("make", "CFLAGS=-std=c99 -Wall -Wextra -pedantic -Werror", cwd="example")
    elif how == "cmake":
        project.run(need("cmake"), "-B", "build", cwd="example")
        project.run("cmake", "--build", "build", cwd="example")
        folder = project.run("sasswrap", "env", "cmake-dir").stdout.strip()
        project.run("cmake", "-B", "second", f"-Dsasswrap_DIR={folder}", cwd="example")
    own = (project / "example/sasswrap.toml").read_text()
    for config, theirs in (
        (APPLY + "max_stall = 3", own + "max_stall = 3"),
        (REPORT, own.replace('"apply"', '"report"')),
    ):
        project.configure(config)
        project.write("example/sasswrap.toml", theirs)
        wanted = project.json("apply", built / "k.o", "-o", "built-in.o")["findings"]
        found = project.json("apply", built / "k.o", "-o", "plugin.o", "--config", "example/sasswrap.toml")["findings"]
        assert [(f["outcome"], f["rewritten"], f["offsets"]) for f in found] == [
            (f["outcome"], f["rewritten"], f["offsets"]) for f in wanted
        ]
    assert (project / "plugin.o").read_bytes() == (project / "built-in.o").read_bytes() != (built / "k.o").read_bytes()
    project.write("example/sasswrap.toml", own)
    project.run("sasswrap", "apply", "--check", "../plugin.o", "--config", "sasswrap.toml", cwd="example")
    project.write("example/sasswrap.toml", own + "max_stal = 3")
    assert "Did you mean 'max_stall'?" in project.fails(
        "sasswrap", "apply", "plugin.o", "--config", "example/sasswrap.toml"
    )


def test_the_table_is_in_the_order_of_the_header():
    members = re.search(r"struct sass_api \{(.*?)\};", (INCLUDE / "sasswrap/plugin.h").read_text(), re.DOTALL)[1]
    declared = {
        name: 0 if words == "void" else words.count(",") + 1
        for name, words in re.findall(r"\(\*(\w+)\)\((.*)\)", members)
    }
    assert list(declared.items()) == [(name, len(types) - 1) for name, types in accessors.TABLE.items()]


def test_every_accessor_from_cpp(project, built):
    body = """
      sass_operand o, a;
      size_t load = 0;
      while (strcmp(sass_mnemonic(f, load), "LDG")) load++;
      for (size_t n = 0; n <= i; n++) { /* So that any registers will do. */
        sass_set_control(f, n, SASS_REUSE, 0), sass_set_control(f, n, SASS_KEEP_ISSUING, 0);
        sass_set_control(f, n, SASS_STALL, 15);
      }
      sass_set_control(f, i, SASS_WAIT_MASK, 0x3f);
      sass_set_text(f, 0, "IADD3 R4, P1, RZ, RZ, RZ");
      sass_set_text(f, i, "FFMA.SAT R0, R1, -2.5, R3");
      sass_set_modifier(f, i, "FTZ", 1), sass_set_modifier(f, i, "SAT", 0), sass_set_guard(f, i, "!P1");
      sass_set_operand(f, i, 3, "-|R4|"), sass_set_operand_value(f, i, 1, sass_option_int(cfg, "number", 0));
      sass_set_modifiers(f, load, "E.U8");
      sass_get_operand(f, i, 2, &o), sass_get_operand(f, load, 1, &a);
      snprintf(said, sizeof said, "%s %s %d %d %zu|%s|%s|%s|%d %zu %d|%s %g %d|%d %d %d %d|%g %d %s %s %d %d|%x",
               sass_func_name(f), sass_func_arch(f), sass_func_is_kernel(f), sass_func_registers(f) > 4,
               sass_func_size(f), sass_text(f, i), sass_modifiers(f, i), sass_guard(f, i),
               sass_has_modifier(f, i, "FTZ"), sass_operand_count(f, i), sass_get_operand(f, i, 4, &o),
               o.text, o.real, o.kind == SASS_FLOAT, a.kind == SASS_ADDRESS, a.width, a.direction == SASS_READ, a.bank,
               sass_option_float(cfg, "number", 0), sass_option_bool(cfg, "on", 0), sass_option_string(cfg, "word"),
               sass_option_json(cfg, "list"), (int)sass_option_int(cfg, "absent", 7), !sass_option_string(cfg, "no"),
               (unsigned)sass_offset(f, i));
      puts("chatter");
    """
    block = 'mode = "apply"\nfn = "hot"\nnumber = 2\non = true\nword = "w"\nlist = [1, "a"]'
    install(project, body, block, compiler=("g++", "-x", "c++", "-Wall", "-Wextra", "-Werror"))
    (finding,) = project.json("apply", built / "k.cubin", "-o", "k.cubin")["findings"]
    text, size = "@!P1 FFMA.FTZ R0, R2, -2.5, -|R4|", len(judge.code((built / "k.cubin").read_bytes())["hot"]) // 16
    options = f'2 1 w [1, "a"] 7 1|{finding["offsets"][-1]:x}'
    assert finding["message"] == f"hot sm_80 1 1 {size}|{text}|FTZ|!P1|1 4 -1|-2.5 -2.5 1|1 2 1 -1|{options}"
    listing = judge.disassembly((project / "k.cubin").read_bytes())
    assert listing.count(text) == listing.count("LDG.E.U8") == 1


def test_rebuilt_plugin_or_library_patches_again(project, built):
    def build():
        done = project.wrap("-cubin", "-arch=sm_80", built / "k.ptx", "-o", "k.cubin")
        assert done.stdout + done.stderr == ""
        old, new = (judge.words(judge.code((folder / "k.cubin").read_bytes())["hot"]) for folder in (built, project))
        return [word >> 105 & 15 for word in set(new) - set(old)]

    for stall in (13, 14):
        install(project, SLOW_DOWN.format(stall) + 'puts("chatter");')
        assert build() == build() == [stall]
    for stall in (12, 15):
        project.write("helper.c", f"int stall(void) {{ return {stall}; }}")
        project.run("gcc", "-shared", "-fPIC", "helper.c", "-o", "libhelper.so")
        if stall == 12:
            install(
                project,
                "int stall(void);" + SLOW_DOWN.format("stall()"),
                more=("-L.", "-lhelper", "-Wl,-rpath,$ORIGIN/.."),
            )
        assert build() == [stall]


def test_report_mode_takes_the_plugins_count_and_decline_keeps_the_bytes(project, built):
    install(project, "result.rewritten = sass_pass_mode(cfg) == SASS_PASS_REPORT ? 1212 : 0;", 'fn = "hot"')
    assert "would rewrite 1,212 of" in project.run("sasswrap", "apply", built / "k.cubin", "-o", "out").stdout
    install(project, SLOW_DOWN.format(13) + 'sass_decline(f, "too hot");')
    (finding,) = project.json("apply", built / "k.cubin", "-o", "out")["findings"]
    assert (finding["outcome"], finding["message"]) == ("declined", "too hot")
    assert (project / "out").read_bytes() == (built / "k.cubin").read_bytes()


def test_plugin_can_take_the_name_of_a_built_in_pass(project, built):
    install(project, 'strcpy(said, "mine ran");', source=PLUGIN.replace('"mine"', '"natural-yield"'))
    project.configure(REPORT)
    assert "mine ran" in project.run("sasswrap", "apply", built / "k.cubin", "--passes", "passes").stdout
    shutil.copy(project / "passes/libmine.so", project / "passes/libtwin.so")
    assert "is taken by" in project.fails("sasswrap", "apply", built / "k.cubin", "--passes", "passes")


@pytest.mark.parametrize(
    ("body", "block", "words"),
    [
        ("*(volatile int*)0 = 1;", "", "Segmentation fault"),
        ('fputs("no table", stderr); abort();', "", "Aborted (signal 6), after printing: no table"),
        ("exit(0);", "", "exited with status 0"),
        ("for (;;) pause();", "", "it hangs"),
        (SLOW_DOWN.format(13), None, "sass_set_control in report mode"),
        (SLOW_DOWN.format(16), "", "does not fit"),
        ("sass_set_control(f, i, SASS_KEEP_ISSUING, 1); sass_set_control(f, i, SASS_STALL, 0);", "", "illegal control"),
        ('sass_set_operand(f, i, 0, "R250"); sass_decline(f, "never mind");', "", "beyond the function's registers"),
        ("sass_mnemonic(f, -1);", "", "asked for instruction"),
        ('sass_option_int(cfg, "n", 0);', 'n = "x"', "n must be a whole number"),
        ('result.rewritten = -1; strcpy(said, "gave up");', "", "gave up"),
    ],
)
def test_faulty_plugin_is_named_and_leaves_no_output(project, built, body, block, words):
    install(project, body, 'fn = "hot"' if block is None else f'mode = "apply"\nfn = "hot"\n{block}')
    project.write("k.cubin", "from an earlier build")
    message = project.fails("sasswrap-nvcc", "-cubin", "-arch=sm_80", built / "k.ptx")
    assert "pass mine" in message and "passes/libmine.so" in message and "hot" in message and words in message
    assert project.files() == ["mine.c", "passes/libmine.so", "sasswrap.toml"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("return SASS_PASS_ABI_VERSION", "return 7", "is for ABI version 7, and this sasswrap has version 1"),
        ("sass_pass_run", "misnamed", "does not export sass_pass_run"),
        ('return "mine"', "return NULL", "gives no name"),
        (
            "const char* sass_pass_name",
            "__attribute__((constructor)) void early(void) { abort(); } const char* sass_pass_name",
            "Aborted",
        ),
        ("BODY", "void absent(void); absent();", "undefined symbol: absent"),
    ],
)
def test_plugin_that_cannot_be_loaded(project, built, old, new, words):
    install(project, "", source=PLUGIN.replace(old, new))
    message = project.fails("sasswrap", "apply", built / "k.cubin", "-o", "out")
    assert "passes/libmine.so" in message and words in message


def test_the_tutorial_and_the_manuals_example_work(project):
    steps = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
    said = project.run("sh", "-ec", "".join(steps), SASSWRAP=ROOT).stdout
    counts = [re.search(pattern, said, re.MULTILINE)[1] for pattern in (r"would rewrite (\d+) of", r"^(\d+)$")]
    assert counts[0] == counts[1] != "0" and "re-encode exactly (0 mismatches)" in said
    source = re.search(r"```c\n(.*?)```", (ROOT / "docs" / "native-plugins.md").read_text(), re.DOTALL)[1]
    install(project, "", source=source.replace("round-down", "mine"), block='mode = "apply"')
    project.run("sasswrap", "apply", "sgemm.cubin", "-o", "out")
    assert "FFMA R" not in judge.disassembly((project / "out").read_bytes())
