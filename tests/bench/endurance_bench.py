"""Whether memory, descriptors and mappings level off, live and as the daemon, under two endless loads."""
import os
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import workloads
from daemons import daemon
from harness import Bench, running, status_megabytes
from terminal import View, viewing

SECONDS = int(os.environ.get("PTOP_ENDURANCE_SECONDS", 20 * 60))
SETTLED_SECONDS = 45
LIMIT_MEGABYTES = 128
GROWTH = 1.1  # What the last third of the run may have over the rest.


@dataclass
class Watched:
    name: str
    pid: int
    view: View | None = None
    megabytes: list[float] = field(default_factory=list)
    descriptors: list[float] = field(default_factory=list)
    mappings: list[float] = field(default_factory=list)

    def look(self) -> None:
        if self.view:
            self.view.wait(0.01)
        self.megabytes.append(status_megabytes(self.pid, "VmRSS"))
        self.descriptors.append(len(os.listdir(f"/proc/{self.pid}/fd")))
        self.mappings.append(Path(f"/proc/{self.pid}/maps").read_bytes().count(b"\n"))


def levels_off(series: list[float]) -> bool:
    last_third = len(series) * 2 // 3
    return max(series[last_third:]) <= max(series[:last_third]) * GROWTH


def report(bench: Bench, watched: Watched) -> None:
    def course(series: list[float]) -> str:
        return f"{max(series[:SETTLED_SECONDS]):.0f} by {SETTLED_SECONDS} s, {max(series[-60:]):.0f} in the last minute"

    peak = status_megabytes(watched.pid, "VmHWM")
    bench.report(f"endurance, {SECONDS / 60:g} minutes: {watched.name}", f"MB: {course(watched.megabytes)}, peak {peak:.0f}",
                 target=f"level, under {LIMIT_MEGABYTES} MB", met=peak < LIMIT_MEGABYTES and levels_off(watched.megabytes))
    for name, series in [("descriptors", watched.descriptors), ("mappings", watched.mappings)]:
        bench.report(f"  {name}", course(series), target="level", met=levels_off(series))
    if watched.view:
        bench.report("  samples", watched.view.counts())


def run(bench: Bench) -> None:
    loads = [("distinct stacks at 20 kHz", workloads.deep(bench, 2 * SECONDS, frame_pointers=False), "20000"),
             ("new binaries at 4 kHz", workloads.binary_storm(bench), "4000")]
    with ExitStack() as stack:
        all_watched = []
        for name, workload, rate in loads:
            target = ["-F", rate, "-p", str(stack.enter_context(running(workload)).pid)]
            view = stack.enter_context(viewing([bench.ptop, "-g", "--children", *target], bench.scratch))
            service = stack.enter_context(daemon(bench, bench.scratch / f"endurance{rate}", *target))
            all_watched += [Watched(f"live, {name}", view.process.pid, view), Watched(f"daemon, {name}", service.pid)]
        started = time.monotonic()
        for second in range(1, SECONDS + 1):
            time.sleep(max(0, started + second - time.monotonic()))
            for watched in all_watched:
                watched.look()
        for watched in all_watched:
            report(bench, watched)
