"""nvcc's flags, as `nvcc --help` lists them in 12.9 and 13.5, and what the adapter makes of them."""

from __future__ import annotations

from sasswrap.compilers.options import Table

TABLE = Table(
    """
-cuda,--cuda -cubin,--cubin -fatbin,--fatbin -ptx,--ptx -optix-ir,--optix-ir -ltoir,--ltoir
-enable-tile,--enable-tile -tile-preview,--tile-preview= -tile-only,--tile-only -simt-only,--simt-only
-tilebc,--tilebc -tilecubin,--tilecubin -tilefatbin,--tilefatbin -Xtileiras,--tileiras-options=
-E,--preprocess -M,--generate-dependencies -MM,--generate-nonsystem-dependencies
-MD,--generate-dependencies-with-compile -MMD,--generate-nonsystem-dependencies-with-compile
-MF,--dependency-output= -MP,--generate-dependency-targets -c,--compile -dc,--device-c -dw,--device-w
-dlink,--device-link -link,--link -lib,--lib -run,--run -o,--output-file= -include,--pre-include=
-objtemp,--objdir-as-tempdir -l,--library= -D,--define-macro= -U,--undefine-macro= -I,--include-path=
-isystem,--system-include= -L,--library-path= -odir,--output-directory= -ccbin,--compiler-bindir=
-allow-unsupported-compiler,--allow-unsupported-compiler -arbin,--archiver-binary= -cudart,--cudart=
-cudadevrt,--cudadevrt= -ldir,--libdevice-directory= -target-dir,--target-directory=
-use-local-env,--use-local-env -force-cl-env-setup,--force-cl-env-setup -pg,--profile -g,--debug
-G,--device-debug -lineinfo,--generate-line-info -opt-info,--optimization-info= -O,--optimize=
-Ofc,--Ofast-compile= -dopt,--dopt= -dlto,--dlink-time-opt -lto,--lto -gen-opt-lto,--gen-opt-lto
-ftemplate-backtrace-limit,--ftemplate-backtrace-limit= -ftemplate-depth,--ftemplate-depth=
-noeh,--no-exceptions -shared,--shared -x,--x= -std,--std= -stdlib,--stdlib=
-nohdinitlist,--no-host-device-initializer-list -nohdmoveforward,--no-host-device-move-forward
-expt-relaxed-constexpr,--expt-relaxed-constexpr -extended-lambda,--extended-lambda
-expt-extended-lambda,--expt-extended-lambda -m,--machine= -m64,--m64 -apply-controls,--apply-controls=
-Xcompiler,--compiler-options= -Xlinker,--linker-options= -Xarchive,--archive-options=
-Xptxas,--ptxas-options= -Xnvlink,--nvlink-options= -Xnvprune,--nvprune-options=
-static-global-template-stub,--static-global-template-stub=
-device-entity-has-hidden-visibility,--device-entity-has-hidden-visibility=
-forward-unknown-to-host-compiler,--forward-unknown-to-host-compiler
-forward-unknown-to-host-linker,--forward-unknown-to-host-linker
-forward-unknown-opts,--forward-unknown-opts -noprof,--dont-use-profile -dryrun,--dryrun -v,--verbose
-v2,--verbose2 -t,--threads= -fmax-errors,--fmax-errors= -split-compile,--split-compile=
-split-compile-extended,--split-compile-extended= -fdevice-syntax-only,--fdevice-syntax-only
-fdevice-time-trace,--fdevice-time-trace= -fdevice-time-trace-granularity,--fdevice-time-trace-granularity=
-keep,--keep -keep-dir,--keep-dir= -save-temps,--save-temps -clean,--clean-targets -time,--time=
-run-args,--run-args= -idp,--input-drive-prefix= -ddp,--dependency-drive-prefix= -dp,--drive-prefix=
-MT,--dependency-target-name= -nodlink,--no-device-link -arch,--gpu-architecture= -code,--gpu-code=
-gencode,--generate-code= -rdc,--relocatable-device-code= -e,--entries= -maxrregcount,--maxrregcount=
-use_fast_math,--use_fast_math -ftz,--ftz= -prec-div,--prec-div= -prec-sqrt,--prec-sqrt= -fmad,--fmad=
-extra-device-vectorization,--extra-device-vectorization -prune,--prune -default-stream,--default-stream=
-w,--disable-warnings -keep-device-functions,--keep-device-functions -src-in-ptx,--source-in-ptx
-restrict,--restrict -Wreorder,--Wreorder -Wdefault-stream-launch,--Wdefault-stream-launch
-Wmissing-launch-bounds,--Wmissing-launch-bounds -Wext-lambda-captures-this,--Wext-lambda-captures-this
-Wno-deprecated-declarations,--Wno-deprecated-declarations
-Wno-deprecated-gpu-targets,--Wno-deprecated-gpu-targets -Werror,--Werror= -res-usage,--resource-usage
-ewp,--extensible-whole-program -no-compress,--no-compress -qpp-config,--qpp-config
-astoolspatch,--compile-as-tools-patch -code-ls,--list-gpu-code -arch-ls,--list-gpu-arch
-err-no,--display-error-number -no-err-no,--no-display-error-number -diag-error,--diag-error=
-diag-suppress,--diag-suppress= -diag-warn,--diag-warn= -hls,--host-linker-script=
-aug-hls,--augment-host-linker-script -r,--relocatable-link,--host-relocatable-link
-brief-diag,--brief-diagnostics= -jtd,--jump-table-density= -reloc-ptx,--relocatable-ptx
-device-stack-protector,--device-stack-protector= -compress-mode,--compress-mode= -concat,--concat
-frandom-seed,--frandom-seed= -fdevice-sanitize,--fdevice-sanitize= -jobserver,--jobserver
-skip-ptx-semantics-check,--skip-ptx-semantics-check -utf-8,--utf-8 -safety-compat,--safety-compatibility
-h,--help -V,--version -optf,--options-file= -Xcudafe,--cudafe-options= -Xcicc,--cicc-options=
-Xfatbin,--fatbin-options= -Xnvasm,--nvasm-options= -Xnvdisasm,--nvdisasm-options= --no-align-double
""",
    joined="-I -D -U -L -l -O -t",
)

# Where nvcc stops, earliest first, with the ending of the output for each source.
COMPILE_MODES = {
    "-cuda": ".cpp.ii",
    "-ptx": ".ptx",
    "-optix-ir": ".optixir",
    "-ltoir": ".ltoir",
    "-tilebc": ".tilebc",
    "-tilecubin": ".tile.cubin",
    "-tilefatbin": ".tile.fatbin",
    "-cubin": ".cubin",
    "-fatbin": ".fatbin",
    "-c": ".o",
    "-dc": ".o",
    "-dw": ".o",
}
OWN_FORMS = {"-optix-ir": "OptiX IR", "-ltoir": "LTO IR", "-tilebc": "tile bytecode"}
"""No pass can work on what these modes write."""

QUERIES = ("-E", "-M", "-MM", "-dryrun", "-h", "-V", "-code-ls", "-arch-ls", "-clean", "-fdevice-syntax-only")

# nvcc does part of this work itself, and its dry run does not list that part.
NOT_IN_THE_DRY_RUN = ("-time", "-fdevice-time-trace")

UNCACHEABLE = {
    "-keep": "side_outputs",
    "-save-temps": "side_outputs",
    "-objtemp": "side_outputs",
    "-v": "verbose",
    "-v2": "verbose",
}

ERROR_KINDS = (
    "all-warnings",
    "cross-execution-space-call",
    "default-stream-launch",
    "deprecated-declarations",
    "ext-lambda-captures-this",
    "missing-launch-bounds",
    "reorder",
)

DEVICE_ENDINGS = (".cu", ".cup", ".ptx")
FINISHED_ENDINGS = (".o", ".os", ".obj", ".a", ".lib", ".so", ".res", ".cubin", ".fatbin", ".ltoir")
HOST_ENDINGS = (".c", ".cc", ".cpp", ".cxx", ".C", ".c++", ".i", ".ii", ".s", ".S")
