"""`ptop diff --fail-above` over real five-second runs: how often it fails an unchanged program, and a slower one."""
import itertools
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import PROGRAMS, QUIET, Bench, measure

SECONDS = 5
# Two at a time, they take three minutes. Pairs share runs, since 200 of their own would take nine.
UNCHANGED_RUNS, SLOWER_RUNS, PAIRS = 52, 16, 100
PERCENT = "1"


def failures(bench: Bench, pairs: list[tuple[Path, Path]]) -> int:
    statuses = [subprocess.run([bench.ptop, "diff", old, new, "--fail-above", PERCENT], **QUIET).returncode
                for old, new in pairs]
    if set(statuses) - {0, 3}:
        raise RuntimeError(f"ptop diff ended with one of {set(statuses)}")
    return statuses.count(3)


def folder_of(bench: Bench, runs: list[Path]) -> Path:
    folder = bench.scratch / "-".join(run.name for run in runs)
    folder.mkdir(exist_ok=True)
    for run in runs:
        (folder / run.name).write_bytes(run.read_bytes())
    return folder


def run(bench: Bench) -> None:
    program = bench.compile(PROGRAMS / "quarters.c", "quarters")
    rounds = round(2000 * SECONDS / measure([program, "2000"]).cpu_seconds)

    def sample(number: int) -> Path:
        slower = number % 4 == 3 and number < 4 * SLOWER_RUNS
        path = bench.scratch / f"{'slower' if slower else 'same'}{number}.pb.gz"
        measure([bench.ptop, "-g", "-o", path, "--", program, str(rounds), "15" if slower else "0"])
        return path

    with ThreadPoolExecutor(2) as pool:
        paths = list(pool.map(sample, range(UNCHANGED_RUNS + SLOWER_RUNS)))
    same = [path for path in paths if path.name.startswith("same")]
    slower = [path for path in paths if path not in same]

    # Runs that went side by side had the same machine, so no pair is of those.
    unchanged = [(same[i], same[(i + gap) % len(same)]) for gap in (3, 20) for i in range(len(same))][:PAIRS]
    alarms = failures(bench, unchanged)
    bench.report("gate: unchanged program", f"fails {alarms} of {PAIRS} pairs", "", "at most 2", alarms <= 2)
    caught = failures(bench, list(itertools.islice(zip(itertools.cycle(same), itertools.cycle(slower)), PAIRS)))
    bench.report("gate: a quarter 15% slower", f"fails {caught} of {PAIRS} pairs", "", "most", caught > PAIRS / 2)

    old, new = ([folder_of(bench, runs[i:i + 3]) for i in range(0, len(runs) - 2, 3)] for runs in (same, slower))
    pairs_by_name = {"unchanged": [(a, b) for a in old for b in old if a != b],
                     "slower": [(a, b) for a in old for b in new]}
    for name, pairs in pairs_by_name.items():
        bench.report(f"gate: folders of 3 runs, {name}", f"fails {failures(bench, pairs)} of {len(pairs)} pairs")
