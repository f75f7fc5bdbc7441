"""What the profiled program pays: how much longer the same work takes, 30 calls deep, under each profiler.

All sample at about 1 kHz. They take turns on one running process, because the machine's speed drifts by more than they
differ. PTOP_EARLIER may name another version of ptop to compare with.
"""
import os
import statistics
import time
from collections import defaultdict
from contextlib import nullcontext

from harness import PROGRAMS, Bench, Command, installed, running
from laps import Target, warmed_up

ROUNDS = 7
ATTACHING_SECONDS = 0.3
LAPS = 60


def programs(bench: Bench) -> dict[str, Command]:
    """Each prints the microseconds that a lap took, of which it makes about 200 a second."""
    laps = PROGRAMS / "laps"
    return {"native": [bench.compile(laps / "laps.c", "laps_native")],
            "Python": ["/usr/bin/python3", laps / "python_laps.py"], "Java": ["java", laps / "Laps.java"],
            "Node": ["node", laps / "laps.js"], "PHP": ["php", laps / "laps.php"], "Ruby": ["ruby", laps / "laps.rb"],
            "Perl": ["perl", laps / "laps.pl"]}


def profilers(bench: Bench, language: str) -> dict[str, Command]:
    """Each takes a pid after its last word."""
    attach = ["-g", "--duration", "600", "--format", "folded", "-p"]
    ways: dict[str, Command] = {"ptop": [bench.ptop, *attach]}
    if language != "native":
        ways["--runtimes off"] = [bench.ptop, "--runtimes", "off", *attach]
    else:
        record: Command = [bench.perf, "record", "-q", "-N", "-e", "cpu-clock", "-F", "997", "-o", os.devnull]
        ways |= {"--wall": [bench.ptop, "--wall", *attach], "perf -g": [*record, "-g", "-p"],
                 "perf dwarf": [*record, "--call-graph", "dwarf", "-p"]}
        if earlier := os.environ.get("PTOP_EARLIER"):
            ways["the earlier ptop"] = [earlier, *attach]
    for py_spy in installed("py-spy")[:1] if language == "Python" else []:
        spy: Command = [py_spy, "record", "-r", "997", "-f", "raw", "-o", os.devnull]
        ways |= {"py-spy": [*spy, "-p"], "py-spy --nonblocking": [*spy, "--nonblocking", "-p"]}
    return ways


def lap_micros(target: Target, profiler: Command | None) -> float:
    with running([*profiler, str(target.pid)]) if profiler else nullcontext():
        time.sleep(ATTACHING_SECONDS if profiler else 0.05)
        return statistics.median(target.await_laps(LAPS))


def run(bench: Bench) -> None:
    for language, program in programs(bench).items():
        rounds: dict[str, list[float]] = defaultdict(list)
        with warmed_up(bench, program, 200) as target:
            for _ in range(ROUNDS):
                alone = lap_micros(target, None)
                for name, profiler in profilers(bench, language).items():
                    rounds[name].append(100 * (lap_micros(target, profiler) / alone - 1))
        slower = {name: statistics.median(percents) for name, percents in rounds.items()}
        ours = slower.pop("ptop")
        native = slower.get("--runtimes off")
        bench.report(f"slowdown: {language}", f"{ours:.1f}%", ", ".join(f"{name} {each:.1f}%" for name, each in slower.items()),
                     "" if native is None else "2 points over --runtimes off", None if native is None else ours - native <= 2)
