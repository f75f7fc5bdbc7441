"""What --off-cpu costs on a program that does nothing but switch, and whether its total stays right."""
import subprocess
import time
from pathlib import Path

from harness import PROGRAMS, Bench, finish, measure, running

SECONDS = 5


def folded_seconds(path: Path) -> float:
    return sum(int(line.rsplit(" ", 1)[1]) for line in path.read_text().splitlines()) / 1e9


def run(bench: Bench) -> None:
    stacks = bench.scratch / "off-cpu.folded"
    off_cpu: list[str | Path] = [bench.ptop, "--off-cpu", "-g", "-o", stacks]
    measure([*off_cpu, "--", "sleep", "1"])
    slept = folded_seconds(stacks)
    bench.report("off-CPU: sleep 1", f"{slept:.3f} s", target="1 s within 5%", met=abs(slept - 1) <= 0.05)

    ping_pong: list[str | Path] = [bench.compile(PROGRAMS / "blocking.c", "blocking"), "ping_pong", str(SECONDS)]
    alone = int(subprocess.run(ping_pong, capture_output=True, check=True).stdout)
    with running(ping_pong, stdout=subprocess.PIPE) as target:
        started = time.monotonic()
        ours = measure([*off_cpu, "-p", str(target.pid)])
        assert target.stdout
        switches = int(target.stdout.read())
        theirs = finish(target, started)
    added = (SECONDS / switches - SECONDS / alone) * 1e6
    share = ours.cpu_seconds / SECONDS
    bench.report(f"off-CPU: {switches / SECONDS:,.0f} switches a second",
                 f"{share:.1%} of a core, {ours.peak_megabytes:.0f} MB; {added:.2f} µs more for each switch",
                 f"{alone / SECONDS:,.0f} a second alone")
    bench.report("  for each 100,000 switches a second", f"{ours.cpu_seconds / switches * 1e5:.1%} of a core")
    # Each of the two threads is blocked whenever it is not running.
    blocked = folded_seconds(stacks) / (2 * SECONDS - theirs.cpu_seconds)
    bench.report("  blocked time accounted for", f"{blocked:.1%}", target="within 5%", met=abs(blocked - 1) <= 0.05)
