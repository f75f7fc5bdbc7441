"""Runs a full-screen program on a pseudo-terminal of its own."""
import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import Command, Cost, finish

ESCAPE_SEQUENCE = re.compile(rb"\x1b(\[[0-9;?]*[a-zA-Z@]|[()][0-9A-B]|[=>])")


@dataclass
class Viewing:
    cost: Cost
    first_rows_seconds: float | None
    last_screen: str


def set_size(terminal: int, rows: int, columns: int) -> None:
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))


def read_until(terminal: int, deadline: float, wanted: bytes | None = None) -> bytes:
    output = b""
    while (wanted is None or not re.search(wanted, output)) and (left := deadline - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            try:
                output += os.read(terminal, 65536)
            except OSError:  # The program has closed its end.
                break
    return output


def start_on_terminal(command: Command, environment: dict[str, str]) -> tuple["subprocess.Popen[bytes]", int]:
    """The process, and the user's side of its terminal."""
    terminal, program_side = os.openpty()
    set_size(terminal, 50, 160)
    process = subprocess.Popen(command, stdin=program_side, stdout=program_side, stderr=program_side,
                               env={**environment, "TERM": "xterm-256color"}, start_new_session=True,
                               preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    os.close(program_side)
    return process, terminal


def watch(command: Command, seconds: float, environment: dict[str, str]) -> Viewing:
    """Lets a profiler's view run for `seconds`, then quits it with q."""
    started = time.monotonic()
    process, terminal = start_on_terminal(command, environment)
    first_row = rb"\d\.\d\d%"
    has_rows = re.search(first_row, read_until(terminal, started + seconds, first_row))
    first_rows_seconds = time.monotonic() - started if has_rows else None
    read_until(terminal, started + seconds - 0.2)
    set_size(terminal, 51, 160)  # A resize has the whole screen drawn again.
    screen = ESCAPE_SEQUENCE.sub(b" ", read_until(terminal, started + seconds)).decode(errors="replace")
    while os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
        if time.monotonic() > started + seconds + 30:
            process.kill()
        os.write(terminal, b"q")
        read_until(terminal, time.monotonic() + 0.2)
    cost = finish(process, started)
    os.close(terminal)
    return Viewing(cost, first_rows_seconds, screen)


class View:
    def __init__(self, process: "subprocess.Popen[bytes]", terminal: int) -> None:
        self.process = process
        self.terminal = terminal
        self.rows = 50

    def wait(self, seconds: float) -> bytes:
        return read_until(self.terminal, time.monotonic() + seconds)

    def millis_to_answer(self, key: bytes) -> tuple[float, float]:
        """Until the first response, which may be the word "working", and until the new screen."""
        self.wait(0.13)
        started = time.monotonic()
        os.write(self.terminal, key)
        times: list[float] = []
        output = b"working"
        while b"working" in output and len(output) < 100:
            if not (output := read_until(self.terminal, started + 10, rb"(?s).")):
                raise TimeoutError(f"no answer to {key!r}")
            times.append((time.monotonic() - started) * 1000)
        return times[0], times[-1]

    def screen(self) -> str:
        self.rows ^= 1  # A resize has the whole screen drawn again.
        set_size(self.terminal, self.rows, 160)
        return ESCAPE_SEQUENCE.sub(b" ", self.wait(0.5)).decode(errors="replace")

    def counts(self) -> str:
        """The header's samples, lost and dropped."""
        counts = re.search(r"\S+ +samples +\S+ +lost +\S+ +dropped", self.screen())
        assert counts, "the header has no counts"
        return " ".join(counts[0].split())


@contextmanager
def viewing(command: Command, directory: Path) -> Iterator[View]:
    process, terminal = start_on_terminal(["env", "-C", directory, *command], {**os.environ, "LC_ALL": "C.UTF-8"})
    try:
        yield View(process, terminal)
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
