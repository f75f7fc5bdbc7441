"""How often a derived unwind rule gives a false caller.

One recording is read twice: with the program as it is, and with its unwind data removed. The first is the truth.
"""
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import workloads
from harness import Bench, Command
from stacks_bench import PYTHON

SECONDS = 5
CUT = "[truncated]"
PERL = "while (1) { my %h = map { sprintf('%x', $_ * 7919) => $_ } 1..20000; my @k = sort grep { /(.)\\1/ } keys %h }"
BASH = 'while :; do a=(); for ((i = 0; i < 500; i++)); do a+=("${i//1/x}"); done; printf -v s "%q" "${a[*]}"; done'
Stack = tuple[str, ...]


def stacks_in(bench: Bench, recording: Path) -> Counter[Stack]:
    """Each is its frames' addresses, root first. Nameless code is named by its unwind data, so names would differ."""
    report = subprocess.run([bench.ptop, "report", "-i", recording, "--stdio", "--no-children", "--no-inline", "-s", "comm",
                             "--call-graph", "folded,0,caller,address,count"],
                            check=True, capture_output=True, text=True, errors="replace")
    stacks: Counter[Stack] = Counter()
    for count, frames in re.findall(r"^(\d+) (.*)$", report.stdout, re.MULTILINE):
        stacks[tuple(frame.split()[-1] for frame in frames.split(";"))] += int(count)
    return stacks


def compare(bench: Bench, name: str, command: Command) -> None:
    program = Path(shutil.copy(command[0], bench.scratch / f"{name}_copy"))
    recording = bench.scratch / "callers.data"
    subprocess.run(["perf", "record", "-N", "-e", "cpu-clock:u", "-F", "1999", "--call-graph", "dwarf,32768", "-o", recording,
                    "timeout", str(SECONDS), program, *command[1:]], capture_output=True)
    truth = stacks_in(bench, recording)
    subprocess.run(["objcopy", "-R", ".eh_frame", "-R", ".eh_frame_hdr", "-R", ".gnu_debuglink", program], check=True)
    derived = stacks_in(bench, recording)

    inner_parts = {stack[depth:] for stack in truth for depth in range(len(stack))}
    false = sum(count for stack, count in derived.items()
                if (stack[1:] not in inner_parts if stack[0] == CUT else stack not in truth))
    samples = sum(derived.values())
    whole = [100 * sum(count for stack, count in each.items() if stack[0] != CUT) / samples for each in (derived, truth)]
    bench.report(f"false callers: {name} without its unwind data",
                 f"{100 * false / samples:.2f}% of {samples} samples; {whole[0]:.1f}% whole",
                 f"with it {whole[1]:.1f}% whole", "0.1%", false * 1000 <= samples)


def run(bench: Bench) -> None:
    compare(bench, "python3", ["/usr/bin/python3", "-c", PYTHON])
    compare(bench, "perl", ["/usr/bin/perl", "-e", PERL])
    compare(bench, "bash", ["/bin/bash", "-c", BASH])
    compare(bench, "cc1plus", workloads.cc1plus(bench, SECONDS))
