#!/usr/bin/env bash
# usage: ./dev guest aarch64 [--compile-only | GTEST_FILTER]
# Two boots: a CPU that libpfm4 knows, then one that signs return addresses.
: "${root:?}" "${guest:?}"
# shellcheck source=scripts/guest-arm-lib.sh
. "$root/scripts/guest-arm-lib.sh"

arm_build aarch64 arm64 arm64 aarch64-linux-gnu "${1:-}"
[ "${1:-}" != --compile-only ] || exit 0
arm_files aarch64 aarch64-linux-gnu
files=$guest/aarch64/files
arm-linux-gnueabihf-gcc -O2 -g -fno-optimize-sibling-calls -funwind-tables -static \
  "$root/tests/programs/chain.c" -o "$files/build/tests/programs/hard/arm32_process"

boot() {
  echo "$2" >"$files/filter"
  guest_boot aarch64 "$files" 1800 console=ttyAMA0 qemu-system-aarch64 -M virt -cpu "$1"
}
boot cortex-a57 "${1:-*}"
[ $# -gt 0 ] || boot max,pauth-impdef=on '*signed_returns:*/signal:HardwareEvents.*'
