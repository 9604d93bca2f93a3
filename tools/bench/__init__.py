"""Times sasswrap beside the plain compilers, ccache and sccache."""
