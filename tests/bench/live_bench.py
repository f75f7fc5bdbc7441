"""The live view's own CPU time beside perf top's, each watching one busy process for 15 s at 4 kHz.

Each figure is the median of three runs, taken in turns.
"""
import re
import time

import workloads
from harness import Bench, Command, median_cost, running
from terminal import Viewing, watch

SECONDS = 15


def view(profiler: Command, workload: Command, environment: dict[str, str]) -> Viewing:
    with running(workload) as target:
        time.sleep(0.2)
        viewing = watch([*profiler, "-e", "cpu-clock", "-F", "4000", "-p", str(target.pid)], SECONDS, environment)
        if target.poll() is not None:
            raise RuntimeError(f"{workload[0]} ended before the measurement did")
        return viewing


def run(bench: Bench) -> None:
    environment = bench.bare_environment()
    long_enough = 4 * SECONDS
    stacks = ["-g", "--children"]
    comparisons: list[tuple[str, Command, list[str], list[str], float]] = [
        ("flat", workloads.flat(bench, long_enough), [], [], 6),
        ("6,000 functions, 30 deep, DWARF", workloads.deep(bench, long_enough, frame_pointers=False),
         stacks, ["--call-graph", "dwarf"], 30),
        ("the same with frame pointers", workloads.deep(bench, long_enough, frame_pointers=True), stacks, ["-g"], 80),
        ("cc1plus, against perf's -g", workloads.cc1plus(bench, long_enough), stacks, ["-g"], 3),
    ]
    for name, workload, our_options, their_options, least in comparisons:
        ours, theirs = zip(*((view([bench.ptop, *our_options], workload, environment),
                              view([bench.perf, "top", *their_options], workload, environment)) for _ in range(3)))
        bench.report_ratio(f"live: {name}", median_cost(run.cost for run in ours), "perf top",
                           median_cost(run.cost for run in theirs), least)
        shed = [int(count) for run in ours for count in re.findall(r"(\d+) +(?:lost|dropped)", run.last_screen)]
        first = max(run.first_rows_seconds or SECONDS for run in ours)
        peak = max(run.cost.peak_megabytes for run in ours)
        bench.report("  first rows, memory, samples lost or dropped",
                     f"{first:.2f} s, {peak:.0f} MB, {sum(shed) if shed else 'unknown'}",
                     f"perf top {theirs[0].first_rows_seconds or SECONDS:.2f} s", "0.3 s, 48 MB, 0",
                     first <= 0.3 and peak <= 48 and bool(shed) and sum(shed) == 0)
