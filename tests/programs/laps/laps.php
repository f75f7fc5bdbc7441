<?php
// Does the same work 30 calls deep without end, and prints the microseconds that each lap took.
function down(int $depth): int {
  if ($depth > 0) return down($depth - 1) + 1;
  for ($x = $i = 0; $i < 700000; ++$i) $x = ($x * 33 + $i) & 0xffffff;
  return $x;
}

while (true) {
  $start = hrtime(true);
  down(30);
  echo intdiv(hrtime(true) - $start, 1000), "\n";
}
