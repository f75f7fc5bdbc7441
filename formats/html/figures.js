// Shares and changes, and how they are written.

function shareOf(stacks, figures, which = PERIOD) {
  return stacks.whole[which] > 0 ? 100 * figures[which] / stacks.whole[which] : 0;
}

function hasBaseline(stacks) {
  return stacks.whole[OLD_PERIOD] > 0;
}

// By its continued fraction, which is exact enough wherever the result is small.
function erfc(x) {
  let tail = x;
  for (let term = 40; term > 0; term--) tail = x + term / 2 / tail;
  return x < 1 ? 1 : Math.exp(-x * x) / Math.sqrt(Math.PI) / tail;
}

// The rule of hists/change.cc, which explains it, for the trees that only the page makes. A test keeps them equal.
const SMALLEST_FLAGGED_SHARE = 0.005;

function observe(stacks, figures) {
  const [now, before] = [[PERIOD, SAMPLES], [OLD_PERIOD, OLD_SAMPLES]].map(([period, samples]) => {
    const share = shareOf(stacks, figures, period) / 100, all = stacks.whole[samples];
    const inverse = count => count > 0 ? 1 / count : 0;
    const variance = (share * (1 - share)) ** 2 * (inverse(figures[samples]) + inverse(all - figures[samples]));
    return {share, all, variance};
  });
  const pooled = (now.share * now.all + before.share * before.all) / (now.all + before.all);
  return {now, before, spread: pooled * (1 - pooled)};
}

function bonferroniWeight(stacks, figures) {
  const heaviest = Math.max(shareOf(stacks, figures), shareOf(stacks, figures, OLD_PERIOD)) / 100;
  return heaviest < SMALLEST_FLAGGED_SHARE ? 0 : observe(stacks, figures).spread;
}

// Of all that is shown together: the frames of a tree, and each column of the table.
function weightSumsOf(stacks) {
  const sum = (all, places) => places.reduce((weightSum, at) => weightSum + bonferroniWeight(stacks, figuresAt(all, at)), 0);
  const samplesOf = node => stacks.total[node * FIGURES + SAMPLES];
  const functions = [...stacks.functions.kind.keys()].filter(func => stacks.functions.kind[func] !== Kind.process);
  return {
    frames: sum(stacks.total, stacks.nodesWhere(node => samplesOf(node) !== samplesOf(stacks.parent[node]))),
    total: sum(stacks.functionTotal, functions),
    self: sum(stacks.functionSelf, functions),
  };
}

function isBeyondNoise(stacks, figures, weightSum) {
  const {now, before, spread} = observe(stacks, figures);
  const difference = Math.abs(now.share - before.share), oneSample = 1 / now.all + 1 / before.all;
  if (now.all < 1 || before.all < 1 || difference < SMALLEST_FLAGGED_SHARE) return false;
  const variance = Math.max(spread * oneSample, now.variance + before.variance) + (0.02 * spread) ** 2;
  const chance = erfc(Math.max(difference - oneSample / 2, 0) / Math.sqrt(2 * variance));
  return chance < 0.01 * spread / Math.max(weightSum, spread);
}

// `part` is 'total' or 'self', of a frame or of a function's row.
function changeOf(entry, part = 'total') {
  const {stacks, [part]: figures} = entry, {event} = stacks;
  const timed = event.seconds > 0 && event.old_seconds > 0;
  stacks.weightSums ??= weightSumsOf(stacks);
  return {
    points: shareOf(stacks, figures) - shareOf(stacks, figures, OLD_PERIOD),
    perSecond: timed ? figures[PERIOD] / event.seconds - figures[OLD_PERIOD] / event.old_seconds : null,
    significant: isBeyondNoise(stacks, figures, stacks.weightSums[entry instanceof Frame ? 'frames' : part]),
  };
}

const wholeNumbers = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});
const roundNumbers = new Intl.NumberFormat('en-US', {notation: 'compact', maximumSignificantDigits: 3});

function countText(count, noun) {
  return `${wholeNumbers.format(count)} ${noun}${count === 1 ? '' : 's'}`;
}

function percentText(share) {
  return `${share.toFixed(2)}%`;
}

function timeText(nanos) {
  const [size, unit] = [[1e9, 's'], [1e6, 'ms'], [1e3, '\u00b5s']].find(([least]) => nanos >= least) ?? [1, 'ns'];
  return `${Number((nanos / size).toPrecision(3))} ${unit}`;
}

function periodText(stacks, period) {
  const {unit} = stacks.event;
  if (unit === 'nanoseconds') return timeText(period);
  return `${roundNumbers.format(period)} ${unit === 'bytes' ? 'byte' : 'event'}${period === 1 ? '' : 's'}`;
}

function changeText(stacks, change) {
  const sign = value => value < 0 ? '\u2212' : '+';
  const points = `${sign(change.points)}${Math.abs(change.points).toFixed(2)}`;
  if (change.perSecond === null) return points;
  return `${points} (${sign(change.perSecond)}${periodText(stacks, Math.abs(change.perSecond))}/s)`;
}

// The lines that describe a frame of the graph.
function frameLines(frame) {
  const {stacks, func, total, self} = frame;
  const {names, modules, module, kind} = stacks.functions;
  const place = [modules[module[func]], kind[func] === Kind.inlined ? 'inlined' : ''].filter(Boolean).join(', ');
  const lines = [
    place ? `${names[func]} (${place})` : names[func],
    `${percentText(shareOf(stacks, total))}, ${periodText(stacks, total[PERIOD])}, ` +
        countText(total[SAMPLES], 'sample') + (self ? `; self ${percentText(shareOf(stacks, self))}` : ''),
  ];
  if (hasBaseline(stacks)) {
    const change = changeOf(frame);
    lines.push(`was ${percentText(shareOf(stacks, total, OLD_PERIOD))}: ${changeText(stacks, change)}` +
               (change.significant ? '' : ', within noise'));
  }
  return lines;
}
