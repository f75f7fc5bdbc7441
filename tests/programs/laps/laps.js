// Does the same work 30 calls deep without end, and prints the microseconds that each lap took.
'use strict';
const fs = require('fs');

function down(depth) {
  if (depth > 0) return down(depth - 1) + 1;
  let x = 0;
  for (let i = 0; i < 3000000; ++i) x = (x * 33 + i) & 0xffffff;
  return x;
}

for (;;) {
  const start = process.hrtime.bigint();
  globalThis.sink = down(30);
  fs.writeSync(1, `${(process.hrtime.bigint() - start) / 1000n}\n`);
}
