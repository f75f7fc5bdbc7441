"""The live view of a whole machine with many processes, beside perf top's, each for 8 s at 4 kHz."""
import subprocess

from harness import PROGRAMS, Bench, running
from terminal import watch

SECONDS = 8
STACKS: dict[str, list[str]] = {"flat": [], "with stacks": ["-g"]}


def run(bench: Bench) -> None:
    crowd = bench.compile(PROGRAMS / "crowd.c", "crowd")
    for count in [200, 2000, 20000]:
        with running([crowd, str(count)], stdout=subprocess.PIPE) as target:
            if not target.stdout or not target.stdout.readline():
                raise RuntimeError(f"this machine cannot start {count} processes")
            for name, stacks in STACKS.items():
                options = ["-a", "-e", "cpu-clock", "-F", "4000", *stacks]
                ours, theirs = (watch([*profiler, *options], SECONDS, bench.bare_environment())
                                for profiler in ([str(bench.ptop)], [bench.perf, "top"]))
                bench.report_ratio(f"crowd: {count:,} processes, {name}", ours.cost, "perf top", theirs.cost, 2)
