#!/bin/sh
# Checks that each language's program shows its own functions on a guest's kernel: live, and through the running service,
# whose helper loads the BPF program. It runs as root, after systemd.sh, and skips a language that is not installed.
# shellcheck disable=SC2317  # Functions are called through check.
# shellcheck source=tests/guest/checks.sh
. "$(dirname "$0")/checks.sh"

# Without BPF, a note says so.
copied_by_bpf() { shows "$@" && ! grep BPF "$scratch/shown"; }

# language STACK PROGRAM ARGUMENTS...: STACK is a pattern for one of the program's folded stacks.
language() {
  stack=$1 program=$2
  shift
  command -v "$program" >/dev/null || return 0
  systemd-run --quiet --unit="$program" --uid=alice "$@"
  pid=$(systemctl show "$program.service" --value -p MainPID)
  check "$program has its own functions" copied_by_bpf "$stack" ptop -g --format folded --duration 3 -p "$pid"
  check "the service has $program's too" copied_by_bpf "$stack" ptop attach --format folded --duration 3 --unit "$program"
  systemctl stop "$program.service"
}

: >/etc/ptop/ptop.conf
systemctl daemon-reload
systemctl restart ptop.service

language ';<module>;main;serve;parse ' python3 /shares.py 3600
language ';run;descend;lap;.*;total;forward;half ' node /known_shares.js 0
language ';[{]main[}];main;serve;Page->render ' php /shares.php 3600
language ';<main>;.*serve;.*parse ' ruby /shares.rb 3600
language ';main::main;main::serve;Page::render ' perl /shares.pl 3600
finish
