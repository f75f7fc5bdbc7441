"""What the daemon costs while one process does all that it can to keep it busy, each way for 30 s."""
import time

from daemons import daemon
from harness import PROGRAMS, Bench, cpu_seconds, running, status_megabytes

SECONDS = 30
KINDS = ["addresses", "many-maps", "memfds", "long-paths", "names", "threads", "forks", "perf-map"]


def run(bench: Bench) -> None:
    flood = bench.compile(PROGRAMS / "flood.c", "flood")
    for kind in KINDS:
        with running([flood, "0", kind]) as target:
            with daemon(bench, bench.scratch / f"flood-{kind}", "-p", str(target.pid)) as service:
                time.sleep(SECONDS)
                percent = 100 * cpu_seconds(service.pid) / SECONDS
                megabytes = status_megabytes(service.pid, "VmHWM")
            target.terminate()  # So that it removes its perf map.
            target.wait()
        bench.report(f"flood: {kind}", f"{percent:.1f}% of a core, {megabytes:.0f} MB", target="5%, 128 MB",
                     met=percent < 5 and megabytes < 128)
