#!/usr/bin/env bash
# What the guests share: a Debian root for an architecture, and booting it under QEMU. Sourced by scripts/guest.

# Prints an apt source for that release, on the mirror that the host uses.
source_of_suite() {
  local mirror
  # shellcheck disable=SC2016  # The $(...) is apt's.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  if [ -z "$mirror" ]; then
    echo "guest: apt knows no Debian mirror on this host; add one to its sources, and run apt-get update" >&2
    return 1
  fi
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main"
}

# guest_root NAME SUITE ARCH KERNEL PACKAGE...
# Unpacks those Debian packages into $guest/NAME/root and the kernel linux-image-KERNEL as $guest/NAME/vmlinuz,
# unless the same are there already. The suite "host" means the host's apt sources. It changes nothing on the host.
guest_root() {
  local dir=${guest:?}/$1 suite=$2 arch=$3 kernel=$4 wanted="$*" package link
  shift 4
  [ "$(cat "$dir/stamp" 2>/dev/null)" != "$wanted" ] || return 0
  echo "guest: fetching a Debian root for $arch" >&2
  rm -rf "$dir"
  mkdir -p "$dir"/apt/{lists,archives}/partial "$dir"/root/usr/{bin,sbin,lib,lib64}
  ln -s usr/{bin,sbin,lib,lib64} "$dir/root"
  touch "$dir/apt/status"
  local apt=(-qq "-oAPT::Architecture=$arch" "-oAPT::Architectures=$arch" "-oDir::State=$dir/apt"
    "-oDir::State::status=$dir/apt/status" "-oDir::Cache=$dir/apt" "-oAPT::Sandbox::User=$(id -un)")
  if [ "$suite" != host ]; then
    source_of_suite "$suite" >"$dir/apt/sources.list"
    apt+=("-oDir::Etc::SourceList=$dir/apt/sources.list" -oDir::Etc::SourceParts=-)
  fi
  apt-get "${apt[@]}" update >&2
  apt-get "${apt[@]}" install -dy --no-install-recommends "$@" >&2
  for package in "$dir"/apt/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -xC "$dir/root" --keep-directory-symlink
    dpkg-deb --show "$package"
  done >"$dir/versions"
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
  timeout --foreground "$seconds" "$@" -accel tcg -smp 2 -m 2G -nic none -display none -monitor none -serial stdio \
    -no-reboot -kernel "$dir/vmlinuz" -initrd "$dir/initrd" -append "quiet panic=-1 $arguments" </dev/null |
    sed -u 's/\r//g' | tee "$dir/console.log" || true
  rm "$dir/initrd"
  grep -qx 'RESULT 0' "$dir/console.log" && return
  echo "guest: failed, or did not finish within $seconds s; see $dir/console.log" >&2
  return 1
}

# empty_root_programs FOLDER ARCH: builds what tests/guest/empty_root.sh profiles.
empty_root_programs() {
  "$2-linux-gnu-gcc" -O2 -g -fno-optimize-sibling-calls -static "${root:?}/tests/programs/split.c" -o "$1/static-split"
  "$2-linux-gnu-strip" -o "$1/stripped-split" "$1/static-split"
  readelf -n "$1/static-split" | sed -n 's/.*Build ID: //p' >"$1/build-id"
}
