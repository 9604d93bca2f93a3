# The store is bazel-remote (--disable_http_ac_validation), which takes only /ac/ and 64 hex digits. This mock has its rule.
# Right: a second machine gets a hit, as with ccache's layout=bazel.
work=$PWD server=
trap '[ -z "$server" ] || kill "$server"' EXIT
cat >web.py <<"P"
import http.server, re
kept = {}
class H(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def reply(self, status, body=b""):
        self.send_response(status); self.send_header("Content-Length", str(len(body))); self.end_headers(); self.wfile.write(body)
    def do_GET(self):
        self.reply(400) if not re.fullmatch("/?(.*/)?(ac|cas)/[a-f0-9]{64}", self.path) else self.reply(200, kept[self.path]) if self.path in kept else self.reply(404)
    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not re.fullmatch("/?(.*/)?(ac|cas)/[a-f0-9]{64}", self.path): return self.reply(400)
        kept[self.path] = body; self.reply(200)
s = http.server.ThreadingHTTPServer(("127.0.0.1", 0), H); open("port", "w").write(str(s.server_port)); s.serve_forever()
P
python3 web.py 2>web.log & server=$!
until [ -s port ]; do sleep 0.1; done
export no_proxy=127.0.0.1 NETRC=/dev/null SASSWRAP_CACHE_REMOTE_TIMEOUT=60 TMPDIR=$work
for n in 1 2 3; do printf "#version 450\nlayout(local_size_x=$n) in; void main(){}\n" >$n.comp; done
on() { SASSWRAP_CACHE_DIR=$work/$1 SASSWRAP_VERBOSE=1 sasswrap-glslc $2.comp -o $2.spv; }
export SASSWRAP_CACHE_REMOTE=http://127.0.0.1:$(cat port)/ac
on one 1
on two 1
grep 'GET /ac/.* 200' web.log
