"""Commands that do so little that their cost is start-up, beside perf's."""
from harness import Bench, Command, cheapest, measure_peer

RUNS = 5


def run(bench: Bench) -> None:
    data = bench.scratch / "true.data"
    perf_record: Command = ["record", "-N", "-g", "-o", data, "true"]
    perf_report: Command = ["report", "--stdio", "-i", data]
    comparisons: list[tuple[str, Command, list[Command]]] = [
        ("--version", ["--version"], [["--version"]]),
        ("list", ["list"], [["list"]]),
        ("profiling `true`", ["-g", "--stdio", "true"], [perf_record, perf_report]),
        ("a report on `true`", perf_report, [perf_report]),
    ]
    for name, ours, steps in comparisons:
        theirs = min(sum(measure_peer([bench.perf, *step]).cpu_seconds for step in steps) for _ in range(RUNS))
        seconds = cheapest([bench.ptop, *ours], RUNS).cpu_seconds
        bench.report(f"start: {name}", f"{seconds * 1000:.1f} ms: {theirs / seconds:.1f}x cheaper",
                     f"perf {theirs * 1000:.1f} ms", "2x", theirs >= 2 * seconds)
