"""JavaScript stacks of Node programs that were started with no flags: how right they are, and what they cost.

Besides the system's Node it takes each that has a folder in $PTOP_RUNTIMES.
"""
import json
import subprocess
import time
from pathlib import Path

from harness import PROGRAMS, Bench, Command, cpu_seconds, installed, running
from laps import warmed_up

SHARES = {"half": 50, "shop.größe": 30, "fifth": 20}
COMPILER_SECONDS = 8
# With no report, whose cost is measured elsewhere.
SAMPLE_ONLY = ["-g", "--duration", "600", "--format", "folded"]
Stacks = list[tuple[list[str], int]]


def stacks_of(bench: Bench, pid: int, seconds: float, with_bpf: bool = True) -> Stacks:
    """Those of the main thread, root first. Without BPF, ptop keeps only the right to sample and to read."""
    prefix = [] if with_bpf else ["setpriv", "--bounding-set=-bpf,-sys_admin"]
    command: Command = [*prefix, bench.ptop, "-g", "-e", "cpu-clock", "--duration", str(seconds), "--format", "folded",
                        "-t", str(pid)]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return [(stack.split(";"), int(weight)) for stack, weight in (line.rsplit(" ", 1) for line in lines)]


def percent(part: Stacks, whole: Stacks) -> float:
    return 100 * sum(weight for _, weight in part) / sum(weight for _, weight in whole)


def known_shares(bench: Bench, node: Path) -> None:
    version = subprocess.run([node, "--version"], check=True, capture_output=True, text=True).stdout.strip()
    with warmed_up(bench, [node, PROGRAMS / "known_shares.js", "0"], 100) as target:
        stacks = stacks_of(bench, target.pid, 3)
    error = max(abs(percent([each for each in stacks if name in each[0]], stacks) - share) for name, share in SHARES.items())
    bench.report(f"Node {version}: known shares", f"within {error:.1f} points", "", "3 points", error <= 3)


def has_wrong_frame(frames: list[str], calls: set[tuple[str, str]], names: set[str]) -> bool:
    """Whether two of the compiler's functions are neighbours, though the one never calls the other."""
    inside = frames[frames.index("compileOnce"):] if "compileOnce" in frames else frames
    return any(caller in names and callee in names and (caller, callee) not in calls
               for caller, callee in zip(inside, inside[1:]))


def is_whole_and_named(frames: list[str]) -> bool:
    return "compileOnce" in frames and "[unknown]" not in frames and "[truncated]" not in frames


def compiler(bench: Bench, node: Path) -> None:
    script = PROGRAMS / "typescript_loop.js"
    noted = subprocess.run([node, script, "calls"], check=True, capture_output=True).stdout
    calls = {(caller, callee) for caller, callee in json.loads(noted)}
    names = {name for call in calls for name in call}
    with warmed_up(bench, [node, script], 3) as target:
        for with_bpf in True, False:
            stacks = stacks_of(bench, target.pid, COMPILER_SECONDS, with_bpf)
            named = percent([each for each in stacks if is_whole_and_named(each[0])], stacks)
            wrong = percent([each for each in stacks if has_wrong_frame(each[0], calls, names)], stacks)
            name = "TypeScript compiler" + ("" if with_bpf else " without BPF")
            for measure, value, goal, met in (("whole and named", named, "99%", named >= 99),
                                              ("with a wrong frame", wrong, "0.3%", wrong <= 0.3)):
                bench.report(f"{name}: {measure}", f"{value:.2f}%", "", goal if with_bpf else "", met if with_bpf else None)

        with running([bench.ptop, *SAMPLE_ONLY, "-p", str(target.pid)]) as ptop:
            time.sleep(4)
            own, targets = cpu_seconds(ptop.pid), cpu_seconds(target.pid)
            time.sleep(COMPILER_SECONDS)
            share = 100 * (cpu_seconds(ptop.pid) - own) / (cpu_seconds(target.pid) - targets)
    bench.report("TypeScript compiler: ptop's CPU for each busy core", f"{share:.1f}%", "", "3%", share <= 3)


def run(bench: Bench) -> None:
    nodes = installed("node")
    for node in nodes:
        known_shares(bench, node)
    compiler(bench, nodes[0])
