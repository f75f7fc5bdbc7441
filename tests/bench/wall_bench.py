"""What --wall costs on a program that does nothing but wait and wake, and whether its totals stay right."""
import json
import statistics
import subprocess
from typing import NamedTuple

from harness import PROGRAMS, Bench, Command, Cost, measure, running

SECONDS = 10
ROUNDS = 3


class Play(NamedTuple):
    truth: dict[str, int]
    cost: Cost | None

    @property
    def micros_each(self) -> float:
        """The kernel does a profiler's work at a switch in the program's own time."""
        return self.truth["process_cpu"] / self.truth["waits"] / 1000


def truth_of(printed: bytes) -> dict[str, int]:
    return {name: int(value) for name, value in map(str.split, printed.decode().splitlines())}


def play(program: Command, profiler: Command | None) -> Play:
    with running(program, stdout=subprocess.PIPE) as target:
        cost = measure([*profiler, "-p", str(target.pid)]) if profiler else None
        assert target.stdout
        return Play(truth_of(target.stdout.read()), cost)


def run(bench: Bench) -> None:
    waits = bench.compile(PROGRAMS / "waits.c", "waits")
    ping_pong: Command = [waits, "ping_pong", str(SECONDS)]
    wall: Command = [bench.ptop, "--wall", "-g", "-o", bench.scratch / "wall.pb.gz"]
    perf: Command = [bench.perf, "record", "-g", "-e", "context-switches", "-c", "1", "-o", bench.scratch / "wall.data"]
    rounds = [[play(ping_pong, profiler) for profiler in (None, wall, perf)] for _ in range(ROUNDS)]
    alone, ours, theirs = (statistics.median(each.micros_each for each in plays) for plays in zip(*rounds))
    rate = statistics.median(plays[1].truth["waits"] for plays in rounds) / SECONDS
    bench.report(f"--wall at {rate:,.0f} waits a second: added to each switch", f"{ours - alone:.2f} µs",
                 f"perf record -g -e context-switches -c 1 {theirs - alone:.2f} µs", "a third",
                 3 * (ours - alone) <= theirs - alone)
    costs = [plays[1].cost for plays in rounds if plays[1].cost]
    share = statistics.median(cost.cpu_seconds for cost in costs) / SECONDS
    megabytes = max(cost.peak_megabytes for cost in costs)
    bench.report("  ptop itself, its start included", f"{share:.1%} of a core, {megabytes:.0f} MB", target="3%, 64 MB",
                 met=share <= 0.03 and megabytes <= 64)

    report = bench.scratch / "wall.json"
    truth = truth_of(subprocess.run([bench.ptop, "--wall", "-s", "comm,state", "-o", report, "--", *ping_pong],
                                    stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=True).stdout)
    rows = json.loads(report.read_text())["events"][0]["rows"]
    for state in ("running", "runnable"):
        nanos = sum(row["period"] for row in rows if (row["comm"], row["state"]) == ("waits", state))
        bench.report(f"  {state}", f"{nanos / 1e9:.3f} s", f"schedstat {truth[state] / 1e9:.3f} s", "within 2%",
                     abs(nanos - truth[state]) <= 0.02 * truth[state])
