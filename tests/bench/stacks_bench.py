"""The share of samples whose stack reaches its thread's root, on programs as they are shipped."""
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import workloads
from harness import PROGRAMS, Bench, Command, running

SECONDS = 3
COMPILER_SECONDS = 15  # It works in phases, and only its garbage collector has very deep stacks.
# In a stripped program _start has no name, so the function that it calls stands for it.
ROOTS = re.compile(r"\b(_start|__libc_start_main(_impl)?|_dl_start_user|_*clone3?|runtime\.(goexit|mstart|mcall|morestack)(\.abi0)?)\b")
QUERY = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300000)
           SELECT count(DISTINCT i * 7919 % 100003), max(CAST(i AS text) || 'x') FROM n;"""
PYTHON = """import json, re
while True:
    text = json.dumps([{"k": str(i) * 3, "v": list(range(i % 20))} for i in range(2000)])
    sorted(json.loads(text), key=lambda row: re.sub(r"\\d", "x", row["k"]))"""
NODE = """function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
for (;;) { fib(25); JSON.parse(JSON.stringify(Array.from({length: 5000}, (_, i) => ({k: 'x' + i})))).sort(); }"""
RUBY = "fibers = Array.new(50) { Fiber.new { loop { (1..2000).map(&:to_s); Fiber.yield } } }; loop { fibers.each(&:resume) }"
ZLIB_EXAMPLE = Path("/usr/share/doc/zlib1g-dev/examples/enough.c")


def ptop_share(bench: Bench, pid: int, seconds: int) -> float:
    report = subprocess.run([bench.ptop, "-g", "--duration", str(seconds), "--format", "json", "-p", str(pid)],
                            check=True, capture_output=True)
    event = json.loads(report.stdout)["events"][0]
    return float(100 * (1 - event["truncated"] / event["samples"]))


def perf_share(bench: Bench, pid: int, mode: str) -> float:
    recording = bench.scratch / "stacks.data"
    subprocess.run(["perf", "record", "-N", "-e", "cpu-clock", "-F", "499", "--call-graph", mode, "-p", str(pid),
                    "-o", recording, "sleep", str(SECONDS)], check=True, capture_output=True)
    script = subprocess.run(["perf", "script", "--no-inline", "-F", "ip,sym", "-i", recording], check=True,
                            capture_output=True, text=True, errors="replace")
    stacks = script.stdout.strip().split("\n\n")
    return 100 * sum(ROOTS.search(stack) is not None for stack in stacks) / len(stacks)


@contextmanager
def started(command: Command) -> Iterator[int]:
    with running(command) as process:
        yield process.pid


@contextmanager
def postgres() -> Iterator[int]:
    """A server with no network, and a client that keeps it busy."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    with tempfile.TemporaryDirectory() as home:
        shutil.chown(home, "nobody")
        subprocess.run([programs / "initdb", "--no-sync", "-U", "bench", f"{home}/data"], user="nobody", cwd=home,
                       check=True, capture_output=True)
        server: Command = [programs / "postgres", "-D", f"{home}/data", "-k", home, "-h", ""]
        client: Command = [programs / "psql", "-h", home, "-U", "bench", "-At", "postgres"]
        with running(server, user="nobody", cwd=home, stderr=subprocess.DEVNULL):
            while subprocess.run([*client, "-c", ""], capture_output=True).returncode != 0:
                time.sleep(0.1)
            script = Path(home, "busy.sql")
            script.write_text("SELECT pg_backend_pid();\n" + QUERY * 1000)
            with running([*client, "-f", script], stdout=subprocess.PIPE) as session:
                assert session.stdout is not None
                yield int(session.stdout.readline())
                subprocess.run([programs / "pg_ctl", "stop", "-D", f"{home}/data", "-m", "immediate"], user="nobody",
                               cwd=home, check=True, capture_output=True)


def hard_programs(bench: Bench) -> dict[str, Command]:
    """Those that are heavy in assembly, switch stacks, or run on musl."""
    scratch = bench.scratch
    library_work = PROGRAMS / "library_work.c"
    builds: list[Command] = [
        ["cc", "-O2", "-pthread", "-DWITH_GMP", library_work, "-lgmp", "-o", "gmp"],
        ["cc", "-O2", PROGRAMS / "matrix_work.c", "-lopenblas", "-o", "blas"],
        ["musl-gcc", "-O2", library_work, "-o", "on_musl"],
        ["musl-gcc", "-O2", "-static", "-s", "-fno-asynchronous-unwind-tables", ZLIB_EXAMPLE, "-o", "enough"],
        ["go", "build", "-o", "cgo", PROGRAMS / "cgo_calls.go"],
    ]
    for build in builds:
        subprocess.run(build, cwd=scratch, env={**os.environ, "CGO_ENABLED": "1"}, check=True)
    return {
        "GMP": [scratch / "gmp", "600"],
        "OpenBLAS": [scratch / "blas"],
        "OpenSSL's RSA": ["openssl", "speed", "-seconds", "600", "rsa2048"],
        "OpenSSL's ChaCha20-Poly1305": ["openssl", "speed", "-seconds", "600", "-evp", "chacha20-poly1305"],
        "libgcrypt in gpg": ["gpg", "--homedir", scratch, "--print-mds", "/dev/zero"],
        "x264": ["x264", "--threads", "1", "--input-res", "640x360", "--demuxer", "raw", "-o", "/dev/null", "/dev/urandom"],
        "libvpx": ["vpxenc", "--codec=vp9", "--passes=1", "-t", "1", "-w", "640", "-h", "360", "-o", "/dev/null", "/dev/urandom"],
        "musl's stdio, malloc and qsort": [scratch / "on_musl", "600"],
        "zlib's enough, static on musl, stripped, no unwind data": [scratch / "enough", "380", "9", "15"],
        "Go and C calling each other": [scratch / "cgo", "600000"],
        "Ruby's fibers": ["ruby", "-e", RUBY],
    }


def run(bench: Bench) -> None:
    scratch = bench.scratch
    words = random.Random(1)
    (scratch / "words").write_text(" ".join(str(words.randrange(50_000)) for _ in range(5_000_000)))
    subprocess.run(["rustc", "-O", PROGRAMS / "busy.rs", "-o", scratch / "busy_rust"], check=True)
    subprocess.run(["go", "build", "-o", scratch / "busy_go", PROGRAMS / "busy.go"], check=True)
    subprocess.run(["javac", "-d", scratch, PROGRAMS / "Busy.java"], check=True)
    targets = {
        "xz": started(["/usr/bin/xz", "-9c", *[scratch / "words"] * 10]),
        "sqlite3": started(["/usr/bin/sqlite3", ":memory:", QUERY * 500]),
        "python3": started(["/usr/bin/python3", "-c", PYTHON]),
        "node": started(["node", "-e", NODE]),
        "PostgreSQL": postgres(),
        "Rust": started([scratch / "busy_rust"]),
        "Go": started([scratch / "busy_go"]),
        "Java with frame pointers": started(["java", "-XX:+PreserveFramePointer", "-cp", scratch, "Busy"]),
        "cc1plus": started(workloads.cc1plus(bench, 2 * COMPILER_SECONDS)),
        **{name: started(command) for name, command in hard_programs(bench).items()},
    }
    for name, target in targets.items():
        with target as pid:
            time.sleep(0.5)
            ours = ptop_share(bench, pid, COMPILER_SECONDS if name == "cc1plus" else SECONDS)
            peers = f"perf -g {perf_share(bench, pid, 'fp'):.0f}%, dwarf {perf_share(bench, pid, 'dwarf'):.0f}%"
        least = 99.5 if name == "cc1plus" else 97
        bench.report(f"whole stacks: {name}", f"{ours:.1f}%", peers, f"{least}%", ours >= least)
