"""Remote execution and the store on a real buildbox-casd. Whatever it does, the outputs are this machine's."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import nullcontext

import grpc
import pytest

from sasswrap.cache.remote.channel import Channel, digest_of
from sasswrap.cache.remote.messages import proto
from sasswrap.config.settings import CacheSettings
from sasswrap.errors import Error
from support import cluster, offload, servers
from support.amd import INLINE, WIDE, Compiler
from support.project import APPLY, SHOW, Project, gencode, kernel, mark
from support.servers import SECRET, UNTRUSTED
from support.toolkits import need, tool

ON_A_WORKER = None
PTX = ["-ptx", "k.cu"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with cluster.casd(tmp_path_factory.mktemp("casd"), "--local-server-instance=team/cuda") as server:
        server.url += "/team/cuda"
        yield server


@pytest.fixture
def server(shared):
    shared.before_each_action("")
    return shared


def connect(project, url):
    """Steps are not stored unless a test asks, so that no test has a hit from another's."""
    project.env |= servers.CLOSED | {
        "SASSWRAP_CACHE_REMOTE": url,
        "SASSWRAP_CACHE_REMOTE_EXECUTE": 1,
        "SASSWRAP_CACHE_REMOTE_READ_ONLY": 1,
        "SASSWRAP_CACHE_REMOTE_TIMEOUT": 600,  # The machine may be busy.
    }
    project.write("k.cu", "__global__ void k(int* p) { *p = 1; }")
    return project


@pytest.fixture
def client(project, server):
    return connect(project, server.url)


def places(record):
    return Counter((step["name"], step["why_local"]) for step in record["placements"])


def cubin(project, **variables):
    """A one-step compile of new PTX, which must give ptxas's own bytes. Returns why it ran here, and the cause."""
    name = f"k{os.urandom(4).hex()}"
    project.write("k.ptx", f".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry {name}() {{ ret; }}\n")
    args, records = ["-arch=sm_80", "k.ptx", "-o"], project.base / name
    assert project.run("sasswrap-ptxas", *args, "k.cubin", SASSWRAP_REPORT_DIR=records, **variables).stderr == ""
    (step,) = json.loads(next(records.iterdir()).read_text())["placements"]
    project.run(project.env["SASSWRAP_PTXAS"], *args, "plain.cubin")
    assert (project / "k.cubin").read_bytes() == (project / "plain.cubin").read_bytes()
    return step["why_local"], step["cause"]


def wait_for(path):
    for _ in range(6000):
        if path.exists():
            return
        time.sleep(0.05)
    raise AssertionError(f"{path} never came")


def hold(project):
    """For a worker: say that it has begun, and wait until the test lets it go."""
    return f"touch {project.base}/begun; for i in $(seq 3000); do [ -e {project.base}/go ] || sleep 0.1; done"


def start(project, *args, **variables):
    env = project.environment({"SASSWRAP_VERBOSE": 1} | variables)
    return subprocess.Popen(["sasswrap-nvcc", *args], cwd=project.dir, env=env, stderr=subprocess.PIPE, text=True)


def test_patched_object_is_the_local_one_and_a_teammate_gets_a_hit(client, server, spy):
    """Each cicc waits for the other, and the job server has no token to give."""
    client.watch(spy).env |= {"SASSWRAP_CACHE_REMOTE_READ_ONLY": 0}
    client.env |= {"SASSWRAP_CACHE_REMOTE_TOKEN": SECRET, "DEPLOY_KEY": SECRET}
    met = client.base / "met"
    server.before_each_action(
        f"""[ "$step" != cicc ] || {{ echo + >> {met}
        for i in $(seq 3000); do [ $(wc -l < {met}) = 2 ] || sleep 0.1; done; [ $(wc -l < {met}) = 2 ] || exit 1; }}"""
    )
    os.mkfifo(client.base / "fifo")
    client.env["MAKEFLAGS"] = f"-j2 --jobserver-auth=fifo:{client.base}/fifo"
    client.write("k.cu", kernel("hot"))
    client.configure(APPLY)
    args = ["-c", "k.cu", "-MD", *gencode(80, 90)]
    assert client.started(*args) == ["cpp", "fatbinary", "nvcc"]
    stats, report = client.json("cache", "stats"), client.json("report")
    assert stats["workers"]["ran"] == 6 and not any(stats["workers"]["ran_here"].values())
    assert report["placements"]["cicc ran on a worker"] == 2 and report["totals"]["changed"] == 2
    client.check_against_uncached(*args, outputs=["k.o", "k.d"])
    small = [path for path in (server.folder / "cas").rglob("*") if path.is_file() and path.stat().st_size < 1 << 20]
    assert not any(SECRET.encode() in path.read_bytes() for path in small)

    made = (client / "k.o").read_bytes()
    (client / "k.o").unlink()
    shutil.rmtree(client.cache)
    assert client.started(*args) == [] and (client / "k.o").read_bytes() == made
    assert client.json("cache", "stats")["workers"]["ran"] == 0


@pytest.mark.parametrize(
    "sandbox", [pytest.param(True, marks=pytest.mark.slow), False], ids=["bubblewrap", "no sandbox"]
)
def test_other_toolkit_and_odd_paths(tmp_path, server, sandbox):
    client = connect(Project(tmp_path, "12.9"), server.url)
    server.before_each_action("", sandbox)
    folder = os.fsdecode(b"a b\xff")
    client.write(f"{folder}/k.cu", "__global__ void k(int* p) { int unused; *p = 1; }")
    (client / "link").symlink_to(folder)
    args, where = ["-c", "k.cu", "-arch=sm_80", "-Xptxas=-v,-w"], {"cwd": "link", "PWD": client / "link"}
    said = client.wrap(*args, **where).stderr
    assert client.json("cache", "stats")["workers"]["ran"] == 4
    here = client.check_against_uncached(*args, outputs=["k.o"], **where).stderr
    assert "unused" in said and said.partition("Compile time")[0] == here.partition("Compile time")[0]


@pytest.mark.slow
@pytest.mark.parametrize("refused", ["unshare", "unshare,chroot"])
def test_worker_in_a_container(client, server, refused):
    """Docker gives root a chroot, and no namespace. The command then has no /proc."""
    server.before_each_action(f"CONFINE='{need('strace')} -o /dev/null -e inject={refused}:error=EPERM'", sandbox=False)
    found = places(client.record("-c", "k.cu"))
    assert {why for _, why in found} == {ON_A_WORKER if refused == "unshare" and not os.geteuid() else "worker_failed"}
    client.check_against_uncached("-c", "k.cu", outputs=["k.o"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "local"),
    [
        ("-dc -g", {}),
        ("-c -G", {"ptxas": "file_time"}),
        ("-dc -arch=sm_80 -dlto", {}),
        ("-fatbin --threads=2 -gencode=arch=compute_80,code=[sm_80,sm_86,compute_80]", {}),
        ("-c -Xcompiler=-march=native", {"host compile": "this_machine"}),
        ("-c -Xcompiler=--coverage,-frandom-seed=1", {"host compile": "side_outputs"}),
    ],
    ids=str,
)
def test_modes(client, flags, local):
    client.write("k.cu", kernel("hot"))
    client.configure(APPLY * ("-G" not in flags))
    args = [*flags.split(), "k.cu", "-o", "out"]
    found = places(client.record(*args))
    assert ("cicc", ON_A_WORKER) in found and {name: why for name, why in found if why} == local
    client.check_against_uncached(*args, outputs=["out"])


def test_results_are_cleared_from_the_store(client):
    client.env |= {"SASSWRAP_CACHE_REMOTE_READ_ONLY": 0, "SASSWRAP_CACHE_REMOTE_EXECUTE": 0}
    client.write("src/m.c", '#define M "good"\n' + SHOW)
    mark(client)
    shutil.rmtree(client.cache)
    assert mark(client) == ("hit", "good")
    client.run("sasswrap", "cache", "clear", "src/m.c")
    assert mark(client) == ("miss", "good")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [(" Pool = cuda, image=docker://a?b=c,", {"Pool": "cuda", "image": "docker://a?b=c"}), ("cuda", None)],
)
def test_platform_in_a_variable(monkeypatch, text, wanted):
    monkeypatch.setenv("SASSWRAP_CACHE_REMOTE_PLATFORM", text)
    with nullcontext() if wanted else pytest.raises(Error, match="Pool=cuda"):
        assert CacheSettings(None).remote_platform == wanted


def test_clang_device_jobs(client):
    clang = Compiler(client, "clang")
    client.configure(INLINE)
    client.write("inc/empty.h", "#warning seen\n")
    args = ["-c", "wide.hip", *WIDE, "-Iabsent", "-Iinc", "-include", "empty.h", "-MD"]
    assert places(clang.record(*args)) == {("device", ON_A_WORKER): 1, ("codegen", ON_A_WORKER): 1}
    made = [(client / name).read_bytes() for name in ("wide.o", "wide.d")]
    clang.wrap(*args, SASSWRAP_NO_CACHE=1)
    assert made == [(client / name).read_bytes() for name in ("wide.o", "wide.d")]
    client.write("inc/empty.h", "const char* day = __DATE__;\n")
    assert places(clang.record(*args))["device", "this_machine"] == 1


@pytest.mark.slow
def test_clang_on_cuda(client):
    offload.set_up(client)
    client.configure(offload.marking(client))
    args = offload.words("CUDA -c k.cu")
    found = places(client.record(*args, program="sasswrap-clang"))
    assert ("ptxas", ON_A_WORKER) in found and {why for _, why in found} == {ON_A_WORKER}
    made = (client / "k.o").read_bytes()
    client.run("sasswrap-clang", *args, SASSWRAP_NO_CACHE=1)
    assert made == (client / "k.o").read_bytes() and "OLD" not in offload.marks(client / "k.o")


@pytest.mark.slow
def test_steps_that_need_this_machine(client):
    """ptxas dates the source, and gcc quotes it in a warning."""
    client.write("k.cu", "__global__ void k(int* p) { *p = 1; }\nint f(int a, unsigned b) { return a < b; }")
    args = ["-c", "k.cu", "-lineinfo", "-Xcompiler=-Wsign-compare"]
    said = client.wrap(*args, SASSWRAP_REPORT_DIR="records").stderr
    table = client.run("sasswrap", "report", SASSWRAP_REPORT_DIR="records").stdout
    assert "ptxas ran here, as it uses a file's time" in table and "1 x cicc ran on a worker" in table
    assert "host compile ran here, as it looked for a file" in table
    assert "a < b" in said and said == client.check_against_uncached(*args, outputs=["k.o"]).stderr


def test_ptxas_that_misses_a_source_and_exits_with_0(tmp_path, server):
    """The flag is in a file, so only the watcher can tell."""
    client = connect(Project(tmp_path, "12.9"), server.url)
    client.plain(*PTX, "-lineinfo", "-arch=sm_80")
    client.write("options", "-lineinfo")
    args = ["-cubin", "-arch=sm_80", "k.ptx", "-Xptxas=--options-file=options"]
    (step,) = client.record(*args)["placements"]
    assert (step["why_local"], step["cause"]) == ("differs", str(client / "k.cu"))
    client.check_against_uncached(*args, outputs=["k.cubin"])


def test_variable_is_sent_once_a_local_run_has_asked_for_it(client):
    client.env["OPENSSL_ia32cap"] = "~0x0"
    assert [cubin(client), cubin(client)] == [("differs", "$OPENSSL_ia32cap"), (ON_A_WORKER, "")]


def test_module_with_no_kernel(client):
    """For such a module ptxas makes temporary files, and lists their folder."""
    client.write("k.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n.global .u32 v;\n")
    args = ["-cubin", "-arch=sm_80", "k.ptx"]
    assert places(client.record(*args)) == {("ptxas", ON_A_WORKER): 1}
    client.check_against_uncached(*args, outputs=["k.cubin"])


def test_script_in_a_tools_place(client):
    compiler = client.write("cc", '#!/bin/sh\nexec g++ "$@"\n', executable=True)
    client.write("k.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n")
    assert places(client.record("-dc", "-arch=sm_80", "k.ptx", "-ccbin", compiler))["host compile", "script"]


def test_compile_error_is_told_once_in_the_local_words(client):
    client.write("k.cu", "__global__ void k() { nope(); }")
    assert client.wrap(*PTX, status=1).stderr == client.plain(*PTX, status=1).stderr
    assert client.json("cache", "stats")["workers"]["ran_here"]["failed"] == 1


@pytest.mark.slow
def test_terminal_gets_its_colours(client):
    client.write("k.cu", "__global__ void k() { int unused; }")
    said = []
    for variables in ({}, {"SASSWRAP_NO_CACHE": 1}):
        reader, writer = pty.openpty()
        env = client.environment({"TERM": "xterm"} | variables)
        subprocess.run(["sasswrap-nvcc", *PTX], cwd=client.dir, env=env, stderr=writer, check=True)
        said.append(os.read(reader, 1 << 16))
        os.close(reader), os.close(writer)
    assert said[0] == said[1] and b"\x1b[" in said[0]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        pytest.param("kill -9 $PPID; exit", "worker_failed", id="is killed"),
        pytest.param("rm $root/.sasswrap/libsasswrap-watch.so", "unwatched", id="loses the watcher"),
        pytest.param("exit 1", "worker_failed", id="fails", marks=pytest.mark.slow),
        pytest.param("exit 0", "worker_failed", id="makes nothing", marks=pytest.mark.slow),
    ],
)
def test_faulty_worker_costs_one_step(client, server, script, reason):
    server.before_each_action(script)
    assert cubin(client)[0] == reason
    server.before_each_action("")
    assert cubin(client)[0] is ON_A_WORKER


def test_server_killed_in_mid_build_and_restarted(project, tmp_path):
    with cluster.casd(tmp_path / "casd") as server:
        client = connect(project, server.url)
        server.before_each_action(f'[ "$step" != ptxas ] || {{ {hold(client)}; }}')
        build = start(client, "-cubin", "k.cu")
        wait_for(client.base / "begun")
    said = build.communicate()[1]
    assert build.returncode == 0 and "cicc ran on a worker" in said and "ptxas ran here, as the cluster" in said
    client.check_against_uncached("-cubin", "k.cu", outputs=["k.cubin"])
    assert client.json("cache", "stats")["workers"]["paused"].startswith("gRPC status UNAVAILABLE")
    assert "runs no step" in client.run("sasswrap", "doctor", "ptxas", status=None).stdout

    shutil.rmtree(tmp_path / "casd")
    with cluster.casd(tmp_path / "casd", port=server.port):
        assert cubin(client)[0] == "server"
        assert client.json("doctor", "ptxas", status=None)["workers"] == "a trial step ran on a worker"
        for pause in client.cache.glob("remote-pause-*"):  # The next build, some minutes later.
            os.utime(pause, (1, 1))
        assert cubin(client)[0] is ON_A_WORKER


def test_server_that_freezes(project, tmp_path):
    with cluster.casd(tmp_path / "casd") as server:
        server.before_each_action(f"kill -STOP {server.process.pid}")
        found = cubin(connect(project, server.url), SASSWRAP_CACHE_REMOTE_TIMEOUT=2)
    assert found in (("server", "it stopped answering"), ("server", "gRPC status DEADLINE_EXCEEDED"))


def test_server_that_is_full(project, tmp_path):
    with cluster.casd(tmp_path / "casd", "--quota-high=1M") as server:
        assert cubin(connect(project, server.url))[0] == "server"


def test_slow_worker_is_waited_for_once(client, server):
    server.before_each_action(hold(client))
    client.env["SASSWRAP_CACHE_REMOTE_EXECUTE_TIMEOUT"] = 1
    assert cubin(client) == cubin(client) == ("server", "a step took over `remote_execute_timeout`")
    (client.base / "go").touch()


def test_one_long_step_leaves_the_cluster_on(client, server):
    """The gateway ends the long step as a server does at its time limit, once a later one has come back."""
    begun, overtaken = threading.Event(), threading.Event()

    def alter(method, requests, responses, context):
        if method != "Execute" or begun.is_set():
            return responses
        begun.set()
        overtaken.wait(600)
        operation = proto.Operation(done=True)
        late = proto.Status(code=grpc.StatusCode.DEADLINE_EXCEEDED.value[0])
        operation.response.value = proto.ExecuteResponse(status=late).SerializeToString()
        return [operation.SerializeToString()]

    with cluster.gateway(server) as front:
        assert cubin(client)[0] is ON_A_WORKER  # The tools need not go through the gateway.
        front.alter, client.env["SASSWRAP_CACHE_REMOTE"] = alter, front.url
        client.write("long.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }\n")
        build = start(client, "-cubin", "-arch=sm_80", "long.ptx")
        assert begun.wait(600) and cubin(client)[0] is ON_A_WORKER
        overtaken.set()
        assert "took over `remote_execute_timeout`" in build.communicate()[1] and build.returncode == 0
        assert cubin(client)[0] is ON_A_WORKER


def test_interrupt_stops_the_wait(client, server):
    server.before_each_action(hold(client))
    build = start(client, *PTX)
    wait_for(client.base / "begun")
    build.send_signal(signal.SIGINT)
    assert (build.communicate()[1], build.returncode) == ("", -signal.SIGINT)
    assert client.files() == ["k.cu"] and not list(client.tmp.iterdir())
    (client.base / "go").touch()


def test_grpc_is_imported_only_for_a_grpc_remote(client):
    without = "import sys; sys.modules['grpc'] = None; from sasswrap.entry import main; sys.exit(main())"
    command = [sys.executable, "-c", without, tool("nvcc"), *PTX]
    assert client.run(*command, "-DA", SASSWRAP_CACHE_REMOTE=None).stderr == ""
    assert "`reapi` extra" in client.run(*command, "-DB").stderr


def test_tls_token_platform_and_a_small_batch_limit(client, server):
    limit, seen = 3000, {}

    def alter(method, requests, responses, context):
        seen.setdefault(method, []).extend(requests)
        if dict(context.invocation_metadata()).get("authorization") != f"Bearer {SECRET}":
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "")
        if method == "GetCapabilities":
            found = proto.ServerCapabilities.FromString(responses[0])
            found.cache_capabilities.max_batch_total_size_bytes = limit
            return [found.SerializeToString()]
        return responses

    servers.certify(client.dir)
    settings = (
        'remote_client_cert = "cert.pem"\nremote_client_key = "key.pem"\nremote_platform = { OSFamily = "linux" }'
    )
    client.configure(f"[cache]\n{settings}")
    assert cubin(client)[0] is ON_A_WORKER  # The tools need not go in such small pieces.
    with cluster.gateway(server, client.dir) as front:
        front.alter, client.env["SASSWRAP_CACHE_REMOTE"] = alter, front.url
        assert cubin(client) == ("server", f"gRPC status UNAVAILABLE: {UNTRUSTED}")
        client.env |= {"SASSWRAP_CACHE_REMOTE_CA": "cert.pem", "SASSWRAP_CACHE_REMOTE_READ_ONLY": 0}
        assert cubin(client, SASSWRAP_CACHE_REMOTE_TOKEN="wrong") == ("server", "gRPC status UNAUTHENTICATED")
        assert "line break" in cubin(client, SASSWRAP_CACHE_REMOTE_TOKEN="two\nlines")[1]
        assert cubin(client, SASSWRAP_CACHE_REMOTE_TOKEN=SECRET)[0] is ON_A_WORKER
    assert max(map(len, seen["BatchUpdateBlobs"] + seen["FindMissingBlobs"])) <= limit and seen["UpdateActionResult"]
    assert any(b"OSFamily" in request for request in seen["BatchUpdateBlobs"])


def test_passing_errors_and_an_evicted_input_lose_nothing(client, server):
    calls = Counter()

    def alter(method, requests, responses, context):
        calls[method] += 1
        if calls[method] == 1:
            context.abort(grpc.StatusCode.UNAVAILABLE, "")
        return [b""] if (method, calls[method]) == ("FindMissingBlobs", 2) else responses  # It says that it has all.

    with cluster.gateway(server) as front:
        front.alter = alter
        assert cubin(client, SASSWRAP_CACHE_REMOTE=front.url)[0] is ON_A_WORKER
    assert calls["FindMissingBlobs"] > 2


@pytest.mark.parametrize("lie", ["damaged blob", "own path", "wants a file"])
def test_lying_cluster(client, server, lie):
    """It cannot choose a path that is written, or one that is sent."""
    planted, private = client.base / "planted", client.write("private", f"{SECRET} {lie}")
    uploads, store = [], Channel(server.url, CacheSettings(None))

    def alter(method, requests, responses, context):
        uploads.extend(requests)
        if method == "Read" and lie == "damaged blob":
            return [data.replace(b".text.k", b".text.x") for data in responses]
        if method != "Execute" or lie == "damaged blob":
            return responses
        operation = proto.Operation.FromString(responses[-1])
        response = proto.ExecuteResponse.FromString(operation.response.value)
        outputs = response.result.output_files
        events = next(output for output in outputs if output.path.endswith("events"))
        more = b"W1\0%b\0\0" % bytes(planted) if lie == "own path" else b"R1\0%b\0f1:1:1:1\0" % bytes(private)
        events.contents = store.download([events])[0] + more
        events.digest.CopyFrom(digest_of(events.contents).message)
        for path in (str(planted), "../planted"):
            outputs.add(path=path, digest=digest_of(b"x").message, contents=b"x")
        operation.response.value = response.SerializeToString()
        return [operation.SerializeToString()]

    wanted = {"damaged blob": "worker_failed", "own path": "side_outputs", "wants a file": "differs"}[lie]
    with cluster.gateway(server) as front:
        front.alter = alter
        assert [cubin(client, SASSWRAP_CACHE_REMOTE=front.url)[0] for _ in range(2)] == [wanted] * 2
    assert not planted.exists() and not any(SECRET.encode() in request for request in uploads)
