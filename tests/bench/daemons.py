"""Starts ptop's daemon on a state folder and a socket of its own."""
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import Bench, Command, running


def command(bench: Bench, state: Path, *options: str) -> Command:
    return [bench.ptop, "daemon", "--config", "/dev/null", "--state-dir", state, "--socket", f"{state}.sock", *options]


def attach(bench: Bench, state: Path, *options: str | Path) -> Command:
    return [bench.ptop, "attach", "--socket", f"{state}.sock", *options]


@contextmanager
def daemon(bench: Bench, state: Path, *options: str) -> Iterator["subprocess.Popen[Any]"]:
    log = state.with_suffix(".log")
    with log.open("wb") as errors, running(command(bench, state, *options), stderr=errors) as process:
        while b"history is in" not in log.read_bytes():
            if process.poll() is not None:
                raise RuntimeError(f"the daemon did not start: {log.read_text()}")
            time.sleep(0.02)
        yield process
        process.terminate()
        process.wait()
