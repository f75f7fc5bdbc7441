#!/usr/bin/env bash
# Boots systemd with the service as it is packaged, and runs tests/guest/systemd.sh there.
: "${root:?}" "${build:?}" "${guest:?}"
[ "$(uname -m)" = x86_64 ] || { echo "guest: the systemd guest runs the host's build, so it needs x86-64" >&2; exit 1; }

guest_root systemd amd64 amd64 systemd mount busybox-static libstdc++6
files=$guest/systemd/files
rm -rf "$files"
cp -a "$guest/systemd/root" "$files"
rm -rf "$files"/usr/share/{doc,locale,man}
mkdir -p "$files"/{proc,sys,dev,run,root,home,var/lib,etc/systemd/system}
install -d -m 1777 "$files"/{tmp,var/tmp}
ln -s usr/lib/systemd/systemd "$files/init"
ln -sf busybox "$files/usr/bin/sh"
printf '%s\n' root:x:0:0::/root:/bin/sh alice:x:1000:1000::/:/bin/sh bob:x:1001:1001::/:/bin/sh >"$files/etc/passwd"
printf '%s\n' root:x:0: alice:x:1000: bob:x:1001: >"$files/etc/group"
echo ID=debian >"$files/etc/os-release"
touch "$files/etc/machine-id"

install -D "$build/ptop" "$files/usr/bin/ptop"
ldd "$build/ptop" | grep -o '=> /[^ ]*' | cut -c4- | while read -r library; do
  [ -e "$files$library" ] || cp -L "$library" "$files$library"
done
install -Dm 644 -t "$files/usr/lib/systemd/system" "$root"/packaging/ptop.{service,socket}
install -Dm 644 "$root/packaging/ptop.sysusers" "$files/usr/lib/sysusers.d/ptop.conf"
install -Dm 644 -t "$files/etc/ptop" "$root/packaging/ptop.conf"
install -Dm 644 -t "$files/usr/share/doc/ptop" "$root/packaging/fleet.conf"

cc -O2 -g -pthread -fno-optimize-sibling-calls "$root/tests/programs/split.c" -o "$files/split"
install "$root/tests/guest/systemd.sh" "$files/check"
cat >"$files/etc/systemd/system/check.service" <<'UNIT'
[Unit]
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate
[Service]
Type=oneshot
ExecStart=/bin/sh -c '/check; echo RESULT $$?'
StandardOutput=tty
UNIT

guest_boot systemd "$files" 600 "console=ttyS0 systemd.unit=check.service systemd.show_status=0" qemu-system-x86_64
