"""Which functions a block selects."""

import pytest

from sasswrap.compilers import invocation
from sasswrap.config import schema
from sasswrap.config.document import Document
from sasswrap.config.selectors import Origin, Subject
from support import judge
from support.project import APPLY, kernel

TEMPLATE = "_ZN2ns4gemmIfLi4EEEvPT_i"  # void ns::gemm<float, 4>(float*, int)
STATIC = "__nv_static_23__0e69d22b_4_a_cu__Z2dff__Z2skPf"
ANONYMOUS = "__nv_static_23__0e69d22b_4_a_cu__Z2dff__ZN34_GLOBAL__N__0e69d22b_4_a_cu__Z2dff2anEPf"
LONG = "_Z4longIJ" + "St4pairIifE" * 200 + "EEvv"


@pytest.fixture
def selects(tmp_path):
    def answer(selector, symbol="k", arch="sm_80", source="src/conv/a.cu", args=(), known=True):
        (tmp_path / "c.toml").write_text(f'[[pass]]\nname = "any"\n{selector}')
        (block,) = schema.read(Document(str(tmp_path / "c.toml"))).blocks
        call = invocation.parse("nvcc", list(args))
        origin = Origin(str(tmp_path / source), str(tmp_path / "out/a.o"), call.flags(), call.defines(), "12.9.86")
        return block.selector(Subject(arch, [symbol], origin if known else None))

    return answer


@pytest.mark.parametrize(
    ("symbol", "pattern", "expected"),
    [
        *(
            (TEMPLATE, name, True)
            for name in (TEMPLATE, "gemm", "ns::gemm", "gemm<float, 4>", "ns::gemm<float,*>", "ns::*")
        ),
        (TEMPLATE, "void ns::gemm<float, 4>(float *, int)", True),
        (TEMPLATE, "ns::gemm<float, 4>(float*, int)", True),
        *((TEMPLATE, name, False) for name in ("gem", "ns", "void", "float", "GEMM", "gemm<double*", "other::gemm")),
        *((STATIC, name, True) for name in ("sk", "_Z2skPf", "sk(float*)", STATIC)),
        (STATIC, "df", False),
        (STATIC, "*df*", False),
        (ANONYMOUS, "an", True),
        (ANONYMOUS, "*df*", False),
        (ANONYMOUS, "*2anEPf", True),
        ("_ZN32_INTERNAL_0e69d22b_4_a_cu__Z2dff3sdfEf", "*a_cu*", False),
        (ANONYMOUS, "(anonymous namespace)::an", True),
        ("_ZN32_INTERNAL_0e69d22b_4_a_cu__Z2dff3sdfEf", "sdf", True),
        ("_Z1kIZ4mainEUliE_EvT_", "k", True),
        ("_ZNK1S5applyIiEEiT_", "S::apply", True),
        ("_ZN1SltERKS_", "operator<", True),
        ("_Z1kIN2ns1TEEvv", "T", False),
        (LONG, "long", True),
        ("_Zbad", "_Zbad", True),
        ("f", "float", False),
    ],
)
def test_fn(selects, symbol, pattern, expected):
    assert selects(f'fn = "{pattern}"', symbol) is expected


@pytest.mark.parametrize(
    ("pattern", "arch", "expected"),
    [
        ("sm_90", "sm_90a", True),
        ("sm_90a", "sm_90", False),
        ("90A", "sm_90a", True),
        ("sm_100", "sm_100f", True),
        ("12.0", "sm_120", True),
        ("sm_12", "sm_120", False),
        ("sm_8*", "sm_89", True),
        ("sm_8*", "sm_90", False),
        ("*", "sm_90", True),
    ],
)
def test_sm(selects, pattern, arch, expected):
    assert selects(f'sm = "{pattern}"', arch=arch) is expected


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        *(
            (p, True)
            for p in ("src/conv/**", "src/**/a.cu", "**/*.cu", "./src/conv/a.cu", "*.cu", "a.cu", "src/conv", "src/")
        ),
        *((p, False) for p in ("src/*.cu", "conv/**", "./a.cu", "src/con", "src/*", "*.cuh", "../**/b.cu")),
    ],
)
def test_file(selects, pattern, expected):
    assert selects(f'file = "{pattern}"') is expected


@pytest.mark.parametrize(
    ("condition", "args", "expected"),
    [
        ('flag = "-G"', "--device-debug", True),
        ('flag = "-G"', "-g", False),
        ('flag = "--gpu-architecture=sm_8*"', "-arch sm_80", True),
        ('flag = "-O3"', "--optimize 3", True),
        ('flag = "-fPIC"', "-Xcompiler -Wall,-fPIC", True),
        ('flag = "-G"', "-o -G", False),
        ('define = "FAST"', "-D SLOW,FAST=2", True),
        ('define = "FAST=1"', "-DFAST", True),
        ('define = "FAST=1"', "--define-macro=FAST=2", False),
        ('define = "FAST"', "-DFAST -UFAST", False),
        ('define = "FAST"', "-DFASTER", False),
        ('compiler = ">=12.4,<13"', "", True),
        ('compiler = "12.9"', "", True),
        ('compiler = "==12"', "", True),
        ('compiler = "<=12.9"', "", True),
        ('compiler = ">12.9"', "", False),
        ('compiler = ">=13"', "", False),
        ('output = "out/*.o"', "", True),
        ('sm = 80, flag = "-G"', "", False),
        ('sm = 80, flag = "-G"', "-G", True),
    ],
)
def test_when_and_unless_are_opposites(selects, condition, args, expected):
    assert selects(f"when = {{ {condition} }}", args=args.split()) is expected
    assert selects(f"unless = {{ {condition} }}", args=args.split()) is not expected


def test_unknown_origin_is_unknown_only_where_it_matters(selects):
    assert selects('file = "a.cu"', known=False) is None
    assert selects('unless = { flag = "-G" }', known=False) is None
    assert selects('file = "a.cu"\nsm = 90', known=False) is False
    assert selects('file = "a.cu"\nunless = { sm = 80 }', known=False) is False
    assert selects('unless = { flag = "-G", sm = 90 }', known=False) is True


def test_selectors_in_a_real_compile(each_toolkit):
    project = each_toolkit
    project.write("kernels.cuh", "namespace ns {" + kernel("gemm", "template <int N>") + "}" + kernel("other"))
    project.write("src/k.cu", '#include "../kernels.cuh"\ntemplate __global__ void ns::gemm<4>(float*);')
    project.write("flags.rsp", "--use_fast_math")
    version = {"12.9": "12.9"}.get(project.toolkit, ">=13")
    when = f'when = {{ define = "FAST", flag = "-use_fast_math", output = "*.fatbin", compiler = "{version}" }}\n'
    project.configure(APPLY + f'sm = 90\nfn = "ns::gemm"\nfile = "src/**"\n{when}' + APPLY + 'file = "*.cuh"')
    args = ("-fatbin", "src/k.cu", "-optf", "flags.rsp", "-arch=compute_80", "-code=sm_80,sm_90")
    project.plain(*args, "-o", "plain.fatbin")
    project.wrap(*args, NVCC_APPEND_FLAGS="-DFAST")
    assert judge.flipped(project / "plain.fatbin", project / "k.fatbin") == {("sm_90", "_ZN2ns4gemmILi4EEEvPf")}
