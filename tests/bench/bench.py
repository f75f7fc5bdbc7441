"""Measures ptop beside its peers, and prints one table.

Usage: bench.py PTOP [NAME...]      Each NAME_bench.py in this folder is a benchmark. Needs root.
"""
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Bench

ONLY_BY_NAME = {"endurance"}  # It takes as long as all the others.


def print_table(bench: Bench) -> None:
    verdicts = {True: "met", False: "MISSED", None: ""}
    print("\n| Measure | ptop | Peer | Target | |\n|---|---|---|---|---|")
    for result in bench.results:
        print(f"| {result.name} | {result.ptop} | {result.peer} | {result.target} | {verdicts[result.met]} |")


def main(ptop: str, *wanted: str) -> int:
    known = sorted(path.stem.removesuffix("_bench") for path in Path(__file__).parent.glob("*_bench.py"))
    if unknown := set(wanted) - set(known):
        sys.exit(f"no benchmark named {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    with tempfile.TemporaryDirectory(prefix="ptop-bench-") as scratch:
        bench = Bench(Path(ptop).resolve(), Path(scratch))
        for name in wanted or [name for name in known if name not in ONLY_BY_NAME]:
            print(name, flush=True)
            try:
                importlib.import_module(f"{name}_bench").run(bench)
            except (OSError, RuntimeError, subprocess.SubprocessError) as error:
                bench.report(name, f"did not finish: {error}", met=False)
    print_table(bench)
    return 1 if any(result.met is False for result in bench.results) else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
