"""Spends 60% of its time in parse, 30% in Page.render and 10% in flush. Usage: shares.py SECONDS [MODE]

Modes: `threads` and `forks` run it in three workers, `callback` through a C function, `coroutine` under asyncio,
`deep` 30 frames down, and `compress` runs zlib, which gives up the GIL.
"""
import os
import sys
import time
from typing import Callable


def parse() -> None:
    total = 0
    for number in range(60000):
        total += number & 3


class Page:
    def render(self) -> None:
        total = 0
        for number in range(30000):
            total += number & 3


def flush() -> None:
    total = 0
    for number in range(10000):
        total += number & 3


def serve(_: object = None) -> int:
    end = time.process_time() + float(sys.argv[1])
    while time.process_time() < end:
        parse()
        Page().render()
        flush()
    return 0


def descend(depth: int, work: Callable[[], int]) -> int:
    return descend(depth - 1, work) if depth else work()


def compress() -> None:
    import zlib
    data = os.urandom(1 << 20)
    while time.process_time() < float(sys.argv[1]):
        zlib.compress(data)


async def handle() -> None:
    serve()


def main(mode: str = "") -> None:
    print("ready", flush=True)
    if mode == "threads":
        import threading
        for _ in range(3):
            threading.Thread(target=serve).start()
    elif mode == "forks":
        for _ in range(3):
            if os.fork() == 0:
                os._exit(serve())
        for _ in range(3):
            os.wait()
    elif mode == "callback":
        sorted([1], key=serve)
    elif mode == "coroutine":
        import asyncio
        asyncio.run(handle())
    elif mode == "compress":
        compress()
    elif mode == "deep":
        descend(27, serve)
    else:
        serve()


main(*sys.argv[2:])
