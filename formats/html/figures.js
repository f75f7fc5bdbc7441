// Shares and changes, and how they are written.

function shareOf(stacks, figures, which = PERIOD) {
  return stacks.whole[which] > 0 ? 100 * figures[which] / stacks.whole[which] : 0;
}

function hasBaseline(stacks) {
  return stacks.whole[OLD_PERIOD] > 0;
}

// The test that ptop's tables use: two proportions, against a threshold that ptop chose for this many rows.
function changeOf(stacks, figures) {
  const {whole, event} = stacks;
  const now = shareOf(stacks, figures) / 100, before = shareOf(stacks, figures, OLD_PERIOD) / 100;
  const pooled = (now * whole[SAMPLES] + before * whole[OLD_SAMPLES]) / (whole[SAMPLES] + whole[OLD_SAMPLES]);
  const noise = Math.sqrt(pooled * (1 - pooled) * (1 / whole[SAMPLES] + 1 / whole[OLD_SAMPLES]));
  const timed = event.seconds > 0 && event.old_seconds > 0;
  return {
    points: 100 * (now - before),
    perSecond: timed ? figures[PERIOD] / event.seconds - figures[OLD_PERIOD] / event.old_seconds : null,
    significant: Math.abs(now - before) > event.noise_threshold * noise,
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
  return stacks.event.period_is_time ? timeText(period) : `${roundNumbers.format(period)} events`;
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
    const change = changeOf(stacks, total);
    lines.push(`was ${percentText(shareOf(stacks, total, OLD_PERIOD))}: ${changeText(stacks, change)}` +
               (change.significant ? '' : ', within noise'));
  }
  return lines;
}
