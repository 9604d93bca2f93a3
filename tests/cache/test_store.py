"""Whatever happens to the local store, the build is right."""

import os
import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sasswrap import files
from sasswrap.cache import entry
from support.project import APPLY, SHOW, mark

DAMAGE = {
    "empty": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "flipped": lambda data: data[:-1] + bytes([data[-1] ^ 1]),
    "newer-format": lambda data: data.replace(b"cache 1", b"cache 2"),
}


@pytest.fixture
def small(project):
    project.write("src/m.c", '#define M "good"\n' + SHOW)
    return project


@pytest.mark.parametrize("how", DAMAGE)
def test_damaged_entries_are_a_miss(small, how):
    mark(small)
    for path in (entries := small.entries()):
        path.write_bytes(DAMAGE[how](path.read_bytes()))
    verdict = small.json("cache", "verify", SASSWRAP_CACHE_READ_ONLY=1, status=int(how != "newer-format"))
    assert (verdict["sound"], verdict["other_format"] or len(verdict["damaged"])) == (0, len(entries))
    assert [mark(small) for _ in range(2)] == [("miss", "good"), ("hit", "good")]


def test_any_one_entry_can_be_lost_or_swapped(project, built):
    project.configure(APPLY)
    args = ["-cubin", "-arch=sm_80", built / "k.ptx"]
    project.wrap(*args)
    wanted, saved = (project / "k.cubin").read_bytes(), {path: path.read_bytes() for path in project.entries()}
    for victim, other in zip(saved, [*list(saved.values())[1:], b""], strict=True):
        for path, data in saved.items():
            path.write_bytes(other if path == victim else data)
        project.wrap(*args, "-o", f"{victim.name}.cubin", SASSWRAP_CACHE_READ_ONLY=1)
        project.wrap(*args, SASSWRAP_CACHE_READ_ONLY=1)
        assert (project / "k.cubin").read_bytes() == (project / f"{victim.name}.cubin").read_bytes() == wanted


def test_verify_removes_the_damaged(small):
    mark(small)
    victim, *others = small.entries()
    victim.write_bytes(b"junk")
    assert str(victim) in small.run("sasswrap", "cache", "verify", status=1).stdout
    assert small.json("cache", "verify")["sound"] == len(others)


@given(st.lists(st.binary(max_size=300), max_size=6), st.data())
def test_entry_is_whole_or_nothing(parts, data):
    packed = entry.pack("key", parts)
    assert (entry.unpack("key", packed), entry.unpack("other", packed)) == (parts, None)
    position = data.draw(st.integers(0, len(packed) - 1))
    assert entry.unpack("key", packed[:position]) is None
    assert entry.unpack("key", packed[:position] + bytes([packed[position] ^ 4]) + packed[position + 1 :]) is None


@given(st.binary(max_size=60))
def test_any_body_with_a_right_checksum_is_survived(body):
    parts = entry.unpack("key", entry.HEADER + files.digest(b"key" + body).encode() + body)
    assert parts is None or sum(map(len, parts)) <= 255 * len(body)


def test_entries_are_compressed(project):
    project.write("a.c", "char big[1 << 22] = {1};")
    project.wrap("-c", "a.c")
    assert project.json("cache", "stats")["size"] < (project / "a.o").stat().st_size / 20


@pytest.mark.parametrize("fault", ["SPY_FULL", "SPY_READ_ONLY"])
def test_disk_that_takes_nothing(small, spy, fault):
    broken = {fault: small.watch(spy).cache}
    assert mark(small, **broken) == ("store_failed", "good")
    assert small.entries() == []
    assert small.wrap("-c", "src/m.c", **broken).stderr == ""
    assert [mark(small), mark(small, **broken)] == [("miss", "good"), ("hit", "good")]


def test_cache_that_cannot_exist(small):
    assert mark(small, SASSWRAP_CACHE_DIR="/dev/null/cache") == ("store_failed", "good")


def test_hit_on_a_full_disk_leaves_no_part_of_an_output(small, spy):
    mark(small.watch(spy))
    wanted = (small / "m.o").read_bytes()
    (small / "m.o").unlink()
    assert "host" in small.started("-c", "src/m.c", SPY_FULL=small.dir)  # Only the wrapper finds the disk full.
    assert (small.files(), (small / "m.o").read_bytes()) == (["m.o", "src/m.c"], wanted)


def test_kill_at_every_write(project, spy, built):
    project.watch(spy).configure(APPLY)
    args = ["-cubin", "-arch=sm_80", built / "k.ptx"]
    project.wrap(*args, SASSWRAP_NO_CACHE=1)
    output = project / "k.cubin"
    wanted = output.read_bytes()
    for moment in count(1):
        shutil.rmtree(project.cache, ignore_errors=True)
        output.unlink()
        status = project.wrap(*args, SPY_KILL_AT=moment, status=None).returncode
        assert status in (0, -signal.SIGKILL)
        assert not output.exists() or output.read_bytes() == wanted
        project.wrap(*args)
        assert output.read_bytes() == wanted
        if status == 0:
            break
    assert moment > 20
    assert list(project.tmp.glob("sasswrap*")) == []  # A miss takes over what a killed call left.


def test_make_j64_while_the_cache_is_trimmed_and_deleted(project):
    project.write("src/m.c", SHOW)
    rule = '%.o:\n\t@sasswrap-nvcc -c src/m.c -DM=\\\\\\"v$(lastword $(subst -, ,$*))\\\\\\" -o $@\n'
    objects = [f"{number}-{number % 8}.o" for number in range(64)]
    project.write("Makefile", rule.encode())
    with ThreadPoolExecutor() as pool:
        build = pool.submit(project.run, "make", "-j64", *objects, SASSWRAP_CACHE_MAX_SIZE="40K")
        while not build.done():
            shutil.rmtree(project.cache, ignore_errors=True)
            time.sleep(0.3)
    assert build.result().stderr == ""
    for name in objects:
        assert re.search(rb"MARK_v(\d)", (project / name).read_bytes())[1].decode() == name[-3]
    assert list(project.tmp.iterdir()) == []


def test_parallel_calls_lose_no_count(project):
    project.write("a.c", "int a;")
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda n: project.wrap("-c", "a.c", "-o", f"{n % 3}.o"), range(24)))
    stats = project.json("cache", "stats")
    assert stats["hits"] + stats["misses"] + sum(stats["not_cached"].values()) == 24
    assert project.files() == ["0.o", "1.o", "2.o", "a.c"]
    assert project.json("cache", "verify")["damaged"] == []


def test_restored_output_is_a_new_file(small):
    mark(small)
    output, wanted = small / "m.o", (small / "m.o").read_bytes()
    os.link(output, small / "link.o")
    output.write_bytes(b"scribbled")
    os.utime(output, (1, 1))
    before = small.write("before", "").stat().st_mtime_ns
    small.run("sh", "-c", "umask 027; exec sasswrap-nvcc -c src/m.c")
    status = output.stat()
    assert small.json("cache", "stats")["hits"] == 1
    assert (output.read_bytes(), status.st_nlink, status.st_mode & 0o777) == (wanted, 1, 0o640)
    assert status.st_mtime_ns >= before and (small / "link.o").read_bytes() == b"scribbled"


def test_settings(small):
    small.configure('[cache]\ndir = "shared"\numask = "007"')
    del small.env["SASSWRAP_CACHE_DIR"]
    assert [mark(small, SASSWRAP_CACHE_READ_ONLY=1)[0] for _ in range(2)] == ["miss", "miss"]
    assert not (small / "shared").exists()
    assert [mark(small)[0], mark(small, SASSWRAP_CACHE_READ_ONLY=1)[0]] == ["miss", "hit"]
    assert {path.stat().st_mode & 0o777 for path in (small / "shared").rglob("*")} == {0o660, 0o770}
    (small / "sasswrap.toml").unlink()
    assert small.json("cache", "stats", XDG_CACHE_HOME=small.base)["dir"] == str(small.base / "sasswrap")
    assert "SASSWRAP_CACHE_MAX_SIZE" in small.fails("sasswrap-nvcc", "-c", "src/m.c", SASSWRAP_CACHE_MAX_SIZE="big")


def test_size_limit_drops_what_was_used_longest_ago(small):
    mark(small, "-DN=0")
    small.env["SASSWRAP_CACHE_MAX_SIZE"] = limit = int(small.json("cache", "stats")["size"] * 3.5)
    for number in range(1, 7):
        mark(small, f"-DN={number}")
        assert mark(small, "-DN=0")[0] == "hit"
    assert small.json("cache", "stats")["size"] <= limit
    assert mark(small, "-DN=1")[0] == "miss"


def test_trim(small):
    for number in range(4):
        mark(small, f"-DN={number}")
    left_over = small.entries()[0].with_name(".sasswrap-0123456789abcdef")
    left_over.write_bytes(b"half")
    assert small.json("cache", "trim")["files"] == 0
    os.utime(left_over, (1, 1))
    assert small.json("cache", "trim")["size"] == 4
    half = small.json("cache", "stats")["size"] // 2
    small.run("sasswrap", "cache", "trim", "--max-size", half)
    assert half / 2 < small.json("cache", "stats")["size"] <= half
    assert [mark(small, f"-DN={number}")[0] for number in (3, 0)] == ["hit", "miss"]
    assert "read-only" in small.fails("sasswrap", "cache", "trim", SASSWRAP_CACHE_READ_ONLY=1)
    assert "--max-size" in small.fails("sasswrap", "cache", "trim", "--max-size", "half")


def test_clear_removes_only_its_own(small):
    small.write("other.c", "int other;")
    mark(small)
    small.wrap("-c", "other.c")
    small.run("sasswrap", "cache", "clear", "src/m.c")
    assert [mark(small)[0], small.outcome("-c", "other.c")] == ["miss", "hit"]
    (small.cache / "notes.txt").write_text("mine")
    entries = len(small.entries())
    assert small.json("cache", "clear")["files"] == entries
    assert [path.name for path in small.cache.rglob("*") if path.is_file()] == ["notes.txt"]
    assert mark(small)[0] == "miss"
