#!/bin/sh
# Checks live sampling on a guest's own kernel and user space, as root. A feature that an old kernel lacks belongs
# here too, with what ptop then says.
# shellcheck source=tests/guest/checks.sh
. "$(dirname "$0")/checks.sh"

cat >/etc/systemd/system/busy.service <<'UNIT'
[Service]
User=alice
ExecStart=/split 3600
UNIT
systemctl daemon-reload
systemctl start busy.service
busy=$(systemctl show busy.service --value -p MainPID)

check "a command has whole stacks" whole_stacks ptop -g --format folded -- /split 2
for target in "-p $busy" "-u alice" "-G system.slice/busy.service" -a; do
  # shellcheck disable=SC2086  # An option and its value.
  check "$target has whole stacks" whole_stacks ptop -g --format folded --duration 2 $target
done
check "libunwind gives them too" whole_stacks ptop -g --unwinder libunwind --format folded --duration 2 -p "$busy"
check "the kernel has names" shows ';vfs_read_\[k\];' ptop -g --format folded -- dd if=/dev/zero of=/dev/null bs=1M count=2000
check "blocked time has stacks" shows 'nanosleep' ptop -g --off-cpu --format folded -- sh -c '/usr/sbin/sleep 1'
check "a wait has its state and its waker" shows 'blocked +\[timer\]' ptop --wall -s state,waker --stdio -- /usr/sbin/sleep 1
check "page faults are sampled" shows "event 'page-faults" ptop -e page-faults -c 1 --stdio -- /split 1
check "a saved profile opens" shows 'spin' sh -c \
  "ptop -g --duration 1 -p $busy -o $scratch/saved.pb.gz && ptop report -i $scratch/saved.pb.gz --stdio"

paranoid=$(cat /proc/sys/kernel/perf_event_paranoid)
echo 2 >/proc/sys/kernel/perf_event_paranoid
check "a user gets whole stacks" whole_stacks su alice -c "$(command -v ptop) -g --format folded --duration 2 -p $busy"
echo "$paranoid" >/proc/sys/kernel/perf_event_paranoid

on_terminal view env LC_ALL=C.UTF-8 ptop -g -u alice
check "the view draws in Unicode" screen_shows '━.* spin' view
check "it names the user" screen_shows 'alice' view
close_terminal view

systemctl stop busy.service
finish
