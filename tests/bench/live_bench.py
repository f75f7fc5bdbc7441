"""The live view's own CPU time beside perf top's, each watching one busy process for 15 s at 4 kHz."""
import re
import time

import workloads
from harness import Bench, Command, running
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
        ("flat", workloads.flat(bench, long_enough), [], [], 4),
        ("6,000 functions, 30 deep, DWARF", workloads.deep(bench, long_enough, frame_pointers=False),
         stacks, ["--call-graph", "dwarf"], 20),
        ("the same with frame pointers", workloads.deep(bench, long_enough, frame_pointers=True), stacks, ["-g"], 20),
        ("cc1plus, against perf's -g", workloads.cc1plus(bench, long_enough), stacks, ["-g"], 2),
    ]
    for name, workload, our_options, their_options, least in comparisons:
        ours = view([bench.ptop, *our_options], workload, environment)
        theirs = view([bench.perf, "top", *their_options], workload, environment)
        bench.report_ratio(f"live: {name}", ours.cost, "perf top", theirs.cost, least)
        shed = [int(count) for count in re.findall(r"(\d+) +(?:lost|dropped)", ours.last_screen)]
        first = ours.first_rows_seconds or SECONDS
        bench.report("  first rows, memory, samples lost or dropped",
                     f"{first:.2f} s, {ours.cost.peak_megabytes:.0f} MB, {sum(shed) if shed else 'unknown'}",
                     f"perf top {theirs.first_rows_seconds or SECONDS:.2f} s", "0.3 s, 100 MB, 0",
                     first <= 0.3 and ours.cost.peak_megabytes <= 100 and bool(shed) and sum(shed) == 0)
