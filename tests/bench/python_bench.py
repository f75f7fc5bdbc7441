"""Python's frames: their shares, their truth, and their cost beside py-spy's.

PTOP_RUNTIMES may name a folder of installations, each with a bin/python3 or a bin/py-spy.
"""
import ast
import functools
import json
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import PROGRAMS, Bench, Command, installed, measure, running

PYTHON = "/usr/bin/python3"
SHARES = {"parse": 60, "render": 30, "flush": 10}
STRANGER = ["setpriv", "--reuid=54321", "--regid=54321", "--clear-groups"]


@contextmanager
def ready(command: Command) -> Iterator["subprocess.Popen[Any]"]:
    with running(command, stdout=subprocess.PIPE) as target:
        assert target.stdout is not None
        target.stdout.readline()
        yield target


def profile(ptop: Command, pid: int, seconds: float, *options: str) -> str:
    return subprocess.run([*ptop, "-g", "-e", "cpu-clock", "-p", str(pid), "--duration", str(seconds), *options],
                          check=True, capture_output=True, text=True).stdout


def shares_error(ptop: Command, command: Command) -> float:
    """The largest difference from the known shares, in points."""
    with ready(command) as target:
        rows = json.loads(profile(ptop, target.pid, 3, "--format", "json", "-s", "sym"))["events"][0]["rows"]
    # The last word of a name is the function's own. Of two that share it, the larger comes first and stays.
    found = {re.split(r"\W", row["symbol"])[-1]: float(row["overhead_children"]) for row in reversed(rows)}
    return max(abs(found.get(name, 0) - share) for name, share in SHARES.items())


def known_shares(bench: Bench) -> None:
    for python in [Path(PYTHON), *installed("python3")[1:]]:
        version = subprocess.check_output([python, "-c", "import sys; print(sys.version.split()[0] + sys.abiflags)"], text=True)
        error = shares_error([bench.ptop], [python, PROGRAMS / "shares.py", "60"])
        bench.report(f"python: known shares, {version.strip()}", f"within {error:.1f} points", target="3", met=error <= 3)
    bench.scratch.chmod(0o755)
    ptop, program = (shutil.copy(path, bench.scratch) for path in (bench.ptop, PROGRAMS / "shares.py"))
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2:
        error = shares_error([*STRANGER, ptop], [*STRANGER, PYTHON, program, "60"])
        bench.report("python: known shares without privilege", f"within {error:.1f} points")


@functools.cache
def definitions(path: str) -> list[tuple[str, int, int]]:
    """Each function's name, and its first and last lines, by Python's own parser."""
    anonymous: dict[type, str] = {ast.Lambda: "<lambda>", ast.ListComp: "<listcomp>", ast.SetComp: "<setcomp>",
                                  ast.DictComp: "<dictcomp>", ast.GeneratorExp: "<genexpr>"}
    found = [("<module>", 0, 1 << 30)]
    for node in ast.walk(ast.parse(Path(path).read_text())):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            found.append((node.name, min(each.lineno for each in [node, *node.decorator_list]), node.end_lineno or 0))
        elif type(node) in anonymous:
            found.append((anonymous[type(node)], node.lineno, node.end_lineno or 0))
    return found


def web_application(bench: Bench) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    server: Command = [PYTHON, "-B", "-m", "gunicorn", "-w", "4", "-b", address, "--chdir", PROGRAMS, "web_shop:app"]
    saved = str(bench.scratch / "web.pb.gz")
    with running(server) as gunicorn:
        time.sleep(3)
        with running(["wrk", "-t1", "-c4", "-d60", f"http://{address}/cart/20"]):
            time.sleep(1)
            profile([bench.ptop], gunicorn.pid, 8, "-o", saved, "-s", "sym,srcline")
    report = functools.partial(subprocess.check_output, text=True, stderr=subprocess.DEVNULL)
    event = json.loads(report([bench.ptop, "report", "-i", saved, "--format", "json"]))["events"][0]
    good = 100 * (1 - (event["truncated"] + event["unverified"]) / event["samples"])
    bench.report("python: Flask under gunicorn, whole and named", f"{good:.1f}% of {event['samples']}", target="99%", met=good >= 99)
    table = report([bench.ptop, "report", "-i", saved, "--stdio", "-v", "-g", "none", "-t", "|", "--percent-limit", "0", "-E", "0",
                    "--fields", "overhead_children,sym,srcline"])
    rows = re.findall(r"^ *([\d.]+)%?\|\[\.\] (?:.*\.)?([^.|]+)\|(/.*\.py):(\d+)$", table, re.MULTILINE)
    wrong = sum(float(share) for share, name, path, line in rows
                if not any(name == known and first <= int(line) <= last for known, first, last in definitions(path)))
    bench.report("  with a frame whose line is not in its function", f"{wrong:.2f}%, of {len(rows)} lines", target="0.3%",
                 met=bool(rows) and wrong <= 0.3)


def cost(bench: Bench) -> None:
    py_spy = next(iter(installed("py-spy")), None)
    if py_spy is None:
        return bench.report("python: beside py-spy", "not measured: py-spy is not installed")
    with ready([PYTHON, PROGRAMS / "shares.py", "60", "deep"]) as target:
        pid, out = str(target.pid), bench.scratch / "deep.folded"
        ours = measure([bench.ptop, "-g", "-e", "cpu-clock", "-F", "1000", "-p", pid, "--duration", "10", "-o", out])
        theirs = measure([py_spy, "record", "--nonblocking", "-r", "1000", "-d", "10", "-p", pid, "-f", "raw", "-o", out])
    return bench.report_ratio("python: 30 deep, 1 kHz, for 10 s", ours, "py-spy --nonblocking", theirs, 25)


def run(bench: Bench) -> None:
    for part in (known_shares, web_application, cost):
        part(bench)
