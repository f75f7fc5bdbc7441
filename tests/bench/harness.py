"""What the benchmarks share: measuring a command, and the table of results."""
import math
import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

PROGRAMS = Path(__file__).resolve().parent.parent / "programs"
QUIET: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
Command = Sequence[str | Path]


@dataclass
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float


@dataclass
class Result:
    name: str
    ptop: str
    peer: str
    target: str
    met: bool | None  # None where there is no target.


@dataclass
class Bench:
    ptop: Path
    scratch: Path
    results: list[Result] = field(default_factory=list)
    perf: str = shutil.which("perf") or "perf"

    def bare_environment(self) -> dict[str, str]:
        """perf is at its best when it cannot find addr2line."""
        return {"PATH": str(self.scratch), "HOME": str(self.scratch), "LANG": os.environ.get("LANG", "C.UTF-8")}

    def report(self, name: str, ptop: str, peer: str = "", target: str = "", met: bool | None = None) -> None:
        self.results.append(Result(name, ptop, peer, target, met))
        print(f"  {name}: {ptop} {peer}", flush=True)

    def report_ratio(self, name: str, ours: Cost, peer_name: str, theirs: Cost, least: float) -> None:
        ratio = theirs.cpu_seconds / ours.cpu_seconds
        self.report(name, f"{describe(ours)}: {ratio:.1f}x cheaper", f"{peer_name} {describe(theirs)}",
                    f"{least:g}x", ratio >= least)

    def compile(self, source: Path, name: str, *flags: str) -> Path:
        program = self.scratch / name
        if not program.exists():
            subprocess.run(["cc", "-O2", "-g", "-pthread", "-fno-optimize-sibling-calls", "-Wl,-z,noseparate-code",
                            *flags, source, "-o", program], check=True)
        return program


def installed(program: str) -> list[Path]:
    """The one on PATH, and those in PTOP_RUNTIMES, which may name a folder of installations."""
    others = os.environ.get("PTOP_RUNTIMES")
    found = [shutil.which(program), *(sorted(Path(others).glob(f"*/bin/{program}")) if others else [])]
    return [Path(path) for path in found if path]


def describe(cost: Cost) -> str:
    spent = f"{cost.cpu_seconds:.2f} s" if cost.cpu_seconds >= 0.1 else f"{cost.cpu_seconds * 1000:.1f} ms"
    return f"{spent}, {cost.peak_megabytes:.0f} MB"


def cpu_seconds(pid: int) -> float:
    """By the process's CPU clock, which includes threads that have ended."""
    return time.clock_gettime((~pid << 3) | 2)


def status_megabytes(pid: int, name: str) -> float:
    return int(re.findall(rf"{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def measure(command: Command, **options: Any) -> Cost:
    """Runs a command to its end. Its output is discarded unless `options`, which go to Popen, say otherwise."""
    started = time.monotonic()
    with tempfile.TemporaryFile("w+") as errors:
        options = {**QUIET, "stderr": errors, **options}
        process = subprocess.Popen(command, **options)
        cost = finish(process, started)
        if process.returncode != 0:
            errors.seek(0)
            raise RuntimeError(f"{list(command)} ended with status {process.returncode}: {errors.read()}")
    return cost


def measure_peer(command: Command, cpu_limit: float = math.inf, **options: Any) -> Cost:
    """Counts the helpers that it does not wait for, such as perf's addr2line, and stops it at `cpu_limit` seconds."""
    started = time.monotonic()
    seconds_by_pid: dict[int, float] = {}
    with running(command, **options) as process, open(os.pidfd_open(process.pid)) as ended:
        while not select.select([ended], [], [], 0.01)[0] and sum(seconds_by_pid.values()) < cpu_limit:
            with suppress(OSError):  # One of them has just ended.
                helpers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
                for pid in [process.pid, *map(int, helpers)]:
                    seconds_by_pid[pid] = cpu_seconds(pid)
        os.killpg(process.pid, signal.SIGKILL)
        cost = finish(process, started)
    if process.returncode > 0:
        raise subprocess.CalledProcessError(process.returncode, list(command))
    cost.cpu_seconds = max(cost.cpu_seconds, sum(seconds_by_pid.values()))
    return cost


def cheapest(command: Command, runs: int, **options: Any) -> Cost:
    return min((measure(command, **options) for _ in range(runs)), key=lambda cost: cost.cpu_seconds)


def median_cost(costs: Iterable[Cost]) -> Cost:
    ranked = sorted(costs, key=lambda cost: cost.cpu_seconds)
    return ranked[len(ranked) // 2]


def finish(process: "subprocess.Popen[Any]", started: float) -> Cost:
    """Waits for a process. Its cost includes that of the children that it waited for."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, usage.ru_maxrss / 1024)


@contextmanager
def running(command: Command, **options: Any) -> Iterator["subprocess.Popen[Any]"]:
    """A background process, killed with all that it started when the block ends."""
    process = subprocess.Popen(command, start_new_session=True, **{**QUIET, **options})
    try:
        yield process
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
