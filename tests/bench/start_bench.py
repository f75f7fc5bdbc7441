"""Commands that do so little that their cost is start-up, beside perf's."""
from harness import Bench, Command, Cost, cheapest

RUNS = 10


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
        costs = [cheapest(["perf", *step], RUNS if len(steps) == 1 else 2) for step in steps]
        theirs = Cost(sum(cost.cpu_seconds for cost in costs), sum(cost.wall_seconds for cost in costs),
                      max(cost.peak_megabytes for cost in costs))
        bench.report_ratio(f"start: {name}", cheapest([bench.ptop, *ours], RUNS), "perf", theirs, 2)
