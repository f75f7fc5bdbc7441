"""Measures ptop beside its peers, and prints one table.

Usage: bench.py PTOP [NAME...]      Each NAME_bench.py in this folder is a benchmark. Needs root.
"""
import importlib
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import Bench, Result

ONLY_BY_NAME = {"endurance"}  # It takes as long as all the others.


def print_table(results: list[Result]) -> None:
    verdicts = {True: "met", False: "MISSED", None: ""}
    print("\n| Measure | ptop | Peer | Target | |\n|---|---|---|---|---|")
    for result in results:
        print(f"| {result.name} | {result.ptop} | {result.peer} | {result.target} | {verdicts[result.met]} |")


def results_of(name: str, bench: Bench) -> list[Result]:
    try:
        importlib.import_module(f"{name}_bench").run(bench)
    except (OSError, RuntimeError, subprocess.SubprocessError) as error:
        bench.report(name, f"did not finish: {error}", met=False)
    return bench.results


def main(ptop: str, *wanted: str) -> int:
    known = sorted(path.stem.removesuffix("_bench") for path in Path(__file__).parent.glob("*_bench.py"))
    if unknown := set(wanted) - set(known):
        sys.exit(f"no benchmark named {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    results: list[Result] = []
    with tempfile.TemporaryDirectory(prefix="ptop-bench-") as scratch:
        for name in wanted or [name for name in known if name not in ONLY_BY_NAME]:
            print(name, flush=True)
            # A child's peak memory starts at its parent's, so no benchmark may inherit another's.
            with ProcessPoolExecutor(1) as process:
                results += process.submit(results_of, name, Bench(Path(ptop).resolve(), Path(scratch))).result()
    print_table(results)
    return 1 if any(result.met is False for result in results) else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
