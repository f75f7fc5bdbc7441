"""The timeline: what its log of samples costs a live view, and how fast its keys answer."""
import subprocess
import time

from harness import QUIET, Bench, cpu_seconds, running, status_megabytes
from terminal import View, read_until, viewing
from workloads import deep

SECONDS = 30
LIMIT_MEGABYTES = 48
KEYS = {"select": b"[", "move": b"[", "lanes": b"l", "odd moment": b"o", "peak": b"^"}


def key_times(view: View) -> str:
    return ", ".join(f"{name} {view.millis_to_answer(key)[1]:.0f} ms" for name, key in KEYS.items())


def report_live(bench: Bench) -> None:
    with running(deep(bench, SECONDS + 60, frame_pointers=True)) as target:
        with viewing([bench.ptop, "-g", "-p", str(target.pid)], bench.scratch) as view:
            view.wait(SECONDS)
            percent = cpu_seconds(view.process.pid) / SECONDS * 100
            times = key_times(view)
            peak = status_megabytes(view.process.pid, "VmHWM")
            bench.report("timeline, live, with stacks that never repeat", f"{percent:.1f}% of a core, {peak:.0f} MB",
                         target=f"{LIMIT_MEGABYTES} MB", met=peak <= LIMIT_MEGABYTES)
            bench.report("  its keys", times)


def report_recording(bench: Bench) -> None:
    recording = bench.scratch / "timeline.data"
    subprocess.run([bench.perf, "record", "-N", "-g", "-F", "20000", "-o", recording, "--",
                    *deep(bench, SECONDS, frame_pointers=True)], check=False, **QUIET)
    with viewing([bench.ptop, "report", "-i", recording], bench.scratch) as view:
        read_until(view.terminal, time.monotonic() + 120, rb"Help")
        bench.report(f"timeline, keys in a recording of {SECONDS} s at 20 kHz", key_times(view))


def run(bench: Bench) -> None:
    report_live(bench)
    report_recording(bench)
