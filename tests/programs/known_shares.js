// Spends 50%, 30% and 20% of its time in three functions, which are small enough to be inlined.
// Usage: node known_shares.js SECONDS [DEPTH] [worker]      Zero seconds is for ever.
// It prints how many microseconds of CPU time each lap of equal work took.
'use strict';
const fs = require('fs');
const {Worker, isMainThread} = require('worker_threads');

function half(x) {
  for (let i = 0; i < 5000; ++i) x = (x * 33 + i) & 0xffffff;  // The hot line.
  return x;
}

const fifth = (x) => {
  for (let i = 0; i < 2000; ++i) x = (x * 33 + i) & 0xffffff;
  return x;
};

const shop = {};
shop.größe = function (x) {
  for (let i = 0; i < 3000; ++i) x = (x * 33 + i) & 0xffffff;
  return x;
};

function forward(x) {
  const seed = x + 1;
  return half(seed);  // The call of half.
}

class Cart {
  total(x) {
    const first = forward(x);  // The call of forward.
    return fifth(shop.größe(first));
  }
}

function lap() {
  const cart = new Cart();
  let x = 0;
  new Array(200).fill(0).forEach(() => { x = cart.total(x); });
  return x;
}

function descend(depth) {
  return depth === 0 ? lap() : descend(depth - 1) + 1;
}

function run(seconds, depth) {
  const micros = () => { const {user, system} = process.cpuUsage(); return user + system; };
  for (const start = micros(); seconds === 0 || micros() - start < seconds * 1e6;) {
    const before = micros();
    descend(depth);
    fs.writeSync(1, `${micros() - before}\n`);
  }
}

const [seconds, depth = 0, where] = process.argv.slice(2);
if (where === 'worker' && isMainThread) {
  new Worker(__filename, {argv: [seconds, depth]});
} else {
  run(Number(seconds), Number(depth));
}
