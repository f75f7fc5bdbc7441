#!/usr/bin/env bash
# Cross-builds ptop and its tests for an ARM architecture, and runs them under its kernel.
: "${root:?}" "${guest:?}"

# The libraries of packages.txt, for the guest's architecture.
guest_libraries() {
  sed -n '/^\[build\]/,/^$/p' "$root/packages.txt" | grep -e '-dev$'
  printf '%s\n' libcpp-httplib-dev libgmock-dev libgtest-dev libstdc++-12-dev libc-bin busybox-static
}

# arm_build NAME DEBIAN_ARCH KERNEL TRIPLE [--compile-only | --one-file]
# With --compile-only it builds ptop alone and unoptimised, which is quick, in a folder of its own.
# With --one-file it builds only that.
arm_build() {
  local name=$1 triple=$4 sysroot=$guest/$1/root output=$guest/$1-build choices=() target=all libraries
  mapfile -t libraries < <(guest_libraries)
  guest_root "$name" host "$2" "$3" "${libraries[@]}"
  if [ "${5:-}" = --compile-only ]; then
    output=$guest/$name-compile choices=(-DPTOP_TESTS=OFF -DCMAKE_BUILD_TYPE=None)
  fi
  [ "${5:-}" != --one-file ] || target=one_file
  export PKG_CONFIG_SYSROOT_DIR=$sysroot PKG_CONFIG_LIBDIR=$sysroot/usr/lib/$triple/pkgconfig
  [ -f "$output/build.ninja" ] ||
    cmake -S "$root" -B "$output" -G Ninja -DCMAKE_UNITY_BUILD=ON -DPTOP_WERROR=ON "${choices[@]}" \
      -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="${triple%%-*}" -DCMAKE_SYSROOT="$sysroot" \
      -DCMAKE_C_COMPILER="$triple-gcc" -DCMAKE_CXX_COMPILER="$triple-g++" \
      -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE,PACKAGE}=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER >&2
  cmake --build "$output" --parallel "$(nproc)" --target "$target" >&2
}

# arm_files NAME TRIPLE: lays out the guest's file system as $guest/NAME/files.
arm_files() {
  local sysroot=$guest/$1/root output=$guest/$1-build files=$guest/$1/files
  rm -rf "$files"
  mkdir -p "$files"/{bin,proc,sys,dev,etc,build/tests,source/tests,usr/lib/locale}
  install -d -m 1777 "$files/tmp"
  ln -s usr/lib "$files/lib"
  arm_libraries "$1" "$2" "$files"
  cp -a "$sysroot/usr/lib/locale/C.utf8" "$files/usr/lib/locale"
  mkdir -p "$files/usr/share" && cp -a /usr/share/zoneinfo "$files/usr/share"
  cp "$sysroot/bin/busybox" "$files/bin"
  printf '%s\n' root:x:0:0::/:/bin/sh nobody:x:65534:65534::/:/bin/sh >"$files/etc/passwd"
  printf '%s\n' root:x:0: nogroup:x:65534: >"$files/etc/group"
  cp "$output/ptop" "$files/build"
  cp -a "$output"/tests/*_test "$output/tests/programs" "$files/build/tests"
  cp -a "$root/packaging" "$root/docs" "$files/source"
  cp -a "$root/tests/programs" "$files/source/tests"
  # Debug info names the sources where they were compiled.
  mkdir -p "$files$root/tests" && cp -a "$root/tests/programs" "$files$root/tests"
  install "$root/tests/guest/arm.sh" "$files/init"
}

# arm_libraries NAME TRIPLE FILES
arm_libraries() {
  mkdir -p "$3/usr/lib/$2"
  cp -a "$guest/$1/root/usr/lib/$2"/*.so* "$3/usr/lib/$2"
  cp -L "$guest/$1/root/usr/lib"/ld-linux* "$3/usr/lib"
}
