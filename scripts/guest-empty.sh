#!/usr/bin/env bash
# usage: ./dev guest empty
# Checks the one-file archive's ptop alone in an empty root. That takes no emulator: the kernel is the host's.
: "${root:?}" "${build:?}" "${guest:?}"

files=$guest/empty
archive=$("$root/packaging/build-archive" "$build" "$(uname -m)")
rm -rf "$files"
mkdir -p "$files"
tar -xf "$archive" -C "$files" --strip-components=1
empty_root_programs "$files" "$(uname -m)"
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
"${as_root[@]}" unshare --mount --net sh "$root/tests/guest/empty_root.sh" "$files/bin/ptop" "$files"
