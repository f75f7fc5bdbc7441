"""The terminal view: how fast it answers keys under load, and what it costs at rest."""
import os
import statistics
import time
from pathlib import Path

from harness import Bench, cpu_seconds, running
from terminal import View, read_until, viewing

FUNCTIONS = 100_000
FILLING_SECONDS = 40
RESTING_SECONDS = 5
ROUNDS = 3
LIMIT_MILLIS = 30
DOWN, UP, PAGE_DOWN, HOME, END = b"\x1bOB", b"\x1bOA", b"\x1b[6~", b"\x1bOH", b"\x1bOF"
BACKSPACE = b"\x7f"

# Each list of keys leaves the view as it found it, and each key changes the screen.
KEYS = {
    "moving": [DOWN, DOWN, UP, PAGE_DOWN, END, UP, HOME],
    "call trees": [b"\r", DOWN, b"C", b"E", PAGE_DOWN, b"C", HOME],
    "filtering": [b"/", b"f", b"1", b"2", b"\r", BACKSPACE],
    "Self, window, hierarchy": [b"S", b"S", b"w", b"w", b"w", b"T", b"T"],
    "sorting and zooming": [b"s", b"p", b"s", b"0", b"d", BACKSPACE, b"t", BACKSPACE, HOME + DOWN],
    "other screens": [b"g", b"i", b"q", b"c", b"q", b"a", b"q", b"?", b"q"],
}


def wide_program(bench: Bench) -> Path:
    """FUNCTIONS functions that take equal time. In assembly, since a compiler needs minutes for so many."""
    names = [f"f{index}" for index in range(FUNCTIONS)]
    loop = ("mov $2000,%ecx; 1: dec %ecx; jnz 1b" if os.uname().machine == "x86_64" else
            "mov w9,#2000; 1: subs w9,w9,#1; b.ne 1b")
    lines = [f".type {name},%function\n{name}: .cfi_startproc; {loop}; ret; .cfi_endproc\n.size {name},.-{name}"
             for name in names]
    lines += [".data\n.globl table\ntable:", *(f".quad {name}" for name in names), '.section .note.GNU-stack,"",%progbits']
    (bench.scratch / "wide.s").write_text("\n".join(lines) + "\n")
    (bench.scratch / "wide.c").write_text(
        f"extern void (*table[])(void);\nint main(void) {{ for (long i = 0;; i++) table[i % {FUNCTIONS}](); }}\n")
    return bench.compile(bench.scratch / "wide.c", "wide", str(bench.scratch / "wide.s"))


def report_rest(bench: Bench, name: str, view: View) -> None:
    view.wait(1)
    before = cpu_seconds(view.process.pid)
    view.wait(RESTING_SECONDS)
    percent = (cpu_seconds(view.process.pid) - before) / RESTING_SECONDS * 100
    bench.report(f"view, {name}", f"{percent:.3f}% of a core", "", "under 0.2%", percent < 0.2)


def report_keys(bench: Bench, view: View) -> None:
    for name, keys in KEYS.items():
        first, whole = zip(*(view.millis_to_answer(key) for _ in range(ROUNDS) for key in keys))
        bench.report(f"view, keys at 20 kHz: {name}",
                     f"first response within {max(first):.0f} ms; the screen in a median of "
                     f"{statistics.median(whole):.0f} ms, at worst {max(whole):.0f} ms",
                     "", f"{LIMIT_MILLIS} ms", max(first) <= LIMIT_MILLIS)
    counts = view.counts()
    bench.report("view, after those keys", counts, "", "no loss", counts.endswith(" 0 lost 0 dropped"))


def run(bench: Bench) -> None:
    with running([wide_program(bench)]) as target:
        with viewing([bench.ptop, "-g", "-F", "20000", "-p", str(target.pid)], bench.scratch) as view:
            view.wait(FILLING_SECONDS)
            report_keys(bench, view)
            os.write(view.terminal, b"P")
            read_until(view.terminal, time.monotonic() + 30, rb"Saved")
            rows = (bench.scratch / "ptop.hist.0").read_text().count("[.] f")
            bench.report("view, rows under those keys", str(rows), "", f"about {FUNCTIONS}", rows > 0.95 * FUNCTIONS)
            os.write(view.terminal, b"f")
            report_rest(bench, "paused", view)
            os.write(view.terminal, b"f")
            target.terminate()
            report_rest(bench, "after the target's exit", view)
    with running(["sleep", "60"]) as sleeper:
        with viewing([bench.ptop, "-g", "-p", str(sleeper.pid)], bench.scratch) as view:
            report_rest(bench, "of a sleeping process", view)
