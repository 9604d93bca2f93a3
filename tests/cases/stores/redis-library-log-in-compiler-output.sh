# The server has no HELLO, as Redis 5 and twemproxy. redis-py 8 falls back to RESP2, and says so through `logging`.
# Right: the compile prints nothing, as the compiler prints nothing (docs/sharing.md: 'This adds no output').
work=$PWD server=
trap '[ -z "$server" ] || kill "$server"' EXIT
port=$(python3 -c "import socket; s = socket.socket(); s.bind((\"127.0.0.1\", 0)); print(s.getsockname()[1])")
redis-server --port $port --bind 127.0.0.1 --save "" --dir "$work" --rename-command HELLO "" >redis.log & server=$!
until grep -q "Ready to accept" redis.log; do sleep 0.1; done
export SASSWRAP_CACHE_REMOTE_TIMEOUT=60 TMPDIR=$work
for n in 1 2 3; do printf "#version 450\nlayout(local_size_x=$n) in; void main(){}\n" >$n.comp; done
on() { SASSWRAP_CACHE_DIR=$work/$1 sasswrap-glslc $2.comp -o $2.spv; }
SASSWRAP_CACHE_REMOTE=redis://127.0.0.1:$port on ci 1 2>said
grep -v "^+" said && exit 1
test "$(redis-cli -p $port dbsize)" -gt 0
