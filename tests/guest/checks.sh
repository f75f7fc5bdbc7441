#!/bin/sh
# Sourced by the guests' scripts, which end with `finish`.
failed=0
scratch=$(mktemp -d)

# check WHAT COMMAND...: tries for a while, because the guest is slow.
check() {
  what=$1
  shift
  deadline=$(($(date +%s) + 40))
  until "$@" >"$scratch/said" 2>&1; do
    if [ "$(date +%s)" -gt "$deadline" ]; then
      echo "FAILED: $what"
      tail -n 15 "$scratch/said"
      failed=1
      return
    fi
    sleep 1
  done
  echo "ok: $what"
}
# shows PATTERN COMMAND...
shows() {
  pattern=$1
  shift
  "$@" >"$scratch/shown" 2>&1
  cut -c1-200 "$scratch/shown"
  grep -qE -e "$pattern" "$scratch/shown"
}
# whole_stacks COMMAND...: it prints folded stacks of tests/programs/split.c. At least 95% of the weight that is in
# spin goes from _start through main and one of its callees.
whole_stacks() {
  "$@" | tee "$scratch/stacks" | awk '/;spin[; ]/ { all += $NF }
    /^[a-z-]*;_start;.*;main;(parse|render|flush);spin[; ]/ { whole += $NF }
    END { exit !(all > 0 && whole >= 0.95 * all) }' || { cut -c1-200 "$scratch/stacks" && false; }
}
# screen_shows PATTERN NAME: what is on the terminal that `on_terminal NAME COMMAND...` opened.
screen_shows() { shows "$1" tmux -u -S "$scratch/tmux" capture-pane -p -t "$2"; }
on_terminal() { LC_ALL=C.UTF-8 tmux -u -f /dev/null -S "$scratch/tmux" new-session -d -x 120 -y 30 -s "$@"; }
close_terminal() { tmux -S "$scratch/tmux" kill-session -t "$1"; }
finish() {
  rm -rf "$scratch"
  exit "$failed"
}
