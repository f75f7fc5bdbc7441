#!/usr/bin/env bash
# What the guests share: a Debian root for an architecture, and booting it under QEMU. Sourced by scripts/guest.

# guest_root NAME ARCH KERNEL PACKAGE...
# Unpacks those Debian packages into $guest/NAME/root and the kernel linux-image-KERNEL as $guest/NAME/vmlinuz,
# unless the same are there already. It uses the host's apt sources, and changes nothing on the host.
guest_root() {
  local dir=${guest:?}/$1 arch=$2 kernel=$3 wanted="$*" package link
  shift 3
  [ "$(cat "$dir/stamp" 2>/dev/null)" != "$wanted" ] || return 0
  echo "guest: fetching a Debian root for $arch" >&2
  rm -rf "$dir"
  mkdir -p "$dir"/apt/{lists,archives}/partial "$dir"/root/usr/{bin,sbin,lib,lib64}
  ln -s usr/{bin,sbin,lib,lib64} "$dir/root"
  touch "$dir/apt/status"
  local apt=(-qq "-oAPT::Architecture=$arch" "-oAPT::Architectures=$arch" "-oDir::State=$dir/apt"
    "-oDir::State::status=$dir/apt/status" "-oDir::Cache=$dir/apt" "-oAPT::Sandbox::User=$(id -un)")
  apt-get "${apt[@]}" update >&2
  apt-get "${apt[@]}" install -dy --no-install-recommends "$@" >&2
  for package in "$dir"/apt/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -xC "$dir/root" --keep-directory-symlink
  done
  # An absolute link would lead a cross compiler to the host's files.
  find "$dir/root" -type l -lname '/*' ! -lname '/dev/*' | while read -r link; do
    ln -sfnr "$dir/root$(readlink "$link")" "$link"
  done
  package=$(apt-cache "${apt[@]:1}" depends "linux-image-$kernel" | grep -om1 'linux-image-[0-9].*')
  (cd "$dir" && apt-get "${apt[@]}" download "$package" >&2)
  dpkg-deb --fsys-tarfile "$dir"/linux-image*.deb | tar -xO --wildcards './boot/vmlinuz-*' >"$dir/vmlinuz"
  rm -rf "$dir/apt" "$dir"/linux-image*.deb
  echo "$wanted" >"$dir/stamp"
}

# guest_boot NAME FILES SECONDS KERNEL_ARGUMENTS QEMU [QEMU_OPTION...]
# Boots NAME's kernel with the folder FILES as its whole file system, and shows the console, which is also kept
# in $guest/NAME/console.log. It succeeds if the guest prints the line "RESULT 0" within the time.
guest_boot() {
  local dir=${guest:?}/$1 files=$2 seconds=$3 arguments=$4
  shift 4
  (cd "$files" && find . | cpio --quiet -o -H newc -R 0:0) >"$dir/initrd"
  timeout "$seconds" "$@" -accel tcg -smp 2 -m 1G -nic none -display none -monitor none -serial stdio -no-reboot \
    -kernel "$dir/vmlinuz" -initrd "$dir/initrd" -append "quiet panic=-1 $arguments" </dev/null |
    sed -u 's/\r//g' | tee "$dir/console.log" || true
  rm "$dir/initrd"
  grep -qx 'RESULT 0' "$dir/console.log" && return
  echo "guest: failed, or did not finish within $seconds s; see $dir/console.log" >&2
  return 1
}
