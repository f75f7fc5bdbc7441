// How numbers are written.

const wholeNumbers = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});
const roundNumbers = new Intl.NumberFormat('en-US', {notation: 'compact', maximumSignificantDigits: 3});

function countText(count, noun, plural = `${noun}s`) {
  return `${wholeNumbers.format(count)} ${count === 1 ? noun : plural}`;
}

function shareText(stacks, figures, which = PERIOD) {
  const share = stacks.whole[which] > 0 ? 100 * figures[which] / stacks.whole[which] : 0;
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
