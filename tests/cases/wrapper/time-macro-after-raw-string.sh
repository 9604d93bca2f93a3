# A source has help text in a raw string with a pattern such as data/*.bin, and further down it uses __TIME__.
# Right: a later compile holds a later time.
# Not cached: time_macro
cat > m.cu <<'END'
const char* usage = R"(
usage: solver data/*.bin
)";
__device__ char built[] = __TIME__;
/* The end. */
END
settle; nv -ptx m.cu -o a.ptx; mv a.ptx first.ptx
sleep 1.1; nv -ptx m.cu -o a.ptx
if cmp -s first.ptx a.ptx; then false; fi
