#!/bin/busybox sh
# shellcheck shell=sh
# The ARM guests' init: runs the tests that /filter selects. Those that need a tool of the host's skip themselves.
/bin/busybox --install -s /bin
rm /bin/setpriv # It lacks the options that tests use.
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
# New cgroups get the perf_event controller only once some controller has been enabled, as systemd does.
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
mount -t devtmpfs devtmpfs /dev
ln -s /proc/self/fd /dev/fd
ip link set lo up
# Emulation is so slow that the kernel would lower its limit on the sampling rate in mid-test.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
echo 2 >/proc/sys/kernel/perf_event_paranoid
export PATH=/bin HOME=/tmp PTOP_IN_GUEST=1 PTOP_SOURCE_DIR=/source PTOP_BINARY_DIR=/build
uname -mr

result=0
for test in /build/tests/*_test; do
  echo "$test"
  "$test" --gtest_color=no --gtest_filter="$(cat /filter)" || result=1
done
echo "RESULT $result"
poweroff -f
