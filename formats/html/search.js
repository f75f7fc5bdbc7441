// Finds the functions that a text matches, and all their frames, however narrow.

function regexOf(text) {
  const pattern = /^\/(.+)\/$/.exec(text)?.[1];
  try {
    return {regex: pattern && new RegExp(pattern, 'i')};
  } catch {
    return {isBroken: true};
  }
}

// Text is always tried as it stands, so that any name that is copied from the page finds itself. It must start
// within the name, or else `line` would find all that is inlined; or it is a module's whole name.
function flagsFor(functions, text) {
  const lower = text.toLowerCase(), {regex} = regexOf(text);
  return functions.where(func => {
    const name = functions.names[func], label = functions.label(func);
    const startsInName = shown => {
      const at = shown.toLowerCase().indexOf(lower);
      return at >= 0 && at < name.length;
    };
    return startsInName(label) || startsInName(functions.title(func)) || functions.moduleOf(func) === text ||
        (text === '(inlined)' && label !== name) || Boolean(regex?.test(name));
  });
}

// The frames of one tree whose function is flagged, widest first. Frames are made only for the one that is asked for.
class Matches {
  constructor(root, flags) {
    Object.assign(this, {root, flags, stacks: root.stacks});
    this.above = this.stacks.flaggedAbove(flags);
    this.inverted = root instanceof CallerFrame;
    // A run is `count` matches of one width on the stack of `node`, from `depth` on.
    this.runs = this.inverted ? this.callerRuns() : this.calleeRuns();
    this.count = this.runs.reduce((sum, run) => sum + run.count, 0);
    this.at = -1;
  }

  calleeRuns() {
    const {stacks, flags} = this, runs = [];
    this.below = new Uint8Array(stacks.count);
    for (let node = stacks.count - 1; node >= 0; node--) {
      const period = stacks.total[node * FIGURES + PERIOD];
      if (period > 0 && flags[stacks.func[node]]) {
        runs.push({node, period, count: 1});
        this.below[node] = 1;
      }
      this.below[stacks.parent[node]] |= this.below[node];
    }
    return runs.reverse();
  }

  callerRuns() {
    const runs = [];
    for (const pending = [this.root]; pending.length > 0;) {
      const frame = pending.pop(), {depth, nodes, cursors} = frame, period = frame.total[PERIOD];
      if (period === 0 || !this.areIn(frame)) continue;
      const branches = nodes.length > 1 || depth === 0;
      const count = this.flags[frame.func] + (branches ? 0 : this.above[cursors[0]]);
      if (count > 0) runs.push({node: nodes[0], depth, period, count});
      if (branches) frame.makeChildren().forEach(child => pending.push(child));
    }
    return runs;
  }

  // Whether a frame or a crowd holds a match, at any depth.
  areIn(frame) {
    if (frame instanceof Crowd) return frame.members.some(member => this.areIn(member));
    if (!this.inverted) return this.below[frame.nodes[0]] === 1;
    return this.flags[frame.func] === 1 || frame.cursors.some(cursor => this.above[cursor] > 0);
  }

  // Of the stacks that hold a match. The root is in them all, so it counts only if it is the one match.
  get period() {
    const {ending} = this.stacks;
    const period = this.above.reduce((sum, count, node) => count > 0 ? sum + ending[node * FIGURES + PERIOD] : sum, 0);
    return period === 0 && this.count > 0 ? this.root.total[PERIOD] : period;
  }

  // Goes forwards or back by one, and returns that frame.
  step(by) {
    if (this.at < 0) this.runs.sort((a, b) => b.period - a.period);
    this.at = (Math.max(this.at, by < 0 ? 0 : -1) + by + this.count) % this.count;
    let run = 0, skipped = this.at;
    while (skipped >= this.runs[run].count) skipped -= this.runs[run++].count;
    return descend(this.root, this.pathOf(this.runs[run], skipped), (func, wanted) => func === wanted);
  }

  // The functions from the root down to the match that follows `skipped` others of its run.
  pathOf({node, depth}, skipped) {
    const stack = this.stacks.stackOf(node);
    if (!this.inverted) return stack.reverse();
    if (depth === 0) return [];
    return stack.slice(0, 1 + stack.findIndex((func, at) => at + 1 >= depth && this.flags[func] && skipped-- === 0));
  }
}
