"""The CPU time of a report beside perf report's and samply import's, and its memory on a file ten times as large."""
import os
import shutil
import subprocess
from pathlib import Path

import workloads
from harness import Bench, Command, cheapest, running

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


def compare(bench: Bench, name: str, workload: Command, call_graph: str, rate: int, size: int, least: int) -> None:
    path = record(bench, workload, call_graph, rate, size)
    name = f"report: {name}, {megabytes(path)}"
    report: Command = ["report", "-i", path, *OPTIONS]
    bare = bench.bare_environment()
    ours = cheapest([bench.ptop, *report], 3, env=bare)
    bench.report_ratio(name, ours, "perf report", cheapest([bench.perf, *report], 2, env=bare), least)
    if samply := shutil.which("samply"):
        theirs = cheapest([samply, "import", "--save-only", "-o", bench.scratch / "samply.json", path], 3, env=bare)
        bench.report_ratio("  the same", ours, "samply import (no names)", theirs, 3)
    path = record(bench, workload, call_graph, rate * 5 // 2, 10 * size)
    large = cheapest([bench.ptop, *report], 1, env=bare)
    # More samples find more of the program's functions, and that is all that may grow.
    bench.report(f"  memory for {megabytes(path)}", f"{large.peak_megabytes:.0f} MB in {large.cpu_seconds:.2f} s",
                 target=f"within a third of {ours.peak_megabytes:.0f} MB",
                 met=large.peak_megabytes <= ours.peak_megabytes * 4 / 3)
    path.unlink()


def run(bench: Bench) -> None:
    compare(bench, "cc1plus, 40,000 DWARF samples", workloads.cc1plus(bench, 80), "dwarf", 4000, size=335, least=20)
    compare(bench, "200,000 frame-pointer samples, 30 deep", workloads.deep(bench, 600, frame_pointers=True), "fp",
            20000, size=60, least=8)
