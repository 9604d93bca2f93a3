# Developers read a bucket over plain HTTPS (S3, CloudFront or GCS without list permission), which answers 403 for a missing key.
# Right: that is a miss, as in s3.py and ccache, and the next file still comes from the store.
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
        self.reply(200, kept[self.path]) if self.path in kept else self.reply(403 if self.path.startswith("/public/") else 404)
    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        kept[self.path.replace("/ci/", "/public/")] = body
        kept[self.path] = body; self.reply(200)
s = http.server.ThreadingHTTPServer(("127.0.0.1", 0), H); open("port", "w").write(str(s.server_port)); s.serve_forever()
P
python3 web.py 2>web.log & server=$!
until [ -s port ]; do sleep 0.1; done
export no_proxy=127.0.0.1 NETRC=/dev/null SASSWRAP_CACHE_REMOTE_TIMEOUT=60 TMPDIR=$work
for n in 1 2 3; do printf "#version 450\nlayout(local_size_x=$n) in; void main(){}\n" >$n.comp; done
on() { SASSWRAP_CACHE_DIR=$work/$1 SASSWRAP_VERBOSE=1 sasswrap-glslc $2.comp -o $2.spv; }
SASSWRAP_CACHE_REMOTE=http://127.0.0.1:$(cat port)/ci on ci 2
export SASSWRAP_CACHE_REMOTE=http://127.0.0.1:$(cat port)/public SASSWRAP_CACHE_REMOTE_READ_ONLY=1
on developer 1
on developer 2
grep 'GET /public/.* 200' web.log
