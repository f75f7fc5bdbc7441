"""What --off-cpu costs on a program that switches 100,000 times a second, and whether its total stays right."""
import subprocess
import time
from pathlib import Path

from harness import PROGRAMS, Bench, Command, Cost, finish, measure, running

SECONDS = 5


def folded_seconds(path: Path) -> float:
    return sum(int(line.rsplit(" ", 1)[1]) for line in path.read_text().splitlines()) / 1e9


def play(ping_pong: Command, profiler: Command | None) -> tuple[int, float, float, Cost | None]:
    """Returns the switches, the program's CPU seconds for each, its seconds of waiting, and the profiler's cost."""
    with running(ping_pong, stdout=subprocess.PIPE) as target:
        cost = measure([*profiler, "-p", str(target.pid)]) if profiler else None
        assert target.stdout
        switches, waited = map(int, target.stdout.read().split())
        return switches, finish(target, time.monotonic()).cpu_seconds / switches, waited / 1e9, cost


def run(bench: Bench) -> None:
    stacks = bench.scratch / "off-cpu.folded"
    off_cpu: list[str | Path] = [bench.ptop, "--off-cpu", "-g", "-o", stacks]
    measure([*off_cpu, "--", "sleep", "1"])
    slept = folded_seconds(stacks)
    bench.report("off-CPU: sleep 1", f"{slept:.3f} s", target="1 s within 5%", met=abs(slept - 1) <= 0.05)

    ping_pong: list[str | Path] = [bench.compile(PROGRAMS / "blocking.c", "blocking"), "ping_pong", str(SECONDS)]
    _, alone, _, _ = play(ping_pong, None)
    switches, profiled, waited, ours = play(ping_pong, off_cpu)
    assert ours
    bench.report(f"off-CPU: {switches / SECONDS:,.0f} switches a second",
                 f"{ours.cpu_seconds / SECONDS:.1%} of a core, {ours.peak_megabytes:.0f} MB; "
                 f"the target pays {(profiled - alone) * 1e6:.2f} µs a switch")
    # The kernel charges part of each switch as running time, and the program's own waits include a system call.
    least, blocked = 2 * SECONDS - profiled * switches, folded_seconds(stacks)
    bench.report("  blocked time", f"{blocked:.2f} s", target=f"{least:.2f} s (not running) to {waited:.2f} s (in read)",
                 met=0.98 * least <= blocked <= 1.02 * waited)
