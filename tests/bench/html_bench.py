"""How long Chromium takes to open the HTML page of a profile with 100,000 frames, and with ten times as many."""
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

from harness import Bench, describe, measure

FUNCTIONS = 20_000


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def pprof_with(frames: int) -> bytes:
    """Each stack leaves the one before it at some depth, and adds frames of its own."""
    choice = random.Random(1)
    strings = ["", "samples", "count", *(f"space{n % 97}::Class{n % 991}::method_{n}" for n in range(FUNCTIONS))]
    parts = [field(1, field(1, 1) + field(2, 2)), *(field(6, text.encode()) for text in strings)]
    for number in range(1, FUNCTIONS + 1):
        parts.append(field(5, field(1, number) + field(2, number + 2)))
        parts.append(field(4, field(1, number) + field(4, field(1, number))))
    stack: list[int] = []
    while frames > 0:
        fresh = [choice.randrange(FUNCTIONS) + 1 for _ in range(choice.randrange(1, 8))]
        stack = stack[:min(60, max(0, len(stack) - choice.randrange(1, 8)))] + fresh
        frames -= len(fresh)
        parts.append(field(2, field(1, b"".join(map(varint, reversed(stack)))) + field(2, choice.randrange(1, 9))))
    return b"".join(parts)


def seconds_to_open(chromium: str, page: Path) -> float:
    """From the start of navigation until the graph is drawn and the table filled, as the page itself notes it."""
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
             "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
             "--window-size=1920,1080", f"--user-data-dir={page.parent / 'chromium'}",
             *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    dom = subprocess.run([chromium, *flags, "--dump-dom", page.as_uri()], check=True, capture_output=True, text=True).stdout
    ready = re.search(r'data-ready-ms="(\d+)"', dom)
    if not ready:
        raise RuntimeError("the page's script did not finish")
    return int(ready[1]) / 1000


def run(bench: Bench) -> None:
    chromium = shutil.which("chromium")
    if not chromium:
        bench.report("html", "not measured: chromium is not on PATH")
        return
    profile, page = bench.scratch / "frames.pb", bench.scratch / "frames.html"
    for frames, target in (100_000, 1), (1_000_000, None):
        profile.write_bytes(pprof_with(frames))
        cost = measure([bench.ptop, "report", "-i", profile, "-o", page])
        seconds = min(seconds_to_open(chromium, page) for _ in range(3))
        bench.report(f"html: open {frames:,} frames, {page.stat().st_size / 1e6:.1f} MB",
                     f"{seconds:.2f} s (written in {describe(cost)})",
                     target=f"{target} s" if target else "", met=seconds <= target if target else None)
