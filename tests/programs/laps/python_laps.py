"""Does the same work 30 calls deep without end, and prints the microseconds that each lap took."""
import time


def down(depth: int) -> int:
    if depth > 0:
        return down(depth - 1) + 1
    x = 0
    for i in range(100_000):
        x = (x * 33 + i) & 0xffffff
    return x


while True:
    start = time.monotonic_ns()
    down(30)
    print((time.monotonic_ns() - start) // 1000, flush=True)
