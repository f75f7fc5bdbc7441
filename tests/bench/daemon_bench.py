"""The daemon's cost during a parallel build and on many languages, its disk, a full week's windows, and 100 SIGKILLs."""
import itertools
import os
import random
import re
import signal
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import terminal
import workloads
from daemons import attach, command, daemon
from harness import Bench, cheapest, cpu_seconds, running, status_megabytes

SECOND = 10**9
DAY = 86400
TIER_SECONDS = [10, 60, 600, 3600, 6 * 3600, DAY]
WARM_UP_SECONDS = 60  # A service runs for weeks, so its first reading of each binary is left out.
COST_SECONDS = 120
ROLL_UPS = 30  # Distinct ones, which the week is made of.
MEGABYTE = 1 << 20
STALLING_THREADS = """
import threading, time
def serve():
    while True:
        end = time.thread_time() + 0.2
        while time.thread_time() < end: pass
        time.sleep(4)
for _ in range(16):
    threading.Thread(target=serve).start()
    time.sleep(0.26)
"""


class Stored(NamedTuple):
    busy_nanos: int
    plain_bytes: int
    packed: bytes


@contextmanager
def parallel_build(bench: Bench) -> Iterator[None]:
    """Every CPU compiles C++ without end, in processes that last a few seconds."""
    workloads.cc1plus(bench, 1)
    script = "yes templates.cc | xargs -P \"$(nproc)\" -n 1 g++ -O2 -c -o /dev/null"
    with running(["sh", "-c", script], cwd=bench.scratch, env={**os.environ, "TMPDIR": str(bench.scratch)}):
        yield


@contextmanager
def database(state: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(state / "history.db")) as connection, connection:
        yield connection


def profiles(state: Path, tier: int) -> list[Stored]:
    with database(state) as db:
        return [Stored(*row) for row in db.execute(
            "SELECT busy_nanos, plain_bytes, pprof_zstd FROM spans JOIN profiles ON id = span WHERE tier = ? ORDER BY id",
            [tier])]


def measure_cost(bench: Bench, load: str) -> list[Stored]:
    state = bench.scratch / load.replace(" ", "_")
    with daemon(bench, state) as process:
        time.sleep(WARM_UP_SECONDS)
        before = cpu_seconds(process.pid)
        time.sleep(COST_SECONDS)
        percent = 100 * (cpu_seconds(process.pid) - before) / COST_SECONDS
        peak = status_megabytes(process.pid, "VmHWM")
    bench.report(f"daemon: CPU during {load}", f"{percent:.2f}% of one core", target="0.3%", met=percent < 0.3)
    bench.report("  peak memory", f"{peak:.0f} MB", target="64 MB", met=peak < 64)
    return profiles(state, 0)[1:-1]


def make_roll_ups(bench: Bench) -> list[Stored]:
    """Takes a minute's samples each second, dates them a minute apart, and has the daemon roll them up."""
    state = bench.scratch / "fast"
    with daemon(bench, state, "-F", str(49 * 60), "--interval", "1"):
        time.sleep(ROLL_UPS + 1)
    with database(state) as db:
        db.execute("DELETE FROM spans WHERE tier > 0")
        db.execute(f"UPDATE spans SET parent = 0, begin_nanos = id * {60 * SECOND}, end_nanos = (id + 1) * {60 * SECOND}")
    with daemon(bench, state, "--interval", "1"):
        time.sleep(2)
    return profiles(state, 1)[1:ROLL_UPS]


def write_week(state: Path, end: int, intervals: list[Stored], roll_ups: list[Stored]) -> None:
    """As the daemon would leave it, but with more detail than fits, so that its own limit decides what stays."""
    sources = [itertools.cycle(intervals)] + [itertools.cycle(roll_ups)] * (len(TIER_SECONDS) - 1)
    detail_seconds = [400 * MEGABYTE // len(pool[0].packed) * seconds
                      for pool, seconds in zip([intervals] + [roll_ups] * 5, TIER_SECONDS)]
    begin = end - 7 * DAY + 1200
    age_clock_at_end = time.clock_gettime_ns(time.CLOCK_BOOTTIME)

    def span_id(tier: int, start: int) -> int:
        return 100 * (start + TIER_SECONDS[tier] - begin) + tier

    with database(state) as db:
        db.executescript("DELETE FROM spans; DELETE FROM profiles; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        for tier, seconds in enumerate(TIER_SECONDS):
            above = TIER_SECONDS[tier + 1] if tier + 1 < len(TIER_SECONDS) else 0
            for start in range(begin + -begin % seconds, end - seconds + 1, seconds):
                group = start - start % above if above else end
                parent = 0 if group + above > end or not above else -1 if group < begin else span_id(tier + 1, group)
                stored = next(sources[tier])
                kept = parent == 0 or end - group < min(detail_seconds[tier:])
                if parent == -1 and not kept:
                    continue
                db.execute("INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                           [span_id(tier, start), tier, parent, start * SECOND, (start + seconds) * SECOND,
                            age_clock_at_end - (end - start) * SECOND, stored.busy_nanos,
                            len(stored.packed) if kept else 0, stored.plain_bytes])
                if kept:
                    db.execute("INSERT INTO profiles VALUES (?, ?)", [span_id(tier, start), stored.packed])


def measure_exports(bench: Bench, state: Path) -> None:
    jobs = {name: ["--format", name] for name in ["json", "folded", "pprof", "html"]}
    for name, options in {**jobs, "text": ["--stdio"], "a comparison": ["--format", "json", "--baseline", "3d"]}.items():
        costs = [cheapest(attach(bench, state, "--since", since, *options), 1) for since in ["2m", "1h", "1d"]]
        bench.report(f"attach: {name}, of 2 minutes, an hour and a day",
                     ", ".join(f"{cost.wall_seconds:.2f}" for cost in costs) + " s")


def measure_week(bench: Bench, intervals: list[Stored], roll_ups: list[Stored]) -> None:
    state = bench.scratch / "week"
    with daemon(bench, state):
        pass
    end = int(time.time())
    write_week(state, end, intervals, roll_ups)
    choice = random.Random(1)
    lengths = [60, 600, 3600, 6 * 3600, DAY, 3 * DAY, 6 * DAY]
    windows = [(end - length, end) for length in [*lengths, 7 * DAY]]
    windows += [(start := end - length - choice.randrange(7 * DAY - 3600 - length), start + length) for length in lengths]
    with daemon(bench, state) as process:
        while True:  # Until it has made room.
            before = cpu_seconds(process.pid)
            time.sleep(2)
            if cpu_seconds(process.pid) - before < 0.02:
                break
        slowest = 0.0
        for since, until in windows:
            viewing = terminal.watch(attach(bench, state, "--since", f"@{since}", "--until", f"@{until}"), 1.5,
                                     dict(os.environ))
            slowest = max(slowest, viewing.first_rows_seconds or float("inf"))
        measure_exports(bench, state)
        size = sum(path.stat().st_size for path in state.iterdir()) / MEGABYTE
    bench.report("daemon: a full week on disk", f"{size:.0f} MiB", target="1024 MiB", met=size <= 1024)
    bench.report(f"daemon: slowest of {len(windows)} windows of that week", f"{slowest:.2f} s to the first rows",
                 target="1 s", met=slowest < 1)


def measure_kills(bench: Bench) -> None:
    state = bench.scratch / "kills"
    choice = random.Random(2)
    closed: set[int] = set()
    for _ in range(100):
        with running(command(bench, state, "--interval", "0.1", "-v"), stderr=subprocess.PIPE) as process:
            time.sleep(choice.uniform(0, 0.6))
            process.send_signal(signal.SIGKILL)
            closed.update(map(int, re.findall(rb"stored the interval that ends at (\d+)\n", process.communicate()[1])))
    with database(state) as db:
        ends = [end for end, in db.execute("SELECT end_nanos FROM spans JOIN profiles ON id = span WHERE tier = 0")]
    lost, doubled = len(closed - set(ends)), len(ends) - len(set(ends))
    bench.report("daemon: 100 SIGKILLs", f"{lost} of {len(closed)} closed intervals lost, {doubled} doubled",
                 target="none", met=bool(closed) and lost + doubled == 0)


def run(bench: Bench) -> None:
    with running(["python3", "-c", STALLING_THREADS]):
        measure_cost(bench, "16 threads that keep stalling")
    with running(workloads.many_languages(bench)):
        measure_cost(bench, "five languages in turn")
    with parallel_build(bench):
        intervals = measure_cost(bench, "a parallel build")
        roll_ups = make_roll_ups(bench)
    mean = [sum(len(stored.packed) for stored in pool) / len(pool) / MEGABYTE for pool in (intervals, roll_ups)]
    per_day = [mean[min(tier, 1)] * DAY / seconds for tier, seconds in enumerate(TIER_SECONDS)]
    bench.report("daemon: disk for a day of that build",
                 f"{sum(per_day):.0f} MiB with all detail, {sum(per_day[2:]):.0f} MiB in 10-minute profiles")
    measure_week(bench, intervals, roll_ups)
    measure_kills(bench)
