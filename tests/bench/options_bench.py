"""Every sort key, drawing, filter and export of `ptop report`, and `ptop diff`, beside perf on three sizes of file."""
import os
import shutil
import subprocess
import sys
from pathlib import Path

import workloads
from harness import Bench, Command, cheapest, measure_peer

TARGET = 2
ENOUGH = 4  # perf is stopped once it has taken this many times ptop's CPU.
SIZES = {"small": (2, 1000), "usual": (10, 4000), "large": (50, 8000)}  # Seconds of CPU, and the rate.
FLAT = ["--stdio", "--no-children", "-g", "none"]
TREES = ["--stdio", "--no-inline"]
KEYS = ["comm", "pid", "cpu", "time", "cgroup", "dso", "sym", "symbol_size", "dso_size", "parent", "addr",
        "srcline", "srcfile", "comm,dso,sym"]
SAME_OPTIONS = {
    **{f"-s {key}": [*FLAT, "-s", key] for key in KEYS},
    "--fields": [*FLAT, "--fields", "overhead_sys,overhead_us,sample,period,sym"],
    "--hierarchy": [*FLAT, "--hierarchy"],
    "--children": [*TREES, "--children", "-g", "none"],
    **{f"-g {spec}": [*TREES, "-g", spec] for spec in ["graph,caller", "graph,callee", "fractal", "flat", "folded"]},
    "--inline": ["--stdio", "--inline"],
    "--comms, --dsos": [*TREES, "--comms", "cc1plus", "--dsos", "libc.so.6"],
    "--time": [*TREES, "--time", "10%/2"],
    "--header-only": ["--stdio", "--header-only"],
    "--stats": ["--stats"],
    "-D": ["-D"],
}


def record(bench: Bench, size: str) -> Path:
    """Several real programs side by side, some of them short-lived."""
    seconds, rate = SIZES[size]
    path = bench.scratch / f"mixed-{size}.data"
    subprocess.run(["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", str(rate), "-g", "--sample-cpu",
                    "--all-cgroups", "-o", path, "--", *workloads.mixed(bench, seconds)], check=True)
    return path


def jobs(bench: Bench, data: Path, baseline: Path) -> dict[str, tuple[Command, Command]]:
    """ptop's arguments, and perf's. perf has no stack exports, so its side is the text that they are made from."""
    report: Command = ["report", "-i", data]
    found: dict[str, tuple[Command, Command]] = {
        name: ([*report, *options], [*report, *options]) for name, options in SAME_OPTIONS.items()}
    found["-s tid"] = ([*report, *FLAT, "-s", "tid"], [*report, *FLAT, "-s", "pid"])
    for extension in ["folded", "pb.gz", "html"]:
        found[f"-o FILE.{extension}, against perf script"] = (
            [*report, "--no-inline", "-o", bench.scratch / f"export.{extension}"], ["script", "-i", data, "--no-inline"])
    found["--format json, against the text"] = ([*report, "--format", "json"], [*report, "--stdio", "-g", "none"])
    found["--sym-annotate, against perf annotate"] = ([*report, "--sym-annotate", "sqlite3VdbeExec"],
                                                      ["annotate", "-i", data, "--stdio", "sqlite3VdbeExec"])
    # perf diff compares only Self.
    found["ptop diff"] = (["diff", *FLAT, "--no-inline", baseline, data], ["diff", baseline, data])
    return found


def run(bench: Bench) -> None:
    environment = {"PATH": os.environ["PATH"], "HOME": str(bench.scratch)}
    figures: dict[str, list[tuple[float, float]]] = {}
    files = [record(bench, size) for size in SIZES]
    os.sync()
    for data in files:
        baseline = shutil.copy(data, bench.scratch / "baseline.data")
        for name, (ours, theirs) in jobs(bench, data, Path(baseline)).items():
            our_seconds = cheapest([bench.ptop, *ours], 2, env=environment).cpu_seconds
            their_seconds = measure_peer([bench.perf, *theirs], ENOUGH * our_seconds, env=environment).cpu_seconds
            figures.setdefault(name, []).append((our_seconds, their_seconds / our_seconds))
            print(".", end="", file=sys.stderr, flush=True)
    print(file=sys.stderr)
    bench.report("options: small, usual and large recordings", ", ".join(f"{path.stat().st_size / 1e6:.1f} MB" for path in files))
    for name, by_size in figures.items():
        bench.report(f"  {name}", ", ".join(f"{seconds * 1000:.0f}" for seconds, _ in by_size) + " ms",
                     ", ".join(f"over {ENOUGH}x" if ratio >= ENOUGH else f"{ratio:.1f}x" for _, ratio in by_size),
                     f"{TARGET}x", all(ratio >= TARGET for _, ratio in by_size))
