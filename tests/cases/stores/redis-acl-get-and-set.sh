# The Redis user may run GET, SET, DEL and the connection commands, which is all that ccache and sccache need.
# Right: it stores.
work=$PWD server=
trap '[ -z "$server" ] || kill "$server"' EXIT
port=$(python3 -c "import socket; s = socket.socket(); s.bind((\"127.0.0.1\", 0)); print(s.getsockname()[1])")
redis-server --port $port --bind 127.0.0.1 --save "" --dir "$work" --user ci on ">testword" "~*" +get +set +del +exists +@connection >redis.log & server=$!
until grep -q "Ready to accept" redis.log; do sleep 0.1; done
export SASSWRAP_CACHE_REMOTE_TIMEOUT=60 TMPDIR=$work
for n in 1 2 3; do printf "#version 450\nlayout(local_size_x=$n) in; void main(){}\n" >$n.comp; done
on() { SASSWRAP_CACHE_DIR=$work/$1 SASSWRAP_VERBOSE=1 sasswrap-glslc $2.comp -o $2.spv; }
SASSWRAP_CACHE_REMOTE=redis://ci:testword@127.0.0.1:$port on ci 1
test "$(redis-cli -p $port dbsize)" -gt 0
