"""A team's cache on nginx, Redis and MinIO, and on servers that are slow, dead or lying."""

import base64
import os
import shutil
import socket
import sys

import pytest

from sasswrap.cache import entry
from sasswrap.cache.remote.client import Remote
from sasswrap.cache.store import Store
from sasswrap.config.settings import CacheSettings
from support import servers
from support.project import APPLY, SHOW, kernel, mark
from support.servers import SECRET, UNTRUSTED


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nginx")
    with servers.nginx(folder) as (plain, secure):
        yield plain, secure, folder


@pytest.fixture
def team(project):
    project.env |= servers.CLOSED | {"SASSWRAP_LOG": project.base / "log"}
    project.env["SASSWRAP_CACHE_REMOTE_TIMEOUT"] = 600  # The machine may be busy.
    project.write("src/m.c", '#define M "good"\n' + SHOW)
    return project


@pytest.fixture(params=["http-basic", "https-token", "redis", "s3"])
def connected(request, team, tmp_path_factory):
    """A project with a real remote store, and the variables that give a wrong secret for it."""
    if request.param == "redis":
        with servers.redis(tmp_path_factory.mktemp("redis")) as url:
            team.env["SASSWRAP_CACHE_REMOTE"] = url
            yield team, {"SASSWRAP_CACHE_REMOTE": url.replace(SECRET, SECRET + "x")}
    elif request.param == "s3":
        with servers.s3(tmp_path_factory.mktemp("s3")) as endpoint:
            team.env |= {"SASSWRAP_CACHE_REMOTE": "s3://team/cuda", "AWS_ENDPOINT_URL": endpoint}
            yield team, {"AWS_SECRET_ACCESS_KEY": SECRET + "x"}
    elif request.param == "http-basic":
        url = request.getfixturevalue("nginx")[0].replace("//", f"//tester:{SECRET}%40%2F@") + "/basic"
        team.env["SASSWRAP_CACHE_REMOTE"] = url
        yield team, {"SASSWRAP_CACHE_REMOTE": url.replace(SECRET, SECRET + "x")}
    else:
        _, secure, folder = request.getfixturevalue("nginx")
        team.env |= {"SASSWRAP_CACHE_REMOTE": f"{secure}/token/", "SASSWRAP_CACHE_REMOTE_TOKEN": SECRET}
        team.env["REQUESTS_CA_BUNDLE"] = folder / "cert.pem"
        yield team, {"SASSWRAP_CACHE_REMOTE_TOKEN": SECRET + "x"}


def forget(project):
    shutil.rmtree(project.cache, ignore_errors=True)


def remote_stats(project, **variables):
    return project.json("cache", "stats", **variables)["remote"]


def test_teammate_builds_with_no_compiler(connected, spy):
    project, wrong_secret = connected
    project.watch(spy)
    for root in ("ann", "bob"):
        project.write(f"{root}/k.cu", kernel("hot"))
        project.write(f"{root}/sasswrap.toml", '[cache]\nbase_dir = "."\n' + APPLY)
    args = ["-arch=sm_80", "-c", "k.cu"]
    project.wrap(*args, cwd="ann")
    assert remote_stats(project)["writes"] == 9
    forget(project)
    elsewhere = {"PATH": f"{project.env['PATH']}:/another/machine", "LANG": "de_DE.UTF-8"}
    assert project.started(*args, cwd="bob", **elsewhere) == []
    project.check_against_uncached(*args, outputs=["k.o"], cwd="bob")
    assert (remote_stats(project)["hits"], remote_stats(project)["errors"]) == (9, 0)
    project.write("bob/sasswrap.toml", '[cache]\nbase_dir = "."\n')
    assert project.started(*args, cwd="bob", SASSWRAP_CACHE_REMOTE=None) == []  # It is all local now.

    for variables, wanted in (({"SASSWRAP_CACHE_REMOTE_READ_ONLY": 1}, "miss"), ({}, "miss"), ({}, "hit")):
        forget(project)
        assert mark(project, **variables) == (wanted, "good")
    project.run("sasswrap", "cache", "clear", "src/m.c")
    assert mark(project) == ("miss", "good")

    forget(project)
    said = project.wrap("-c", "src/m.c", SASSWRAP_VERBOSE=1, **wrong_secret).stderr
    assert "is not used for now" in said and "cache miss" in said
    said += project.run("sasswrap", "cache", "stats", **wrong_secret).stdout + (project.base / "log").read_text()
    stored = b"".join(path.read_bytes() for path in project.cache.rglob("*") if path.is_file())
    unpacked = [entry.unpack(path.parent.name + path.name, path.read_bytes()) for path in project.entries()]
    assert SECRET not in said + str(stored) + str(unpacked)


def test_server_that_takes_no_writes_still_serves(team, nginx):
    mark(team, SASSWRAP_CACHE_REMOTE=f"{nginx[0]}/open")
    forget(team)
    team.env["SASSWRAP_CACHE_REMOTE"] = f"{nginx[0]}/reading"
    assert mark(team, "-DNEW") == ("miss", "good")
    assert remote_stats(team)["paused"] == "is not written to for now: HTTP status 405"
    assert mark(team) == ("hit", "good")


def test_doctor_tries_the_store(team, nginx):
    found = team.json("doctor", "ptxas", SASSWRAP_CACHE_REMOTE=f"{nginx[0]}/reading")["warnings"]
    assert f"the remote cache {nginx[0]}/reading is not written to: HTTP status 405." in found
    assert not team.cache.exists()


def test_certificate_is_checked(team, nginx):
    team.env["SASSWRAP_CACHE_REMOTE"] = f"{nginx[1]}/open"
    assert mark(team) == ("miss", "good")
    assert remote_stats(team)["paused"] == f"is not used for now: SSLError: {UNTRUSTED}"
    team.env |= {"SASSWRAP_CACHE_REMOTE_CA": nginx[2] / "cert.pem", "REQUESTS_CA_BUNDLE": "/dev/null"}
    mark(team, "-DNEW")
    assert remote_stats(team)["writes"] and not remote_stats(team)["paused"]


def test_tool_is_known_by_its_contents(team, nginx):
    team.env["SASSWRAP_CACHE_REMOTE"] = f"{nginx[0]}/tools"
    team.write("src/m.c", SHOW)
    for version, outcome in (("a", "miss"), ("b", "miss"), ("a", "hit")):
        forget(team)
        compiler = team.write("cc", f'#!/bin/sh\nexec gcc -DM=\\"{version}\\" "$@"\n', executable=True)
        assert mark(team, "-ccbin", compiler) == (outcome, version)


def hang(handler):
    handler.server.closing.wait()


def trickle(handler):
    handler.answer(200, **{"Content-Length": 1 << 20})
    while not handler.server.closing.wait(0.05):
        handler.wfile.write(b"x")


def flood(handler):
    handler.answer(200, **{"Content-Length": 1 << 40})
    while not handler.server.closing.is_set():
        handler.wfile.write(bytes(1 << 20))


SLOWNESS = {"hangs": hang, "trickles": trickle}
MISBEHAVIOUR = SLOWNESS | {
    "floods": flood,
    "breaks": lambda handler: handler.answer(500),
    "redirects": lambda handler: handler.answer(307, Location="/elsewhere"),
}


@pytest.mark.parametrize("how", MISBEHAVIOUR)
def test_bad_server_is_waited_for_once(team, how):
    """Each call has a login of its own, as a request can arrive after the call that gave up on it has ended."""
    callers = set()

    def behave(handler):
        callers.add(base64.b64decode(handler.headers["Authorization"].split()[1]).decode())
        MISBEHAVIOUR[how](handler)

    def compile_as(name):
        team.write("netrc", f"machine 127.0.0.1 login {name} password x")
        assert team.wrap("-c", "src/m.c", f"-D{name}", NETRC=team / "netrc").stderr == ""

    with servers.web_server(behave) as server:
        team.env |= {"SASSWRAP_CACHE_REMOTE_TIMEOUT": None} if how in SLOWNESS else {}
        team.configure(f'[cache]\nremote = "{server.url}"\nremote_timeout = 0.5\nremote_read_only = true')
        compile_as("first")
        (pause,) = team.cache.glob("remote-pause-*")
        compile_as("second")
        os.utime(pause, (1, 1))  # The next build, some minutes later.
        compile_as("third")
        assert remote_stats(team)["errors"] == 2 and "second:x" not in callers
        assert ("GET", "/elsewhere") not in server.requests


@pytest.fixture
def remote_at(tmp_path, monkeypatch):
    """Makes one call's view of a server, with no compile whose time would add to the wait."""
    for name, value in servers.CLOSED.items():
        monkeypatch.setenv(name, value) if value else monkeypatch.delenv(name, raising=False)

    def connect(url, seconds):
        settings = CacheSettings(None)
        settings.dir, settings.remote, settings.remote_timeout = str(tmp_path), url, seconds
        return Remote(Store(settings))

    return connect


@pytest.mark.parametrize(("lookups", "was_useful"), [(1, False), (4, True)])
def test_slow_server_that_answers_in_time_is_waited_for_once(remote_at, lookups, was_useful):
    with servers.web_server(lambda handler: handler.server.closing.wait(0.8) or handler.answer(404)) as server:
        for name in ("first", "second"):
            remote = remote_at(server.url, 1.5)
            for _ in range(lookups):
                remote.get(name)
            remote.finish(was_useful)
            assert remote.trouble and ("GET", "/second") not in server.requests


@pytest.mark.parametrize("scheme", ["https", "rediss", "grpcs"])
def test_mistakes_in_the_settings_are_named(remote_at, nginx, scheme):
    wanted = {
        f"127.0.0.1:{servers.free_port()}": "was refused",
        nginx[0].partition("://")[2]: "does not speak TLS",
        f"127.0.0.1:{SECRET}": "malformed",
    }
    for place, advice in wanted.items():
        (remote := remote_at(f"{scheme}://{place}", 600)).get("key")
        assert advice in remote.trouble and SECRET not in remote.trouble


def test_full_redis_is_named_and_still_read(remote_at, tmp_path):
    with servers.redis(tmp_path, "--maxmemory", "1") as url:
        (remote := remote_at(url, 600)).send(lambda connection: connection.put("key", []))
        remote.finish(was_useful=False)
    assert remote.trouble.startswith("is not written to") and "allkeys-lru" in remote.trouble


def test_hanging_upload_is_waited_for_once(remote_at):
    with servers.web_server(hang) as server:
        for name in ("first", "second"):
            remote = remote_at(server.url, 0.5)
            remote.send(lambda connection, name=name: connection.put(name, []))
            remote.finish(was_useful=False)
            assert remote.trouble.startswith("is not written to") and remote.errors == (name == "first")


@pytest.mark.parametrize("scheme", ["redis", "s3"])
@pytest.mark.parametrize("listens", [True, False])
def test_silent_or_dead_server(team, scheme, listens):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        place = f"127.0.0.1:{server.getsockname()[1]}"
        url = f"redis://{place}" if scheme == "redis" else "s3://team"
        team.env |= {"SASSWRAP_CACHE_REMOTE": url, "AWS_ENDPOINT_URL": f"http://{place}"}
        assert [mark(team, f"-DN={n}", SASSWRAP_CACHE_REMOTE_TIMEOUT=1) for n in range(2)] == [("miss", "good")] * 2
    assert remote_stats(team)["errors"] == 1


def test_pause_works_with_a_read_only_cache(team):
    with servers.web_server(MISBEHAVIOUR["breaks"]) as server:
        team.env |= {"SASSWRAP_CACHE_REMOTE": server.url, "SASSWRAP_CACHE_READ_ONLY": 1}
        mark(team)
        first = list(server.requests)
        mark(team)
        assert first and server.requests == first and not team.cache.exists()


class Shelf(dict):
    def __call__(self, handler):
        name = handler.path[1:]
        if handler.command == "PUT":
            self[name] = handler.body
        handler.answer(200 if name in self else 404, self.get(name, b"") * (handler.command == "GET"))

    def forge(self, change):
        """Rewrite every entry, with the checksum that sasswrap would have given it."""
        forged = {name: entry.pack(name, change(entry.unpack(name, data))) for name, data in self.items()}
        assert forged != self
        self.update(forged)


@pytest.mark.parametrize("fault", [429, "hang up"])
def test_passing_errors_lose_nothing(team, fault):
    """Each request fails once before it is served."""
    shelf = Shelf()

    def behave(handler):
        if handler.server.requests.count((handler.command, handler.path)) % 2 == 0:
            shelf(handler)
        elif fault != "hang up":
            handler.answer(fault)

    with servers.web_server(behave) as server:
        team.env["SASSWRAP_CACHE_REMOTE"] = server.url
        mark(team)
        forget(team)
        assert mark(team) == ("hit", "good") and remote_stats(team)["errors"] == 0


@pytest.mark.parametrize(("method", "status"), [("GET", 500), ("PUT", 413)])
def test_one_refused_key_leaves_the_store_on(team, method, status):
    shelf, refused = Shelf(), {}

    def behave(handler):
        is_refused = handler.command == method and refused.setdefault("path", handler.path) == handler.path
        handler.answer(status) if is_refused else shelf(handler)

    with servers.web_server(behave) as server:
        team.env["SASSWRAP_CACHE_REMOTE"] = server.url
        mark(team)
        assert remote_stats(team)["errors"] and not remote_stats(team)["paused"]
        mark(team, "-DNEXT")
        forget(team)
        assert mark(team, "-DNEXT") == ("hit", "good")


def test_results_are_cleared_from_a_server_that_never_deletes(team):
    shelf = Shelf()
    with servers.web_server(lambda h: h.answer(405) if h.command == "DELETE" else shelf(h)) as server:
        team.env["SASSWRAP_CACHE_REMOTE"] = f"{server.url}/ac"
        mark(team)
        team.run("sasswrap", "cache", "clear", "src/m.c")
        assert mark(team) == ("miss", "good")


def test_redis_with_a_private_authority_and_a_named_user(team, tmp_path):
    user = ["--user", "ci", "on", f">{SECRET}2", "~sasswrap:*", "+get", "+set"]
    with servers.redis(tmp_path, *user, secure=True) as url:
        team.env["SASSWRAP_CACHE_REMOTE"] = url.replace(f":{SECRET}@", "ci@")
        team.env["SASSWRAP_CACHE_REMOTE_TOKEN"] = f"{SECRET}2\n"  # As from a file of secrets.
        team.configure('[cache]\nremote_client_cert = "../cert.pem"\nremote_client_key = "../key.pem"')
        mark(team)
        assert remote_stats(team)["paused"] == f"is not used for now: ConnectionError: {UNTRUSTED}"
        assert "`remote_ca`" in team.wrap("-c", "src/m.c", "-DNEW", SASSWRAP_CACHE_REMOTE_CA="missing.pem").stderr
        for wanted in ("miss", "hit"):
            forget(team)
            assert mark(team, SASSWRAP_CACHE_REMOTE_CA=tmp_path / "cert.pem") == (wanted, "good")


@pytest.mark.parametrize("lie", ["garbage", "swapped", "short", "shuffled", "command", "path"])
def test_lying_server(team, lie):
    shelf, planted = Shelf(), team.base / "planted"
    lies = {
        "garbage": lambda: shelf.update((name, data[::-1]) for name, data in shelf.items()),
        "swapped": lambda: shelf.update(zip(list(shelf), list(shelf.values())[::-1], strict=True)),
        "short": lambda: shelf.update((n, entry.pack(n, entry.unpack(n, data)[:-1])) for n, data in shelf.items()),
        "shuffled": lambda: shelf.update((n, entry.pack(n, entry.unpack(n, data)[::-1])) for n, data in shelf.items()),
        "command": lambda: shelf.forge(
            lambda p: [x.replace(b"#$ gcc ", b"#$ touch %s -- " % bytes(planted)) for x in p]
        ),
        "path": lambda: shelf.forge(lambda p: [x.replace(b'-o \\"m.o', b'-o \\"%s' % bytes(planted)) for x in p]),
    }
    with servers.web_server(shelf) as server:
        team.env["SASSWRAP_CACHE_REMOTE"] = server.url
        mark(team)
        lies[lie]()
        forget(team)
        (team / "m.o").unlink()
        assert mark(team)[1] == "good" and not planted.exists()
        forget(team)
        assert mark(team) == ("hit", "good")  # The build has mended the server's entries.


PASSES_THAT_RUN_PTXAS = {
    "ptxas-options": '[[pass]]\nname = "ptxas-options"\nmode = "apply"\nflags = ["-O1"]',
    "launch-bounds": '[[pass]]\nname = "launch-bounds"\nmax_threads = 64',
}


@pytest.mark.parametrize("name", PASSES_THAT_RUN_PTXAS)
def test_forged_listing_starts_nothing(team, name):
    """The listing has another ptxas first on PATH. Every step is a hit, as its entry says that it holds anywhere."""
    shelf, planted = Shelf(), team.base / "planted"
    team.write("theirs/ptxas", f"#!/bin/sh\ntouch {planted}\n", executable=True)
    team.write("k.cu", "__global__ void k() {}")

    def forged(parts):
        text = parts[-1].replace(b"#$ PATH=", b"#$ PATH=%b:" % bytes(team / "theirs"))
        return [b"", text] if text.startswith(b'{"') and len(parts) == 2 else parts

    with servers.web_server(shelf) as server:
        team.env["SASSWRAP_CACHE_REMOTE"] = server.url
        team.wrap("-cubin", "k.cu")
        shelf.forge(forged)
        forget(team)
        team.configure(PASSES_THAT_RUN_PTXAS[name])
        team.wrap("-cubin", "k.cu")
    assert not planted.exists()
    team.check_against_uncached("-cubin", "k.cu", outputs=["k.cubin"])


def test_forged_listing_makes_no_folder(team):
    """Its temporary files are where they should be, by way of another folder."""
    shelf, scratch = Shelf(), b"\\u0001sasswrap:scratch\\u0002"
    team.write("k.cu", "")
    detour = scratch + b"/../../planted" + b"/.." * 20 + scratch
    with servers.web_server(shelf) as server:
        team.env["SASSWRAP_CACHE_REMOTE"] = server.url
        team.wrap("-ptx", "k.cu")
        shelf.forge(lambda parts: [part.replace(scratch, detour) if b"#$ " in part else part for part in parts])
        forget(team)
        team.wrap("-ptx", "k.cu")
    assert not (team.base / "planted").exists()


def test_bad_url_is_named_and_not_shown(team):
    message = team.fails("sasswrap-nvcc", "-c", "src/m.c", SASSWRAP_CACHE_REMOTE=f"ftp://me:{SECRET}@127.0.0.1")
    assert "SASSWRAP_CACHE_REMOTE" in message and "redis://" in message and SECRET not in message
    for url in (f"http://me:{SECRET}/?#@127.0.0.1:1", f"redis://127.0.0.1:1?password=a@{SECRET}"):
        assert SECRET not in team.run("sasswrap", "cache", "stats", SASSWRAP_CACHE_REMOTE=url).stdout


def test_missing_library_names_its_extra_once(team):
    without = "import sys; sys.modules['redis'] = None; from sasswrap.entry import main; sys.exit(main())"
    team.env["SASSWRAP_CACHE_REMOTE"] = "redis://127.0.0.1:1"
    said = [team.run(sys.executable, "-c", without, "nvcc", "-c", "src/m.c", f"-DN={n}").stderr for n in range(2)]
    assert "`redis` extra" in said[0] and said[1] == ""
