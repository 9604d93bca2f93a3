"""A small project for tune and bisect: PTX kernels, a Makefile with no depfiles, and scripts that see each edit."""

MAKEFILE = """\
app: k.cubin
\tcp k.cubin app
k.cubin: k.ptx
\tsasswrap-ptxas $(FLAGS) -arch=sm_80 k.ptx -o k.cubin
"""
# `edited NAME` tells whether the kernel's code in the final file is other than plain ptxas makes it.
EDITED = """\
#!/bin/sh
edited() { [ "$(readelf -x .text.$1 app 2>&1)" != "$(readelf -x .text.$1 plain 2>&1)" ]; }
"""
PLUGIN = """
    from sasswrap.api import FunctionPass

    class Stall(FunctionPass):
        name = "stall"

        def run(self, function):
            for instruction in function.select("EXIT"):
                instruction.stall += 1
"""


def ptx(*names):
    chains = "".join(f"fma.rn.f32 %f{n}, %f{n}, %f{n}, %f3;\n" for n in range(3)) * 48
    body = (
        ".reg .f32 %f<4>; .reg .b64 %p;\nld.param.u64 %p, [p];\nld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%p];\n"
        f"{chains}st.global.v4.f32 [%p], {{%f0, %f1, %f2, %f3}};\nret;\n"
    )
    entries = "".join(f".visible .entry {name}(.param .u64 p)\n{{\n{body}}}\n" for name in names)
    return f".version 8.0\n.target sm_80\n.address_size 64\n{entries}"


def set_up(project, script, kernels=("hot", "cold")):
    """`script` becomes ./check."""
    project.write("k.ptx", ptx(*kernels))
    project.write("Makefile", MAKEFILE.encode())
    project.write("check", (EDITED + script).encode(), executable=True)
    project.run(project.env["SASSWRAP_PTXAS"], "-arch=sm_80", "k.ptx", "-o", "plain")


def edited(project, kernels=("hot", "cold")):
    tests = "".join(f"edited {name} && echo {name}\n" for name in kernels)
    return project.run("sh", "-c", f"{EDITED}{tests}true").stdout.split()
