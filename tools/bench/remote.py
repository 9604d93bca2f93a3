"""Prints the table in docs/sharing.md: what a compile costs the client when workers do the heavy steps."""

from __future__ import annotations

import json
import os
import resource
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bench.one_compile import KERNEL
from bench.targets import TARGETS
from bench.timer import NVCC, ROOT, YIELD, Timer, fresh_timer, print_table

BUILDBOX = ROOT / ".toolkits" / "buildbox"
REMOTE = {"first compile": "", "second compile": "", "third, with `natural-yield` applied": YIELD.format(2)}


class Meter:
    """Passes connections on to a port, and counts the bytes each way."""

    def __init__(self, port: int) -> None:
        self._listener, self._port = socket.create_server(("127.0.0.1", 0)), port
        self.url = f"grpc://127.0.0.1:{self._listener.getsockname()[1]}"
        self.sent: list[int] = []
        self.received: list[int] = []
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while True:
            client, server = self._listener.accept()[0], socket.create_connection(("127.0.0.1", self._port))
            for ends in ((client, server, self.sent), (server, client, self.received)):
                threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source: socket.socket, sink: socket.socket, sizes: list[int]) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 20):
                sizes.append(len(data))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


@contextmanager
def cluster(folder: Path) -> Iterator[Meter]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    programs = BUILDBOX / "buildstream" / "subprojects" / "buildbox"
    options = [f"--bind=127.0.0.1:{port}", f"--buildbox-run={programs / 'buildbox-run'}", f"--jobs={os.cpu_count()}"]
    env = {"PATH": f"{BUILDBOX / 'usr/bin'}:{os.defpath}", "BUILDBOX_STAGER": "copy-or-link"}
    with subprocess.Popen([programs / "buildbox-casd", *options, folder], env=env) as server:
        try:
            while server.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield Meter(port)
        finally:
            server.terminate()


def cpu_seconds(timer: Timer, command: list[str], **variables: str) -> float:
    """The server is not waited for until the end, so its time and its workers' are not in this."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    timer.run("", command, **variables)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    plain, source = [NVCC, *TARGETS, "-c", "sort.cu"], (ROOT / "tests/data/thrust_sort.cu").read_text()
    with fresh_timer() as timer, cluster(timer.folder / "cas") as meter:
        (timer.folder / "sort.cu").write_text(source)
        local = cpu_seconds(timer, plain)
        seconds, sent, received = {"plain nvcc": f"{local:.1f} s"}, dict[str, str](), dict[str, str]()
        timer.env |= {
            "SASSWRAP_CACHE_REMOTE": meter.url,
            "SASSWRAP_CACHE_REMOTE_EXECUTE": "1",
            "SASSWRAP_CACHE_REMOTE_TIMEOUT": "60",
            "SASSWRAP_CACHE_REMOTE_EXECUTE_TIMEOUT": "3600",
            "SASSWRAP_REPORT_DIR": str(records := timer.folder / "records"),
            "no_proxy": "127.0.0.1",
        }
        for number, (label, config) in enumerate(REMOTE.items()):
            (timer.folder / "sasswrap.toml").write_text(config)
            (timer.folder / "sort.cu").write_text(source + KERNEL.format(number))
            used = cpu_seconds(timer, ["sasswrap", *plain])
            record = json.loads(next(records.iterdir()).read_text())
            if [step["why_local"] for step in record["placements"]] != [None] * (2 + 2 * len(TARGETS)):
                raise SystemExit(f"The workers did not run every heavy step: {record['placements']}")
            seconds[label] = f"{used:.1f} s, {used / local:.0%}"
            for cells, sizes in ((sent, meter.sent), (received, meter.received)):
                cells[label] = f"{sum(sizes) / 1e6:.0f} MB"
                sizes.clear()
    print_table({"local CPU time": seconds, "sent": sent, "received": received})


if __name__ == "__main__":
    main()
