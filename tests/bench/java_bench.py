"""Java started with no flags: known shares, javac's stacks checked against its bytecode, and ptop's own cost.

It uses the system's JDK, and each one in a folder under $PTOP_RUNTIMES.
"""
import re
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import workloads
from harness import PROGRAMS, Bench, Command, cpu_seconds, installed, running

SHARES = {"com.example.Shares.large": 60, "com.example.Shares.medium": 30, "com.example.Shares.small": 10}
SHARES_SECONDS = 3
JAVAC_SECONDS = 36  # For all JDKs together.
JAVA_METHOD = re.compile(r"((?:[a-z]\w*\.)*[A-Z][\w$]*)\.([\w$]+|<init>|<clinit>)(?:_\[\w\])?")

Stacks = Counter[tuple[str, ...]]


def find_jdks() -> list[Path]:
    """Each one's folder of programs."""
    return [compiler.resolve().parent for compiler in installed("javac")]


def version_of(jdk: Path) -> str:
    answer = subprocess.run([jdk / "java", "--full-version"], check=True, capture_output=True, text=True)
    return str(re.findall(r"\d+", answer.stdout)[0])


@contextmanager
def warmed_up(command: Command) -> Iterator[int]:
    """The program prints a line when it is under way."""
    with running(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        if not process.stdout.readline():
            raise RuntimeError(f"{list(command)} ended early")
        yield process.pid


def profile(bench: Bench, pid: int, seconds: float) -> tuple[Stacks, float]:
    """Gives the main thread's stacks, and the share of a core that ptop took in the second half."""
    folded = bench.scratch / "java.folded"
    # With the JVM's own frames, a call that it makes on a method's behalf does not look like the method's.
    with running([bench.ptop, "-g", "--runtimes", "full", "--duration", str(seconds + 0.5),
                  "-o", folded, "-p", str(pid)]) as ptop:
        time.sleep(seconds / 2)
        before, started = cpu_seconds(ptop.pid), time.monotonic()
        time.sleep(seconds / 2)
        cost = (cpu_seconds(ptop.pid) - before) / (time.monotonic() - started)
        if ptop.wait() != 0:
            raise RuntimeError(f"ptop ended with status {ptop.returncode}")
    stacks: Stacks = Counter()
    for line in folded.read_text().splitlines():
        stack, period = line.rsplit(" ", 1)
        if stack.startswith("java;"):
            stacks[tuple(stack.split(";")[1:])] += int(period)
    if not stacks:
        raise RuntimeError("the JVM's main thread has no samples")
    return stacks, cost


def calls_by_method(jdk: Path, classes: Path, names: set[str]) -> dict[tuple[str, str], set[str]]:
    """What javap says that each method's overloads call. Classes that were generated at run time are left out."""
    listing = subprocess.run([jdk / "javap", "-J-XX:TieredStopAtLevel=1", "-p", "-c", "-cp", classes, *sorted(names)],
                             capture_output=True, text=True, errors="replace").stdout
    calls: dict[tuple[str, str], set[str]] = defaultdict(set)
    owner = method = ""
    for line in listing.splitlines():
        if found := re.match(r"(?:\w+ )*(?:class|interface) ([\w.$]+)", line):
            owner = found[1]
        elif found := re.match(r"  (?! )(?:.*?([\w.$]+)\(|static \{\})", line):
            method = {None: "<clinit>", owner: "<init>"}.get(found[1], found[1])
            calls[owner, method] |= set()
        elif re.search(r": invokedynamic|Method java/lang/invoke/(Method|Var)Handle\.", line):
            calls[owner, method].add("a method handle")
        elif found := re.search(r': invoke.*Method (?:\S+\.)?"?([\w$<>]+)"?:', line):
            calls[owner, method].add(found[1])
    return calls


def check_calls(jdk: Path, classes: Path, stacks: Stacks) -> tuple[Stacks, float]:
    """Gives the stacks in which a method calls one that its bytecode does not name, and the share of calls checked."""
    methods = {frame: (found[1], found[2]) for stack in stacks for frame in stack
               if (found := JAVA_METHOD.fullmatch(frame))}
    # Method handles call what they are bound to.
    owners = {owner for owner, _ in methods.values() if not owner.startswith("java.lang.invoke.")}
    calls = calls_by_method(jdk, classes, owners)
    wrong: Stacks = Counter()
    checked = unchecked = 0
    for stack, period in stacks.items():
        for caller, callee in zip(stack, stack[1:]):
            if caller not in methods or callee not in methods:
                continue
            if methods[caller] not in calls:
                unchecked += period
                continue
            checked += period
            owner, name = methods[callee]
            named = calls[methods[caller]]
            if name not in named and not (owner.startswith("java.lang.invoke.") and "a method handle" in named):
                wrong[stack] = period
    return wrong, checked / max(1, checked + unchecked)


def measure_shares(bench: Bench, jdk: Path, classes: Path) -> None:
    with warmed_up([jdk / "java", "-cp", classes, "com.example.Shares", "shares", "0"]) as pid:
        stacks, _ = profile(bench, pid, SHARES_SECONDS)
    shares = {name: 100 * sum(period for stack, period in stacks.items() if name in stack) / stacks.total()
              for name in SHARES}
    bench.report(f"JDK {version_of(jdk)}: known shares", ", ".join(f"{share:.1f}%" for share in shares.values()),
                 target="60%, 30%, 10% within 3 points",
                 met=all(abs(shares[name] - SHARES[name]) <= 3 for name in SHARES))


def measure_javac(bench: Bench, jdk: Path, classes: Path, seconds: float) -> None:
    source = workloads.java_source(bench)
    with warmed_up([jdk / "java", "-cp", classes, "CompileLoop", "-d", bench.scratch / "units", source]) as pid:
        stacks, cost = profile(bench, pid, seconds)
    whole = 100 * sum(period for stack, period in stacks.items()
                      if "CompileLoop.main" in stack and not {"[truncated]", "[unknown]"} & set(stack)) / stacks.total()
    wrong_stacks, checked = check_calls(jdk, classes, stacks)
    wrong = 100 * wrong_stacks.total() / stacks.total()
    bench.report(f"JDK {version_of(jdk)}: javac's stacks that are whole and named", f"{whole:.2f}%",
                 target="99%", met=whole >= 99)
    bench.report("  with a call that javap does not list", f"{wrong:.2f}% ({checked:.0%} of calls checked)",
                 target="at most 0.3%", met=wrong <= 0.3 and checked >= 0.8)
    bench.report("  ptop's own CPU", f"{cost:.1%} of a core", target="at most 3%", met=cost <= 0.03)


def run(bench: Bench) -> None:
    jdks = find_jdks()
    classes = bench.scratch / "java-classes"
    subprocess.run(["javac", "--release", "11", "-d", classes, PROGRAMS / "Shares.java", PROGRAMS / "CompileLoop.java"],
                   check=True)
    for jdk in jdks:
        measure_shares(bench, jdk, classes)
        measure_javac(bench, jdk, classes, min(20, JAVAC_SECONDS / len(jdks)))
