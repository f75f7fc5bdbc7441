#!/usr/bin/env bash
# usage: ./dev guest debian 11|12|13 [x86_64|aarch64]
# Unpacks the one-file archive on that release's kernel and user space, and checks it live, in an empty root, as
# the service and on each language.
: "${root:?}" "${build:?}" "${guest:?}"
# shellcheck source=scripts/guest-systemd-lib.sh
. "$root/scripts/guest-systemd-lib.sh"

declare -A suites=([11]=bullseye [12]=bookworm [13]=trixie) debian_archs=([x86_64]=amd64 [aarch64]=arm64)
arch=${2:-$(uname -m)}
suite=${suites[${1:-none}]:-} debian_arch=${debian_archs[$arch]:-}
if [ -z "$suite" ] || [ -z "$debian_arch" ]; then
  echo "usage: ./dev guest debian 11|12|13 [x86_64|aarch64]" >&2
  exit 2
fi
name=debian-$1-$arch
files=$guest/$name/files

archive=$("$root/packaging/build-archive" "$build" "$arch")
runtimes=(python3)
# Debian 11's others are older than ptop reads.
[ "$1" = 11 ] || runtimes+=(perl php-cli ruby nodejs)
guest_root "$name" "$suite" "$debian_arch" "$debian_arch" \
  systemd mount busybox-static libc-bin libc6-dev libnss-systemd ncurses-base openssl tmux "${runtimes[@]}"
systemd_files "$name"
if [ "$1" = 11 ]; then
  rm "$files/usr/bin/perl" # It came with another package, and is too old.
else
  ln -s php.default "$files/usr/bin/php" # The package's own script would.
fi
tar -xf "$archive" -C "$files/usr/local" --strip-components=1
# The module is the host's own C library's, so ptop must pass it by.
printf '%s\n' 'passwd: systemd files' 'group: systemd files' >"$files/etc/nsswitch.conf"

# A cross compiler looks among its own libraries before the sysroot's.
sysroot=$guest/$name/root
"$arch-linux-gnu-gcc" --sysroot="$sysroot" -B "$sysroot/usr/lib/$arch-linux-gnu" -O2 -g -fno-optimize-sibling-calls \
  "$root/tests/programs/split.c" -o "$files/split"
empty_root_programs "$files" "$arch"
cp "$root"/tests/programs/{shares.py,shares.php,shares.pl,shares.rb,known_shares.js} "$files"
systemd_boot "$name" "$arch" 'sh /checks/live.sh && sh /checks/empty_root.sh /usr/local/bin/ptop / &&'\
' sh /checks/systemd.sh /usr/local && sh /checks/languages.sh'
