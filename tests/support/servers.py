"""Servers on loopback: real ones from .toolkits, and ones that misbehave."""

import os
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3

from support.toolkits import ROOT, need

SECRET = "s3cr3t-w0rd"
UNTRUSTED = "its certificate is not trusted; see `remote_ca`"
BIN = ROOT / ".toolkits" / "servers" / "bin"
# With these, no client looks for credentials or a proxy anywhere else.
CLOSED = {
    "AWS_ACCESS_KEY_ID": "tester",
    "AWS_SECRET_ACCESS_KEY": SECRET,
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
    "AWS_PROFILE": None,
    "NETRC": "/dev/null",
    "no_proxy": "127.0.0.1",
    "NO_PROXY": "127.0.0.1",
}
NGINX = """
daemon off; master_process off; pid {folder}/pid; error_log {folder}/log; events {{}}
http {{
  access_log off; client_max_body_size 0; root {folder}; dav_methods PUT DELETE; create_full_put_path on;
  client_body_temp_path {folder}/t; proxy_temp_path {folder}/t; fastcgi_temp_path {folder}/t;
  uwsgi_temp_path {folder}/t; scgi_temp_path {folder}/t;
  ssl_certificate {folder}/cert.pem; ssl_certificate_key {folder}/key.pem;
  server {{
    listen 127.0.0.1:{port}; listen 127.0.0.1:{secure_port} ssl;
    location /basic/ {{ auth_basic cache; auth_basic_user_file {folder}/users; }}
    location /token/ {{ if ($http_authorization != "Bearer {secret}") {{ return 401; }} }}
    location /reading/ {{ alias {folder}/open/; dav_methods off; }}
  }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(command, port, folder, env=None):
    with (folder / "output").open("w") as log:
        server = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=env, stdout=log, stderr=log, start_new_session=True
        )
    try:
        for _ in range(600):
            assert server.poll() is None, (folder / "output").read_text()
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield server
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def certify(folder):
    """Writes cert.pem, which is its own authority and serves clients too, and key.pem."""
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = [need(BIN / "openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject]
    subprocess.run([*make, "-keyout", "key.pem", "-out", "cert.pem"], cwd=folder, check=True, capture_output=True)


@contextmanager
def nginx(folder):
    """Yields its plain and its secure URL. The certificate is cert.pem."""
    port, secure_port = free_port(), free_port()
    certify(folder)
    (folder / "users").write_text(f"tester:{{PLAIN}}{SECRET}@/\n")
    (folder / "conf").write_text(NGINX.format(folder=folder, port=port, secure_port=secure_port, secret=SECRET))
    program = need(ROOT / ".toolkits/nginx/usr/sbin/nginx")
    with running([program, "-e", folder / "log", "-c", folder / "conf"], port, folder):
        yield f"http://127.0.0.1:{port}", f"https://127.0.0.1:{secure_port}"


@contextmanager
def redis(folder, *more, secure=False):
    """A secure one wants a client's certificate too."""
    port = free_port()
    settings = ["--bind", "127.0.0.1", "--port", 0 if secure else port, "--requirepass", SECRET, "--save", "", *more]
    if secure:
        certify(folder)
        settings += ["--tls-port", port, "--tls-cert-file", "cert.pem", "--tls-key-file", "key.pem"]
        settings += ["--tls-ca-cert-file", "cert.pem"]
    with running([need(BIN / "redis-server"), *settings], port, folder):
        yield f"redis{'s' * secure}://:{SECRET}@127.0.0.1:{port}"


@contextmanager
def s3(folder):
    """Yields its endpoint. It has the bucket `team`."""
    port = free_port()
    env = {"MINIO_ROOT_USER": "tester", "MINIO_ROOT_PASSWORD": SECRET, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    command = [need(BIN / "minio"), "server", "--address", f"127.0.0.1:{port}", "--certs-dir", "certs", "data"]
    with running(command, port, folder, env | {"HOME": str(folder)}):
        endpoint = f"http://127.0.0.1:{port}"
        keys = {"aws_access_key_id": "tester", "aws_secret_access_key": SECRET, "region_name": "us-east-1"}
        retrying = boto3.session.Config(retries={"max_attempts": 10}, proxies={})  # It listens before it is ready.
        boto3.client("s3", endpoint_url=endpoint, config=retrying, **keys).create_bucket(Bucket="team")
        yield endpoint


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.path))
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with suppress(ConnectionError):
            self.server.behave(self)

    do_PUT = do_DELETE = do_GET

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def web_server(behave):
    """`behave` gets each request's handler. The server has `url`, the list `requests` and the event `closing`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.behave, server.requests, server.closing = behave, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
