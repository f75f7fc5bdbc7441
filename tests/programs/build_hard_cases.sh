#!/bin/sh
# usage: build_hard_cases.sh OUTPUT_DIRECTORY OBJCOPY COMPILER [FLAG...]
# Builds the programs of tests/system/hard_cases_test.cc, each in the way that makes it hard.
set -eu
sources=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cd "$1"
objcopy=$2
shift 2
compiler=$*
machine=$($compiler -dumpmachine)

# build NAME SOURCE [FLAG...]
build() {
  name=$1 source=$2
  shift 2
  $compiler -O2 -g -fno-optimize-sibling-calls -pthread "$sources/$source.c" -o "$name" "$@"
}

split_debug() {
  "$objcopy" --only-keep-debug "$1" "$1.debug"
  "$objcopy" --strip-all --add-gnu-debuglink="$1.debug" "$1"
}

for program in deep_recursion dlopen_reuse drap_alloca fork_no_exec fork_storm large_frame late_threads \
  main_thread_exits many_threads mutual_recursion reexec signal_handler split thread_names vdso; do
  build $program $program
done
build deep_with_frame_pointers deep_recursion -fno-omit-frame-pointer -DPAD=4000
build liba.so dlopen_reuse -shared -fPIC -DWORK=work_a -DPAD=200
build libb.so dlopen_reuse -shared -fPIC -DWORK=work_b -DPAD=600

no_eh_frame="-fno-asynchronous-unwind-tables -fno-unwind-tables"
build pie chain
build decoy chain -DDECOY
build nopie chain -fno-pie -no-pie
build static chain -static
build no_eh_frame_hdr chain -Wl,--no-eh-frame-hdr
build no_build_id chain -Wl,--build-id=none
build decoy_no_build_id chain -DDECOY -Wl,--build-id=none
build frame_pointers chain -fno-omit-frame-pointer
build stripped chain -s -funwind-tables
build debuglink chain && split_debug debuglink
# shellcheck disable=SC2086 # It holds two flags.
{
  build debug_frame chain $no_eh_frame
  build debug_frame_gz chain $no_eh_frame -gz
  build frame_pointer_only chain $no_eh_frame -g0 -fno-omit-frame-pointer
  build debuglink_debug_frame chain $no_eh_frame && split_debug debuglink_debug_frame
}
build minidebuginfo chain -funwind-tables
"$objcopy" --only-keep-debug minidebuginfo mini
"$objcopy" --strip-debug mini
xz -f mini
"$objcopy" --strip-all --add-section .gnu_debugdata=mini.xz minidebuginfo

case $machine in
  x86_64-*)
    build static_pie chain -static-pie
    build lld chain -fuse-ld=lld
    build debuglink_lld chain -fuse-ld=lld && split_debug debuglink_lld
    build plt plt -fno-builtin
    build plt_sec plt -fno-builtin -fcf-protection -Wl,-z,ibtplt
    build plt_lld plt -fno-builtin -fuse-ld=lld
    build plt_static plt -fno-builtin -static
    build prologue prologue_epilogue
    build prologue_O0 prologue_epilogue -O0
    build i386 i386 -m32 -fno-pie -nostdlib -static
    build jit_map jit_map
    build false_frame false_frame
    ;;
  aarch64-*)
    build static_pie chain -static-pie
    build prologue prologue_epilogue
    build signed_returns chain -mbranch-protection=standard
    ;;
  arm-*)
    build exidx_thumb chain -g0 -funwind-tables -mthumb
    build exidx_arm chain -g0 -funwind-tables -marm
    ;;
esac
touch built
