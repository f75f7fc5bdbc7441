"""Rings of 256 CPUs, replayed through the real reader and resolver by ring_replay.cc."""
import json
import subprocess

from harness import Bench

CPUS = 256
SECONDS = 3
TARGET_RATE = 200_000


def replay(bench: Bench, rate: int) -> dict[str, float]:
    program = bench.ptop.parent / "tests" / "ring_replay"
    output = subprocess.run([program, str(CPUS), str(rate), str(SECONDS)], capture_output=True, check=True).stdout
    figures: dict[str, float] = json.loads(output)
    return figures


def run(bench: Bench) -> None:
    subprocess.run(["cmake", "--build", bench.ptop.parent, "--target", "ring_replay"], check=True,
                   stdout=subprocess.DEVNULL)
    held = replay(bench, TARGET_RATE)
    whole = held["counted"] - held["truncated"]
    bench.report(f"replay: {CPUS} CPUs, {held['written'] / held['seconds']:,.0f} DWARF samples a second, 30 frames",
                 f"{whole / held['written']:.1%} with whole stacks; reader {held['reader_seconds'] / SECONDS:.0%} and "
                 f"resolver {held['resolver_seconds'] / SECONDS:.0%} of a core",
                 target=f"all of {TARGET_RATE:,}", met=whole == held["written"] and held["seconds"] < SECONDS * 1.05)
    flood = replay(bench, 100 * TARGET_RATE)
    accounted = flood["counted"] + flood["dropped"] == flood["written"]
    bench.report(f"  flooded with {flood['written'] / flood['seconds']:,.0f} a second",
                 f"{flood['trimmed']:,.0f} trimmed, {flood['dropped']:,.0f} dropped; "
                 f"Self of a 25% function reads {flood['rare_percent']:.1f}%",
                 target="all accounted for, Self within 1 point", met=accounted and abs(flood["rare_percent"] - 25) <= 1)
