#!/bin/sh
# usage: systemd.sh PREFIX      Checks the service that is installed there. It runs as root, inside a guest.
# shellcheck disable=SC2317  # Functions are called through check.
# shellcheck source=tests/guest/checks.sh
. "$(dirname "$0")/checks.sh"
prefix=$1

property() { systemctl show ptop.service --value -p "$1"; }
log() { journalctl --no-pager -q -u ptop.service -o cat "$@"; }
holds_sys_admin() { [ $((0x$(awk '/^CapPrm/ { print $2 }' "/proc/$1/status") >> 21 & 1)) = "$2" ]; }
stacks() { ptop attach --format folded "$@"; }
named='^split;_start;.*;main;parse;spin '

echo "perf_event_paranoid is $(cat /proc/sys/kernel/perf_event_paranoid)"
systemd-sysusers >/dev/null 2>&1
sed -i 's/^ptop:x:[0-9]*:/&bob/' /etc/group
mkdir /home/alice
cp /split /home/alice && chown -R alice /home/alice && chmod -R 700 /home/alice
cat >/etc/systemd/system/work.service <<'UNIT'
[Service]
User=alice
ExecStart=/home/alice/split 3600
UNIT
systemctl daemon-reload
systemctl start work.service ptop.socket

check "a client starts the service through its socket" stacks --duration 1
check "it is ready and says what it does" shows 'Sampling whole machine: [1-9]' property StatusText
main=$(property MainPID)
check "it runs as its own user" shows '^ptop$' stat -c %U /var/lib/ptop/history.db
check "its files are private" shows '^700 600 $' sh -c "stat -c %a /var/lib/ptop /var/lib/ptop/history.db | tr '\n' ' '"
check "the daemon has no CAP_SYS_ADMIN" holds_sys_admin "$main" 0
check "the helper has it" holds_sys_admin "$(pidof ptop-helper)" 1
check "another user's private program has names" shows "$named" stacks --duration 2 --unit work
check "the kernel has names" shows '(entry_SYSCALL_64|el0_svc).*_\[k\]' sh -c \
  'timeout 3 cat /dev/zero >/dev/null & ptop attach --format folded --duration 2'
check "the group ptop gets in" shows "$named" su bob -c 'ptop attach --format folded --duration 2'
check "others do not" shows 'join the group ptop' su alice -c 'ptop attach --duration 1'
pinged=$(property WatchdogTimestampMonotonic)
watchdog_heard() { [ "$(property WatchdogTimestampMonotonic)" != "$pinged" ]; }
check "the watchdog hears from it" watchdog_heard

echo 0 >/sys/devices/system/cpu/cpu1/online
check "it samples with a CPU offline" shows "$named" stacks --duration 2
echo 1 >/sys/devices/system/cpu/cpu1/online
taskset -p 2 "$(pidof split)" >/dev/null
check "it samples that CPU when it is back" shows "$named" stacks --duration 2

echo 'freq = often' >/etc/ptop/ptop.conf
systemctl reload ptop.service
check "a bad config keeps the old one, and is an error in the journal" shows 'keeping the old' log -p err
echo 'interval = 3600' >/etc/ptop/ptop.conf
systemctl reload ptop.service
check "a good one is taken" shows 'reloaded the configuration' log

before_step=$(date +%s)
date -s "@$((before_step + 30 * 86400))" >/dev/null
check "it notices a step of the clock" shows 'the clock moved' log
date -s "@$((before_step + 60))" >/dev/null
since=$(date +%s)
check "it samples after that" shows "$named" stacks --since "@$since"

systemctl stop work.service
rm /home/alice/split /split
check "it never had to be restarted" test "$(property MainPID)" = "$main"
systemctl restart ptop.service
check "the open interval was written at the restart" shows "$named" stacks --since "@$since"
check "history has names, with the program gone" shows "$named" stacks --since 1h --until "@$before_step" --unit work

ip link set lo up
(umask 077 && echo guest-secret >/etc/ptop/pull.secret)
printf '[pull]\nlisten = 7071\nsecret-file = /etc/ptop/pull.secret\n' >/etc/ptop/ptop.conf
systemctl reload ptop.service
check "the sandbox has no network by default" shows 'install fleet.conf' log
mkdir /etc/systemd/system/ptop.service.d
cp "$prefix/share/doc/ptop/fleet.conf" /etc/systemd/system/ptop.service.d
systemctl daemon-reload
systemctl restart ptop.service
check "with the drop-in it can be scraped" wget -O /tmp/scraped.pb.gz --header 'Authorization: Bearer guest-secret' \
  'http://127.0.0.1:7071/debug/pprof/profile?seconds=1'
check "the scrape is a profile" ptop report -i /tmp/scraped.pb.gz --stdio
rm -r /etc/systemd/system/ptop.service.d

if systemd-analyze --help | grep -qe --offline; then # Since systemd 250.
  check "its exposure is at most 2.5" systemd-analyze security --offline=true --threshold=25 \
    "$prefix/lib/systemd/system/ptop.service"
fi
[ "$failed" = 0 ] || log -n 100
finish
