#!/bin/sh
# usage: empty_root.sh PTOP PROGRAMS      Checks a one-file ptop in a root that has nothing else of its own.
# empty_root_programs, in scripts/guest-lib.sh, fills PROGRAMS. It runs as root, with mounts and a network that it may change.
# shellcheck disable=SC2317  # Functions are called through check.
# shellcheck source=tests/guest/checks.sh
. "$(dirname "$0")/checks.sh"
programs=$2
build_id=$(cat "$programs/build-id")
chroot=$(command -v chroot)
empty=$(mktemp -d)
alone() { env -i "$chroot" "$empty" /ptop "$@"; }

mount -t tmpfs empty "$empty" || exit 1
cp "$1" "$empty/ptop"
cp "$programs/static-split" "$empty/split"
cp "$programs/stripped-split" "$empty/stripped"
ip link set lo up

check "with nothing mounted, it says what it needs" shows 'mount -t proc' alone -g -- /split 1
mkdir "$empty/proc" "$empty/sys"
mount -t proc proc "$empty/proc"
mount -t sysfs sysfs "$empty/sys"

"$programs/static-split" 600 &
outsider=$!
check "a command has whole stacks" whole_stacks alone -g --format folded -- /split 1
check "so has a process outside the root" whole_stacks alone -g --format folded --duration 1 -p "$outsider"
check "it disassembles" shows '[0-9a-f] +(addq|add) ' alone --stdio --sym-annotate spin --duration 1 -p "$outsider"
case $(uname -m) in
  x86_64) model=skl ;;
  *) model=arm_ac57 ;;
esac
# Only libpfm4 can tell that the event exists and its mask does not.
check "it has libpfm4's events" shows 'invalid event attribute' \
  env -i LIBPFM_FORCE_PMU="$model" "$chroot" "$empty" /ptop -e INST_RETIRED:NONESUCH -- /split 1
cp "$empty/split" "$empty/名前"
check "names outside ASCII stay as they are" shows '%  名前' alone --stdio -s dso -- /名前 1

for type in xterm-256color tmux-256color linux vt100; do
  on_terminal "$type" env -i TERM="$type" LANG=en_US.UTF-8 "$chroot" "$empty" /ptop -g -p "$outsider"
  check "the view draws on $type" screen_shows '%.*#.* spin' "$type"
  tmux -S "$scratch/tmux" send-keys -t "$type" Down Enter
  check "and takes its keys" screen_shows '^- ' "$type"
  close_terminal "$type"
done

mkdir -p "$empty/usr/lib/locale"
cp -r /usr/lib/locale/C.* "$empty/usr/lib/locale"
for locale in C.UTF-8 en_US.UTF-8; do
  on_terminal "${locale%.*}" env -i TERM=xterm LANG="$locale" "$chroot" "$empty" /ptop -g -p "$outsider"
  check "given C.UTF-8, it draws in Unicode for $locale" screen_shows '━.* spin' "${locale%.*}"
  close_terminal "${locale%.*}"
done

# From here on the root has the files that say who is who. Its nsswitch.conf names modules that are not there.
mkdir -p "$empty/etc/pki/ca-trust/extracted/pem"
echo 'carol:x:0:0::/:/bin/sh' >"$empty/etc/passwd"
echo '127.0.0.1 debuginfod.test' >"$empty/etc/hosts"
printf '%s\n' 'passwd: sss' 'hosts: resolve' >"$empty/etc/nsswitch.conf"
check "it knows users by name" whole_stacks alone -g --format folded --duration 1 -u carol

openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=debuginfod.test \
  -addext subjectAltName=DNS:debuginfod.test -keyout "$empty/key.pem" -out "$empty/cert.pem" 2>/dev/null
cp "$empty/cert.pem" "$empty/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"
mkdir -p "$scratch/buildid/$build_id"
printf '%s\r\n' 'HTTP/1.0 200 OK' "Content-Length: $(wc -c <"$programs/static-split")" '' |
  cat - "$programs/static-split" >"$scratch/buildid/$build_id/debuginfo"
(cd "$scratch" && exec openssl s_server -quiet -HTTP -accept 127.0.0.1:8443 -cert "$empty/cert.pem" -key "$empty/key.pem" 2>/dev/null) &
server=$!
fetching() {
  rm -rf "$empty/cache"
  env -i DEBUGINFOD_URLS=https://debuginfod.test:8443 DEBUGINFOD_CACHE_PATH=/cache "$chroot" "$empty" /ptop "$@"
}
check "it fetches names over TLS, trusting Red Hat's bundle" whole_stacks fetching -g --format folded -- /stripped 1
kill "$server"

(umask 077 && echo guest-secret >"$empty/secret")
printf '%s\n' '[pull]' 'listen = 7071' 'secret-file = /secret' 'tls-cert = /cert.pem' 'tls-key = /key.pem' >"$empty/ptop.conf"
env -i "$chroot" "$empty" /ptop daemon --config /ptop.conf --socket /socket --state-dir /state -p "$outsider" 2>"$scratch/log" &
daemon=$!
check "the daemon has whole stacks" whole_stacks alone attach --socket /socket --format folded --duration 1
scrape() {
  printf '%s\r\n' 'GET /debug/pprof/profile?seconds=1 HTTP/1.0' 'Authorization: Bearer guest-secret' '' |
    openssl s_client -quiet -connect 127.0.0.1:7071 | head -n 1
}
check "it can be scraped over TLS" shows ' 200 OK' scrape
kill "$daemon"
wait "$daemon"
check "its history opens" whole_stacks alone attach --state-dir /state --since 1h --format folded
[ "$failed" = 0 ] || cat "$scratch/log"

kill "$outsider"
umount -l "$empty" && rmdir "$empty"
finish
