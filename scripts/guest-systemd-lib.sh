#!/usr/bin/env bash
# What the guests that boot systemd share.
: "${root:?}" "${guest:?}"

# systemd_files NAME: lays out the guest's file system, without ptop, as $guest/NAME/files.
systemd_files() {
  local files=$guest/$1/files
  rm -rf "$files"
  cp -a "$guest/$1/root" "$files"
  rm -rf "$files"/usr/share/{doc,locale,man} "$files/usr/include"
  find "$files/usr/lib" -name '*.a' -delete
  mkdir -p "$files"/{proc,sys,dev,run,root,home,var/lib,etc/systemd/system,etc/ptop,usr/local}
  install -d -m 1777 "$files"/{tmp,var/tmp}
  ln -s usr/lib/systemd/systemd "$files/init"
  ln -sf busybox "$files/usr/bin/sh"
  printf '%s\n' root:x:0:0::/root:/bin/sh alice:x:1000:1000::/:/bin/sh bob:x:1001:1001::/:/bin/sh >"$files/etc/passwd"
  printf '%s\n' root:x:0: alice:x:1000: bob:x:1001: >"$files/etc/group"
  echo ID=debian >"$files/etc/os-release"
  touch "$files/etc/machine-id"
  cp -r "$root/tests/guest" "$files/checks"
}

# systemd_boot NAME ARCH COMMAND: runs the shell command in the guest, as root, and succeeds if that does.
systemd_boot() {
  local files=$guest/$1/files machine=(console=ttyS0 qemu-system-x86_64)
  [ "$2" = x86_64 ] || machine=(console=ttyAMA0 qemu-system-aarch64 -M virt -cpu cortex-a57)
  cat >"$files/etc/systemd/system/check.service" <<UNIT
[Unit]
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate
[Service]
Type=oneshot
Environment=PATH=/usr/local/bin:/usr/bin:/usr/sbin
ExecStart=/usr/bin/busybox --install -s /usr/sbin
ExecStart=/bin/sh -c 'uname -mr; $3; echo RESULT \$\$?'
StandardOutput=tty
UNIT
  guest_boot "$1" "$files" 1800 "${machine[0]} systemd.unit=check.service systemd.show_status=0" "${machine[@]:1}"
}
