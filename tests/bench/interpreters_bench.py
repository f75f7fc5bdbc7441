"""The frames of PHP, Ruby and Perl: their shares, real programs, and their cost beside rbspy's.

PTOP_RUNTIMES may name a folder of installations, each with a bin/php, bin/ruby, bin/perl or bin/rbspy.
"""
import json
import os
import socket
import subprocess
import time
from pathlib import Path

from harness import PROGRAMS, Bench, Command, installed, measure, measure_peer, running
from python_bench import ready, shares_error

SECONDS = 10
# Each language's program with known shares, and how to ask for its version.
LANGUAGES = {
    "php": ("shares.php", ["-r", "echo PHP_VERSION;"]),
    "ruby": ("shares.rb", ["-e", "print RUBY_VERSION"]),
    "perl": ("shares.pl", ["-e", "printf '%vd%s', $^V, (Internals::V())[0] =~ /ITHREADS/ ? '' : ' unthreaded'"]),
}


def known_shares(bench: Bench) -> None:
    for language, (program, ask_version) in LANGUAGES.items():
        for interpreter in installed(language):
            name = f"{language}: known shares, {subprocess.check_output([interpreter, *ask_version], text=True)}"
            command: Command = [interpreter, PROGRAMS / program, "60"]
            with ready(command) as target:
                notes = subprocess.run([bench.ptop, "-p", str(target.pid), "--duration", "0.5", "--format", "json"],
                                       capture_output=True, text=True).stderr
            if "ptop knows" in notes:
                bench.report(name, "not a version that ptop knows")
                continue
            error = shares_error([bench.ptop], command)
            bench.report(name, f"within {error:.1f} points", target="3", met=error <= 3)


def real_program(bench: Bench, name: str, pid: int, comms: str) -> None:
    saved = bench.scratch / "real.json"
    cost = measure([bench.ptop, "-g", "-e", "cpu-clock", "-p", str(pid), "--comms", comms, "--duration", str(SECONDS), "-o", saved])
    event = json.loads(saved.read_text())["events"][0]
    good = 100 * (1 - (event["truncated"] + event["unverified"]) / event["samples"])
    bench.report(f"{name}, whole and named", f"{good:.1f}% of {event['samples']}", target="99%", met=good >= 99)
    used = 100 * cost.cpu_seconds / cost.wall_seconds
    bench.report("  ptop's share of a core", f"{used:.1f}%", target="2%", met=used <= 2)


def php_fpm(bench: Bench) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    server = max(Path("/usr/sbin").glob("php-fpm*"))
    request = {"PATH": os.defpath, "REQUEST_METHOD": "GET", "REQUEST_URI": "/cart/3000", "SCRIPT_FILENAME": str(PROGRAMS / "web_shop.php")}
    with running([server, "-R", "-y", PROGRAMS / "php-fpm.conf"], env={"PTOP_FPM_LISTEN": address}) as pool:
        time.sleep(1)
        with running(["timeout", "60", "sh", "-c", f"while cgi-fcgi -bind -connect {address}; do :; done"], env=request):
            time.sleep(1)
            real_program(bench, "php: Twig under php-fpm", pool.pid, server.name)


def rdoc_command(bench: Bench) -> Command:
    library = subprocess.check_output(["ruby", "-e", "print RbConfig::CONFIG['rubylibdir']"], text=True)
    return ["rdoc", "-q", "-O", "--force-update", "-o", bench.scratch / "rdoc", library]


def rdoc(bench: Bench) -> None:
    with running(rdoc_command(bench)) as target:
        time.sleep(1)
        real_program(bench, "ruby: RDoc", target.pid, "rdoc")


def perldoc(bench: Bench) -> None:
    """It formats one long page, made of Perl's own."""
    pods = Path(subprocess.check_output(["perldoc", "-l", "perlfunc"], text=True).strip()).parent
    page = bench.scratch / "all.pod"
    page.write_bytes(b"".join(pod.read_bytes() for pod in sorted(pods.glob("*.pod"))) * 4)
    with running(["perldoc", "-U", "-T", "-otext", "-F", page]) as target:
        time.sleep(1)
        real_program(bench, "perl: perldoc", target.pid, "perldoc")


def beside_rbspy(bench: Bench) -> None:
    if not installed("rbspy"):
        return bench.report("ruby: beside rbspy", "not measured: rbspy is not installed")
    out = bench.scratch / "deep.folded"
    with ready(["ruby", PROGRAMS / "shares.rb", "60", "deep"]) as target:
        pid = str(target.pid)
        ours = measure([bench.ptop, "-g", "-e", "cpu-clock", "-F", "1000", "-p", pid, "--duration", str(SECONDS), "-o", out])
        theirs = measure_peer([installed("rbspy")[0], "record", "--nonblocking", "--silent", "-r", "1000", "-d", str(SECONDS), "-p", pid,
                               "--format", "collapsed", "-f", out, "--raw-file", bench.scratch / "rbspy.gz"])
    return bench.report_ratio(f"ruby: 30 deep, 1 kHz, for {SECONDS} s", ours, "rbspy --nonblocking", theirs, 10)


def run(bench: Bench) -> None:
    for part in (known_shares, php_fpm, rdoc, perldoc, beside_rbspy):
        part(bench)
