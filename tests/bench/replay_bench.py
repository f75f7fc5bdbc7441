"""Rings of 256 CPUs, replayed through the real reader and resolver by ring_replay.cc."""
import json
import subprocess

from harness import Bench

CPUS = 256
SECONDS = 3
TARGET_RATE = 200_000


def replay(bench: Bench, rate: int, starved: bool) -> dict[str, float]:
    program = bench.ptop.parent / "tests" / "ring_replay"
    # One thread cannot write samples faster than the resolver takes them, unless the resolver is held back.
    one_cpu = ["taskset", "-c", "0"] if starved else []
    output = subprocess.run([*one_cpu, str(program), str(CPUS), str(rate), str(SECONDS), "15" if starved else "0"],
                            capture_output=True, check=True).stdout
    figures: dict[str, float] = json.loads(output)
    return figures


def run(bench: Bench) -> None:
    subprocess.run(["cmake", "--build", bench.ptop.parent, "--target", "ring_replay"], check=True,
                   stdout=subprocess.DEVNULL)
    held = replay(bench, TARGET_RATE, starved=False)
    whole = held["counted"] - held["truncated"]
    bench.report(f"replay: {CPUS} CPUs, {held['written'] / held['seconds']:,.0f} DWARF samples a second, 30 frames",
                 f"{whole / held['written']:.1%} with whole stacks; reader {held['reader_seconds'] / SECONDS:.0%} and "
                 f"resolver {held['resolver_seconds'] / SECONDS:.0%} of a core",
                 target=f"all of {TARGET_RATE:,}", met=whole == held["written"] and held["seconds"] < SECONDS * 1.05)
    flood = replay(bench, TARGET_RATE, starved=True)
    accounted = flood["counted"] + flood["dropped"] == flood["written"]
    bench.report("  the same with the resolver starved of CPU",
                 f"{flood['trimmed']:,.0f} trimmed, {flood['dropped']:,.0f} dropped; "
                 f"Self of a 25% function reads {flood['rare_percent']:.1f}%",
                 target="all accounted for, Self within 1 point", met=accounted and abs(flood["rare_percent"] - 25) <= 1)
