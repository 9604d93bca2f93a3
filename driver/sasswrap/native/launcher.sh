#!/bin/sh
# sasswrap launcher: this stands in for the one in C, where there was no compiler to build that.
folder=$(dirname "$(readlink -f "$0")")
script=$folder/.sasswrap-python
IFS= read -r python <"$script"
python=${python#??}
[ "$python" != /bin/sh ] && [ -x "$python" ] || python=$folder/python
[ -x "$python" ] || exec "$script" "" @COMMAND@ "${0##*/}" "$@"
exec "$python" -E "$script" "" @COMMAND@ "${0##*/}" "$@"
