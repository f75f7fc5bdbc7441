#!/bin/sh
# Checks that a Python program shows its own functions on a guest's kernel: live, and through the running service, whose
# helper loads the BPF program. It runs as root, after systemd.sh.
# shellcheck disable=SC2317  # Functions are called through check.
# shellcheck source=tests/guest/checks.sh
. "$(dirname "$0")/checks.sh"

systemd-run --quiet --unit=python --uid=alice python3 /shares.py 3600
python=$(systemctl show python.service --value -p MainPID)
stack=';<module>;main;serve;parse '

# Without BPF, a note says so.
copied_by_bpf() { shows "$stack" "$@" && ! grep BPF "$scratch/shown"; }
check "Python has its own functions" copied_by_bpf ptop -g --format folded --duration 3 -p "$python"
: >/etc/ptop/ptop.conf
systemctl daemon-reload
systemctl restart ptop.service
check "the service has them too" copied_by_bpf ptop attach --format folded --duration 3 --unit python

systemctl stop python.service
finish
