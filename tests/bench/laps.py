"""Follows a program that repeats the same work, and prints a number after each lap."""
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Bench, Command, running


class Target:
    def __init__(self, process: "subprocess.Popen[bytes]", output: Path) -> None:
        self.process, self.pid, self.output = process, process.pid, output

    def laps(self) -> list[int]:
        return [int(line) for line in self.output.read_text().split("\n")[:-1]]

    def await_laps(self, count: int) -> list[int]:
        before = len(self.laps())
        while len(laps := self.laps()[before:]) < count:
            if self.process.poll() is not None:
                raise RuntimeError(f"{self.process.args!r} has ended")
            time.sleep(0.05)
        return laps


@contextmanager
def warmed_up(bench: Bench, command: Command, laps: int) -> Iterator[Target]:
    path = bench.scratch / "laps"
    with path.open("wb") as output, running(command, stdout=output) as process:
        target = Target(process, path)
        target.await_laps(laps)
        yield target
