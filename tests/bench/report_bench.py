"""The CPU time of a report beside perf report's and samply import's, and its memory on a file ten times as large."""
import os
import subprocess
from pathlib import Path

import workloads
from harness import Bench, Command, Cost, installed, measure, median_cost, running

OPTIONS = ["--stdio", "--children", "--no-inline", "-g", "none"]


def record(bench: Bench, workload: Command, call_graph: str, rate: int, size: int) -> Path:
    """Ends at `size` megabytes, so that a busy machine gives the same number of samples."""
    path = bench.scratch / "perf.data"
    path.unlink(missing_ok=True)
    with running(workload) as target:
        subprocess.run(["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", str(rate), "--call-graph", call_graph,
                        "-o", path, "-p", str(target.pid), "--max-size", f"{size * 10**6}B"],
                       stderr=subprocess.DEVNULL, check=True)
    os.sync()  # Writing it back would compete with the measurement.
    return path


def megabytes(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:.0f} MB"


def compare(bench: Bench, name: str, workload: Command, call_graph: str, rate: int, size: int,
            over_perf: int, over_samply: int) -> None:
    path = record(bench, workload, call_graph, rate, size)
    name = f"report: {name}, {megabytes(path)}"
    report: Command = ["report", "-i", path, *OPTIONS]
    bare = bench.bare_environment()

    def typical(command: Command) -> Cost:
        return median_cost(measure(command, env=bare) for _ in range(3))

    ours = typical([bench.ptop, *report])
    bench.report_ratio(name, ours, "perf report", typical([bench.perf, *report]), over_perf)
    for samply in installed("samply")[:1]:
        theirs = typical([samply, "import", "--save-only", "-o", bench.scratch / "samply.json", path])
        bench.report_ratio("  the same", ours, "samply import (no names)", theirs, over_samply)
    path = record(bench, workload, call_graph, rate * 5 // 2, 10 * size)
    large = measure([bench.ptop, *report], env=bare)
    # More samples find more of the program's functions, and that is all that may grow.
    bench.report(f"  memory for {megabytes(path)}", f"{large.peak_megabytes:.0f} MB in {large.cpu_seconds:.2f} s",
                 target=f"within a third of {ours.peak_megabytes:.0f} MB",
                 met=large.peak_megabytes <= ours.peak_megabytes * 4 / 3)
    path.unlink()


def run(bench: Bench) -> None:
    compare(bench, "cc1plus, 40,000 DWARF samples", workloads.cc1plus(bench, 80), "dwarf", 4000, size=335,
            over_perf=40, over_samply=8)
    compare(bench, "200,000 frame-pointer samples, 30 deep", workloads.deep(bench, 600, frame_pointers=True), "fp",
            20000, size=60, over_perf=20, over_samply=15)
