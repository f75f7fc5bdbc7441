# Does the same work 30 calls deep without end, and prints the microseconds that each lap took.
use strict;
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC);

sub down {
  my ($depth) = @_;
  return down($depth - 1) + 1 if $depth > 0;
  my $x = 0;
  $x = ($x * 33 + $_) & 0xffffff for 1 .. 130_000;
  return $x;
}

$| = 1;
while (1) {
  my $start = clock_gettime(CLOCK_MONOTONIC);
  down(30);
  printf "%d\n", (clock_gettime(CLOCK_MONOTONIC) - $start) * 1e6;
}
