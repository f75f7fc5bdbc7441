#!/usr/bin/env bash
# usage: ./dev guest arm [--compile-only | GTEST_FILTER]
: "${root:?}" "${guest:?}"
# shellcheck source=scripts/guest-arm-lib.sh
. "$root/scripts/guest-arm-lib.sh"

arm_build arm armhf armmp arm-linux-gnueabihf "${1:-}"
[ "${1:-}" != --compile-only ] || exit 0
arm_files arm arm-linux-gnueabihf
echo "${1:-*}" >"$guest/arm/files/filter"
guest_boot arm "$guest/arm/files" 1800 console=ttyAMA0 qemu-system-arm -M virt -cpu cortex-a15
