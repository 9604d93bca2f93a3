"""A call's actions run side by side, on tokens that always go back, and nothing shows in what it writes or says."""

import os
import signal
import subprocess
import time

import pytest

from support.project import APPLY, gencode, kernel

# Each preprocessor notes its start and its end. With COMPANY it waits until that many have started.
COMPILER = """#!/bin/sh
case "$*" in *k.cu*) echo + >> ../overlap
  for i in $(seq 600); do [ $(grep -c + ../overlap) -ge ${COMPANY:-0} ] && break; sleep 0.1; done
  g++ "$@"; status=$?; echo - >> ../overlap; exit $status;; esac
exec g++ "$@"
"""


@pytest.fixture
def busy(project):
    project.write("k.cu", "__global__ void k() {}")
    project.env |= {"NVCC_CCBIN": project.write("cc", COMPILER, executable=True), "SASSWRAP_NO_CACHE": 1}
    return project


COMPILE = ["sasswrap-nvcc", "-fatbin", "k.cu", *gencode(80, 90, 100)]


def most_at_once(project):
    marks = (project.base / "overlap").read_text().split()
    return max(marks[:n].count("+") - marks[:n].count("-") for n in range(len(marks) + 1))


@pytest.mark.parametrize(("jobs", "wanted"), [(None, 1), (2, 2)])
def test_with_no_job_server(busy, jobs, wanted):
    busy.run(*COMPILE, SASSWRAP_JOBS=jobs, COMPANY=wanted, MAKEFLAGS="-j8 --jobserver-auth=3,4")
    assert most_at_once(busy) == wanted
    assert "SASSWRAP_JOBS" in busy.fails(*COMPILE, SASSWRAP_JOBS="many")


def test_under_make(busy):
    busy.write("Makefile", f"all:\n\t+{' '.join(COMPILE)}\n".encode())
    assert busy.run("make", "-s", "-j2", COMPANY=2, SASSWRAP_JOBS=8).stderr == ""  # Make counts its tokens at the end.
    assert most_at_once(busy) == 2


@pytest.mark.parametrize("ending", ["success", "failure", signal.SIGTERM, signal.SIGUSR1])
def test_tokens_of_a_named_pipe_go_back(busy, ending):
    os.mkfifo(fifo := busy.base / "fifo")
    server = os.open(fifo, os.O_RDWR | os.O_NONBLOCK)
    os.write(server, b"ab")
    busy.write("k.cu", "#error no" if ending == "failure" else "")
    is_signal = isinstance(ending, signal.Signals)
    env = busy.environment({"MAKEFLAGS": f"-j3 --jobserver-auth=fifo:{fifo}", "COMPANY": 3 + is_signal})
    wrapper = subprocess.Popen(COMPILE, cwd=busy.dir, env=env, stderr=subprocess.DEVNULL)
    while is_signal and wrapper.poll() is None:
        if (busy.base / "overlap").exists() and most_at_once(busy) == 3:
            wrapper.send_signal(ending)
        time.sleep(0.05)
    assert wrapper.wait() == (-ending if is_signal else ending == "failure")
    assert most_at_once(busy) == 3 and sorted(os.read(server, 9)) == sorted(b"ab")
    os.close(server)


@pytest.mark.parametrize("fault", ["", "#if __CUDA_ARCH__ == 900\n__device__ int f() { return nope; }\n#endif"])
def test_bytes_and_messages_are_those_of_one_job(project, fault):
    warnings = "".join(f"#if __CUDA_ARCH__ == {sm}0\n#warning on {sm}\n#endif\n" for sm in (80, 90, 100))
    project.write("k.cu", warnings + kernel("hot") + fault)
    project.configure(APPLY)
    results = []
    for jobs in (1, 4):
        done = project.run(
            *COMPILE, "-MD", status=int(bool(fault)), SASSWRAP_JOBS=jobs, SASSWRAP_CACHE_DIR=project.base / str(jobs)
        )
        made = [path for path in project.dir.glob("k.*") if path.suffix != ".cu"]
        results.append((done.stdout, done.stderr, {path.name: path.read_bytes() for path in made}))
        for path in made:
            path.unlink()
    assert results[0] == results[1] and "on 80" in results[0][1]
