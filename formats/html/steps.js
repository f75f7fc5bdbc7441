// An event's samples in equal steps of time. Each step has a run of cells, and a cell has the stacks that end at one node.

class Steps {
  constructor(stacks, data) {
    this.stacks = stacks;
    this.seconds = data.step_seconds;
    this.clockStart = data.clock_start;
    this.caveats = data.caveats;
    this.ends = readColumn(data.ends);
    this.count = this.ends.length;
    this.node = readColumn(data.node);
    this.cells = figuresFromColumns(data.cells, this.node.length);
    this.wholes = figuresFromColumns(data.wholes, this.count);
  }

  // The steps {first, end} that a range of seconds touches, or null if there are none.
  spanOf(range) {
    if (!range) return null;
    const slack = 1e-6;
    const first = Math.max(0, Math.floor(range.from / this.seconds + slack));
    const end = Math.min(this.count, Math.ceil(range.to / this.seconds - slack));
    return first < end ? {first, end} : null;
  }

  rangeOf({first, end}) {
    const secondsAt = step => Number((step * this.seconds).toFixed(3));
    return {from: secondsAt(first), to: secondsAt(end)};
  }

  between({first, end}) {
    const ending = new Float64Array(this.stacks.count * FIGURES), whole = [0, 0, 0, 0];
    for (let cell = this.ends[first - 1] ?? 0; cell < this.ends[end - 1]; cell++) {
      addFigures(ending, this.node[cell], this.cells, cell);
    }
    for (let step = first; step < end; step++) addFigures(whole, 0, this.wholes, step);
    return {ending, whole, seconds: (end - first) * this.seconds};
  }

  // Each step's period. With `flags`, of the stacks that hold a flagged function.
  periods(flags) {
    const above = flags && this.stacks.flaggedAbove(flags);
    let cell = 0;
    return this.ends.map(end => {
      let period = 0;
      for (; cell < end; cell++) {
        if (!above || above[this.node[cell]] > 0) period += this.cells[cell * FIGURES + PERIOD];
      }
      return period;
    });
  }

  // When a step starts: by the writer's clock if that is known, else from the start.
  textAt(step) {
    const seconds = step * this.seconds, digits = this.seconds < 0.1 ? 2 : this.seconds < 1 ? 1 : 0;
    if (!this.clockStart) return `${seconds.toFixed(digits)} s`;
    const text = new Date(Math.round((this.clockStart + seconds) * 1000)).toISOString().replace('T', ' ');
    return text.slice(this.count * this.seconds > 12 * 3600 ? 5 : 11, digits > 0 ? 20 + digits : 19);
  }
}
