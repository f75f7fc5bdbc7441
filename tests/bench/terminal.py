"""Runs a full-screen program on a pseudo-terminal of its own."""
import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time
from dataclasses import dataclass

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
