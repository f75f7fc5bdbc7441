// Changes from the baseline. Whether one is larger than noise is not decided here: ptop gives a verdict on each
// function's Children and Self, the same as in its text reports. A verdict is 1 or -1 by direction, or 0 for noise.

class Comparison {
  constructor(stacks, {basis, scale, old_scale: oldScale, verdicts}) {
    Object.assign(this, {stacks, basis, scale, oldScale});
    this.verdicts = {total: readColumn(verdicts.total), self: readColumn(verdicts.self)};
  }

  // In what is compared: a period, a period per second, or percentage points.
  growthOf(figures) {
    return figures[PERIOD] * this.scale - figures[OLD_PERIOD] * this.oldScale;
  }

  // Growth as a part of the larger of the two profiles.
  weightOf(figures) {
    const {whole} = this.stacks;
    return this.growthOf(figures) / Math.max(whole[PERIOD] * this.scale, whole[OLD_PERIOD] * this.oldScale);
  }

  // Of a function's row or of a frame; `part` is 'total' or 'self'. A frame holds a piece of some function's
  // figure, and shares that figure's verdict if it moved the same way. So the graph and the table agree.
  verdictOf(entry, part) {
    const isCaller = entry instanceof CallerFrame;
    if (!entry[part] || entry.depth === 0) return 0;
    const verdict = isCaller ? this.verdicts[entry.part][this.stacks.func[entry.nodes[0]]] : this.verdicts[part][entry.func];
    const movedWithIt = !(entry instanceof Frame) || verdict * this.growthOf(entry[part]) > 0;
    return movedWithIt ? verdict ?? 0 : 0;
  }

  // The part that gives a frame its colour, if any.
  flaggedPartOf(frame) {
    return ['total', 'self'].find(part => this.verdictOf(frame, part) !== 0);
  }

  amountText(amount) {
    if (this.basis === 'shares') return `${amount.toFixed(2)} points`;
    return periodText(this.stacks, amount) + (this.basis === 'rates' ? '/s' : '');
  }

  changeText(figures) {
    const growth = this.growthOf(figures), before = figures[OLD_PERIOD] * this.oldScale;
    if (growth === 0) return '0';
    const sign = growth < 0 ? '\u2212' : '+';
    const ratio = before === 0 ? 'new' : figures[PERIOD] === 0 ? 'gone' :
        `${sign}${wholeNumbers.format(100 * Math.abs(growth) / before)}%`;
    return `${sign}${this.amountText(Math.abs(growth))} (${ratio})`;
  }

  describe(frame) {
    const {total} = frame, flagged = this.flaggedPartOf(frame);
    const before = this.basis === 'shares' ? shareText(this.stacks, total, OLD_PERIOD) :
        this.amountText(total[OLD_PERIOD] * this.oldScale);
    const change = `was ${before}: ${this.changeText(total)}`;
    if (frame.depth === 0 || flagged === 'total') return change;
    return flagged ? `${change}; self ${this.changeText(frame.self)}` : `${change}, not flagged`;
  }
}
