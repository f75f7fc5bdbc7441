#!/usr/bin/env bash
# Boots systemd with the service as it is packaged, and runs tests/guest/systemd.sh there.
: "${root:?}" "${build:?}" "${guest:?}"
[ "$(uname -m)" = x86_64 ] || { echo "guest: the systemd guest runs the host's build, so it needs x86-64" >&2; exit 1; }
# shellcheck source=scripts/guest-systemd-lib.sh
. "$root/scripts/guest-systemd-lib.sh"

guest_root systemd host amd64 amd64 systemd mount busybox-static libstdc++6
systemd_files systemd
files=$guest/systemd/files
DESTDIR=$files cmake --install "$build" --prefix /usr >/dev/null
ldd "$build/ptop" | grep -o '=> /[^ ]*' | cut -c4- | while read -r library; do
  [ -e "$files$library" ] || cp -L "$library" "$files$library"
done
cc -O2 -g -fno-optimize-sibling-calls "$root/tests/programs/split.c" -o "$files/split"
systemd_boot systemd x86_64 'sh /checks/systemd.sh /usr'
