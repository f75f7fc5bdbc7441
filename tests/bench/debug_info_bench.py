"""Inlined frames and annotation on a binary with over 500 MB of debug info, beside perf."""
import subprocess
from pathlib import Path

from harness import PROGRAMS, Bench, Command, measure, measure_peer

UNITS = 400
BUSY_UNITS = 20


def build(scratch: Path) -> Path:
    source = PROGRAMS / "large_debug_info.cc"
    subprocess.run(["c++", "-O2", "-g", "-DUNIT", "-c", source, "-o", "unit.o"], cwd=scratch, check=True)
    subprocess.run(["c++", "-O2", "-g", "-pthread", "-fuse-ld=lld", source, *["unit.o"] * UNITS, "-o", "large"],
                   cwd=scratch, check=True)
    return scratch / "large"


def run(bench: Bench) -> None:
    program = build(bench.scratch)
    size = f"{program.stat().st_size / 1e6:.0f} MB binary"
    data = bench.scratch / "large.data"
    subprocess.run(["perf", "record", "-q", "--no-buildid-cache", "-e", "cpu-clock", "-F", "999", "--call-graph",
                    "dwarf,4096", "-o", data, program, "2", str(BUSY_UNITS)], check=True)
    report: Command = ["report", "-i", data, "--stdio", "--inline"]
    bench.report_ratio(f"inlined frames, {size}", measure([bench.ptop, *report]),
                       "perf report", measure_peer(["perf", *report]), 2)
    # Every busy unit has a function of this name, and perf would annotate them all.
    subprocess.run(["perf", "record", "-q", "--no-buildid-cache", "-e", "cpu-clock", "-o", data, program, "1", "1"],
                   check=True)
    symbol = "(anonymous namespace)::Shuffle"
    bench.report_ratio(f"annotate, {size}", measure([bench.ptop, "report", "-i", data, "--sym-annotate", symbol]),
                       "perf annotate", measure_peer(["perf", "annotate", "-i", data, "--stdio", symbol]), 2)
    program.unlink()
