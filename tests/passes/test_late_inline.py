"""The passes on LLVM IR. LLVM's own opt and a JIT judge the results."""

import ctypes
import re

import numpy as np
import pytest
from llvmlite import binding

from support import amd
from support.amd import INLINE, WIDE, Compiler
from support.toolkits import DATA

HEAD = "\n".join((DATA / "eligibility.ll").read_text().splitlines()[1:3]) + "\n"
CALLER = """
define {kind} @top([31 x i32] %w, i1 %c) {{
  %slot = alloca {kind}, addrspace(5)
  store {kind} zeroinitializer, ptr addrspace(5) %slot
  %generic = addrspacecast ptr addrspace(5) %slot to ptr
  call void @callee(ptr %generic, [31 x i32] %w, i1 %c)
  %result = load {kind}, ptr addrspace(5) %slot
  ret {kind} %result
}}
declare void @sink(ptr)
define internal void @callee(ptr %p, [31 x i32] %w, i1 %c) {{
  br i1 %c, label %update, label %done
update:
  {update}
  br label %done
done:
  ret void
}}
"""


@pytest.fixture
def apply(project):
    """From a config and IR to the functions of the result, by name, and the report's messages."""
    project.env["SASSWRAP_OPT"] = amd.llvm_tool("opt")

    def run(text, config=INLINE):
        project.configure(config)
        project.write("in.ll", text)
        findings = project.json("apply", "in.ll", "-o", "out.ll")["findings"]
        return bodies(project, "out.ll"), {finding["function"]: finding["message"] for finding in findings}

    return run


def bodies(project, name):
    text = project.run(amd.llvm_tool("opt"), "-S", name).stdout
    groups = dict(re.findall(r"^attributes (#\d+) = (.*)", text, re.MULTILINE))
    text = re.sub(r"#\d+", lambda match: groups[match[0]], text)
    return {
        found[1]: found[0] for found in re.finditer(r'^define [^@]*@"?([^("]+).*?^}', text, re.MULTILINE | re.DOTALL)
    }


@pytest.mark.parametrize("own_opt", [True, False])
def test_eligibility(project, apply, own_opt):
    text = (DATA / "eligibility.ll").read_text()
    if not own_opt:  # Then it is the oldest that reads the file.
        del project.env["SASSWRAP_OPT"]
    after, said = apply(text)
    before = bodies(project, "in.ll")
    assert before.keys() - after.keys() == set(re.findall(r"@(\w+)", text.partition("\n")[0]))
    assert [name for name in after if after[name] != before[name]] == ["top"]
    assert "alloca" in after["bystander"] and after["top"].count("alloca") == 1 and "allocas 2 -> 1" in said["top"]
    reasons = {
        "exact halves ret32": "neither is over 32",
        "pinned sitepinned": "noinline",
        "twice": "shared by 2",
        "taken": "address",
        "exported": "visible",
        "selfrec ping pong": "recursive",
        "inner": "inlined into outer",
    }
    assert all(words in said[name] for names, words in reasons.items() for name in names.split())
    project.run("sasswrap", "apply", "--check", "out.ll")
    project.run("sasswrap", "apply", "--check", "in.ll", status=1)


@pytest.mark.parametrize(
    ("kind", "update", "stays"),
    [
        ("i32", "store i32 7, ptr %p", False),
        ("<3 x float>", "store <3 x float> <float 1.0, float 2.0, float 3.0>, ptr %p", False),
        ("i32", "call void @sink(ptr %p)", True),
        ("i32", "store volatile i32 7, ptr %p", True),
    ],
)
def test_private_storage_behind_a_generic_pointer(apply, kind, update, stays):
    after, _ = apply(HEAD + CALLER.format(kind=kind, update=update))
    assert list(after) == ["top"] and ("alloca" in after["top"]) is stays and "br i1 %c" in after["top"]
    assert stays or re.search(r"= phi .*\[ (0|zeroinitializer),", after["top"])


def test_locations_of_each_type(apply):
    counts = {"i1": 1, "i65": 3, "ptr": 2, "ptr addrspace(3)": 1, "<3 x i8>": 3, "<3 x half>": 2, "<2 x double>": 4}
    counts |= {"<2 x ptr>": 4, "[3 x i16]": 3, "%pair": 5, "{}": 0, "[0 x i32]": 0}
    text = "".join(f"define internal void @f{n}({kind} %a) {{ ret void }}\n" for n, kind in enumerate(counts))
    text += "define internal void @scalable(<vscale x 4 x i32> %a) { ret void }\n"
    _, said = apply(HEAD + "%pair = type { i8, [2 x double] }\n" + text)
    assert [int(re.search(r"has (\d+) argument", said[f"f{n}"])[1]) for n in range(len(counts))] == list(
        counts.values()
    )
    assert "no fixed size" in said["scalable"]


def test_unusual_calls_and_other_always_inline_functions_stay(apply):
    wide = "[40 x i32] %w"
    after, said = apply(f"""{HEAD}
        define internal void @variadic({wide}, ...) {{ ret void }}
        define internal void @bundled({wide}) {{ ret void }}
        define internal void @tail({wide}) {{ ret void }}
        define internal void @passed({wide}) {{ ret void }}
        define internal void @"odd (name)"({wide}) {{ ret void }}
        define internal void @eager() alwaysinline {{ ret void }}
        define internal void @plain() {{ ret void }}
        declare void @sink(ptr)
        define void @top({wide}) {{
          call void ([40 x i32], ...) @variadic({wide})
          call void @bundled({wide}) [ "deopt"(i32 0) ]
          call void @sink(ptr @passed)
          call void @"odd (name)"({wide})
          call void @eager()
          call void @plain() alwaysinline
          musttail call void @tail({wide})
          ret void
        }}""")
    assert set(after) == {"variadic", "bundled", "tail", "passed", "eager", "plain", "top"}
    assert (
        "alwaysinline" in after["eager"]
        and "@plain() { alwaysinline }" in after["top"]
        and "sasswrap" not in str(after)
    )
    assert "variable" in said["variadic"] and "bundle" in said["bundled"] and "musttail" in said["tail"]


def test_a_call_that_inlining_drops_makes_another_eligible(apply):
    after, _ = apply(f"""{HEAD}
        define internal void @leaf([40 x i32] %w) {{ ret void }}
        define internal void @middle([40 x i32] %w, i1 %c) {{
          br i1 %c, label %call, label %done
        call:
          call void @leaf([40 x i32] %w)
          br label %done
        done:
          ret void }}
        define void @top([40 x i32] %w) {{
          call void @middle([40 x i32] %w, i1 false)
          call void @leaf([40 x i32] %w)
          ret void }}""")
    assert list(after) == ["top"]


@pytest.mark.parametrize(
    ("more", "gone"),
    [
        ('fn = "hit"', "hit"),
        ('fn = "top"', "hit outer inner ret33 leaks"),
        ('fn = "nothing"', ""),
        ('unless = { fn = ["hit", "inner"] }', "outer ret33 leaks"),
        ('unless = { fn = "top" }', "inner"),
        ("max_locations = 31", "hit outer inner ret33 leaks exact halves ret32"),
        ("max_locations = 33", ""),
    ],
)
def test_selection_and_the_limit(project, apply, more, gone):
    after, _ = apply((DATA / "eligibility.ll").read_text(), INLINE + more)
    assert bodies(project, "in.ll").keys() - after.keys() == set(gone.split())
    assert gone or (project / "out.ll").read_bytes() == (project / "in.ll").read_bytes()


def test_pipeline_runs_on_the_selected_functions_alone(project, apply):
    block, text = (
        '[[pass]]\nname = "llvm-pipeline"\nmode = "apply"\nfn = "bystander"\n',
        (DATA / "eligibility.ll").read_text(),
    )
    after, _ = apply(text, block + 'passes = "sroa,instcombine"')
    before = bodies(project, "in.ll")
    assert [name for name in before if after[name] != before[name]] == ["bystander"] and "ret i32 %x" in after[
        "bystander"
    ]
    for passes, words in (("no-such-pass", "no-such-pass"), ("globaldce", "does not select")):
        project.configure(block + f'passes = "{passes}"')
        assert words in project.fails("sasswrap", "apply", "in.ll", "-o", "bad.ll")


def test_bitcode_stays_bitcode_of_its_own_version_and_damage_is_told(project):
    hipcc = Compiler(project, "hipcc")
    hipcc.plain("--cuda-device-only", "--no-gpu-bundle-output", "-emit-llvm", "-c", "wide.hip", *WIDE, "-o", "in.bc")
    project.configure(INLINE)
    project.run("sasswrap", "apply", "in.bc", "-o", "out.bc")
    assert (project / "out.bc").read_bytes()[:2] == b"BC" and list(bodies(project, "out.bc")) == ["surface"]
    project.run("hipcc", "--target=amdgcn-amd-amdhsa", "-nogpulib", "--offload-arch=gfx90a", "-S", "-x", "ir", "out.bc")
    changes = {change["name"][:8]: change for change in project.json("diff", "in.bc", "out.bc")["functions"]}
    assert changes["_Z5shade"]["status"] == "removed" and changes["surface"]["resources"]["allocas"] == [2, 0]
    project.write("cut.bc", (project / "in.bc").read_bytes()[:2000])
    assert "cut.bc" in project.fails("sasswrap", "apply", "cut.bc")


def test_other_kernels_keep_their_machine_code(project):
    clang = Compiler(project, "clang")
    project.write("two.hip", '#include "wide.hip"\n' + amd.KERNEL % ("other", 3))
    clang.plain("-c", "two.hip", *WIDE, "-g", "-o", "plain.o")
    project.configure(INLINE)
    clang.wrap("-c", "two.hip", *WIDE, "-g")
    old, new = (amd.code_objects(project / name)["gfx90a"] for name in ("plain.o", "two.o"))
    assert amd.disassembly(old, "other") == amd.disassembly(new, "other") != []
    assert amd.functions(new) == {"surface", "other"}


def on_the_host(text, data):
    """Runs wide.hip's kernel for each work-item, with the IR made over for this machine."""
    text = re.sub(
        r"(?m)^(target |attributes |declare .*@llvm\.(amdgcn|lifetime)|.*call void @llvm\.lifetime).*\n", "", text
    )
    text = re.sub(r",? addrspace\(\d+\)| #\d+|amdgpu_kernel |protected |, !range !\d+", "", text).replace(
        "addrspacecast", "bitcast"
    )
    text = re.sub(r"(?:tail )?call [^@\n]*@llvm\.amdgcn\.workitem\.id\.x\(\)", "load i32, ptr @item", text)
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    module = binding.parse_assembly(text + "@item = global i32 0\n")
    module.verify()
    engine = binding.create_mcjit_compiler(module, binding.Target.from_default_triple().create_target_machine(opt=0))
    engine.finalize_object()
    kernel = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(engine.get_function_address("surface"))
    item, out = ctypes.c_int.from_address(engine.get_global_value_address("item")), np.zeros(len(data))
    for item.value in range(len(data)):
        kernel(data.ctypes.data, out.ctypes.data)
    return out.tobytes()


def test_same_bits_on_the_host(project):
    clang = Compiler(project, "clang")
    words = ("--cuda-device-only", "-emit-llvm", "-S", "-ffp-contract=off", "wide.hip", *WIDE, "-o", "-")
    project.configure(INLINE)
    before, after = clang.plain(*words).stdout, clang.wrap(*words).stdout
    assert (before.count(" = alloca "), after.count(" = alloca ")) == (2, 0)
    data = np.random.default_rng(1).uniform(-2, 2, (1024, 16))
    assert on_the_host(before, data) == on_the_host(after, data)
    lost_zero, count = re.subn(r"(= phi i32 .*\[ )0,", r"\g<1>1,", after, count=1)
    assert count and on_the_host(lost_zero, data) != on_the_host(before, data)
