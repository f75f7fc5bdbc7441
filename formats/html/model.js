// The profile, and the trees that are read from it. Nothing here touches the page.

const Kind = {user: 0, kernel: 1, inlined: 2, jit: 3, marker: 4, process: 5};

// Figures come in fours: period and samples, then the same of the baseline.
const PERIOD = 0, SAMPLES = 1, OLD_PERIOD = 2, OLD_SAMPLES = 3, FIGURES = 4;

function addFigures(sum, at, source, from) {
  for (let k = 0; k < FIGURES; k++) sum[at * FIGURES + k] += source[from * FIGURES + k];
}

function figuresAt(all, at) {
  const first = at * FIGURES;
  return [all[first], all[first + 1], all[first + 2], all[first + 3]];
}

// The page's data has an array for each figure, which may leave out zeros at its end.
function figuresFromColumns(columns, count) {
  const all = new Float64Array(count * FIGURES);
  columns.forEach((column, k) => column.forEach((value, at) => all[at * FIGURES + k] = value));
  return all;
}

// One event's stacks, merged from the root. Node 0 is the root, and a parent comes before its children.
class Stacks {
  constructor(event, functions) {
    const count = event.up.length;
    this.event = event;
    this.functions = functions;
    this.func = event.func;
    this.parent = new Int32Array(event.up).map((up, node) => node - up);
    this.firstChild = new Int32Array(count);
    this.nextSibling = new Int32Array(count);
    this.self = figuresFromColumns(event.self, count);
    this.total = this.self.slice();
    for (let node = count - 1; node > 0; node--) {
      const parent = this.parent[node];
      addFigures(this.total, parent, this.total, node);
      this.nextSibling[node] = this.firstChild[parent];
      this.firstChild[parent] = node;
    }
    this.whole = figuresAt(this.total, 0);
    this.functionSelf = figuresFromColumns(event.function_self, functions.names.length);
    this.functionTotal = figuresFromColumns(event.function_total, functions.names.length);
    this.markOutermost();
  }

  // A recursive function counts once in its trees: only where it is outermost.
  markOutermost() {
    this.outermost = new Uint8Array(this.func.length);
    const open = new Int32Array(this.functions.names.length);
    for (let node = this.firstChild[0]; node !== 0;) {
      if (open[this.func[node]]++ === 0) this.outermost[node] = 1;
      let next = this.firstChild[node];
      for (; next === 0 && node !== 0; node = this.parent[node]) {
        open[this.func[node]]--;
        next = this.nextSibling[node];
      }
      node = next;
    }
  }

  get deepest() {
    const depths = new Int32Array(this.parent.length);
    for (let node = 1; node < depths.length; node++) depths[node] = depths[this.parent[node]] + 1;
    return depths.reduce((most, depth) => Math.max(most, depth));
  }

  nodesWhere(wanted) {
    const nodes = [];
    for (let node = 1; node < this.func.length; node++) {
      if (wanted(node)) nodes.push(node);
    }
    return nodes;
  }

  // The period of the stacks that hold a matching function.
  matchedPeriod(matches) {
    const covered = new Uint8Array(this.func.length);
    let period = 0;
    for (let node = 1; node < covered.length; node++) {
      covered[node] = covered[this.parent[node]] | matches[this.func[node]];
      if (covered[node]) period += this.self[node * FIGURES + PERIOD];
    }
    return period;
  }

  tree(inverted) {
    if (!inverted) return new CalleeFrame(this, this.func[0], null, [0]);
    const hasSelf = node => this.self[node * FIGURES + SAMPLES] + this.self[node * FIGURES + OLD_SAMPLES] > 0 ||
        this.self[node * FIGURES + PERIOD] > 0;
    const leaves = this.nodesWhere(hasSelf);
    return new CallerFrame(this, this.func[0], null, leaves, leaves, this.self);
  }

  treesOf(func) {
    const nodes = this.nodesWhere(node => this.func[node] === func && this.outermost[node]);
    return {
      callers: new CallerFrame(this, func, null, nodes, nodes.map(node => this.parent[node]), this.total),
      callees: new CalleeFrame(this, func, null, nodes),
    };
  }
}

// A node of a tree that is shown. Its children are made when they are first asked for, so the work follows
// what is on the screen and not the size of the profile.
class Frame {
  constructor(stacks, func, parent, nodes, weights) {
    this.stacks = stacks;
    this.func = func;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
    this.nodes = nodes;
    this.total = Frame.sum(nodes, weights);
    this.made = null;
  }

  static sum(nodes, weights) {
    const figures = [0, 0, 0, 0];
    for (const node of nodes) addFigures(figures, 0, weights, node);
    return figures;
  }

  // Heaviest first.
  get children() {
    return this.made ??= this.makeChildren().sort((a, b) => b.total[PERIOD] - a.total[PERIOD] || a.func - b.func);
  }
}

class CalleeFrame extends Frame {
  constructor(stacks, func, parent, nodes) {
    super(stacks, func, parent, nodes, stacks.total);
  }

  get self() {
    return Frame.sum(this.nodes, this.stacks.self);
  }

  makeChildren() {
    const {stacks} = this;
    const groups = new Map();
    for (const node of this.nodes) {
      for (let child = stacks.firstChild[node]; child !== 0; child = stacks.nextSibling[child]) {
        const func = stacks.func[child];
        if (!groups.has(func)) groups.set(func, []);
        groups.get(func).push(child);
      }
    }
    return Array.from(groups, ([func, nodes]) => new CalleeFrame(stacks, func, this, nodes));
  }
}

// Each of its nodes is followed towards the root, and `cursors` holds the next step of each.
class CallerFrame extends Frame {
  constructor(stacks, func, parent, nodes, cursors, weights) {
    super(stacks, func, parent, nodes, weights);
    this.cursors = cursors;
    this.weights = weights;
    this.self = null;
  }

  makeChildren() {
    const {stacks} = this;
    const groups = new Map();
    this.cursors.forEach((cursor, index) => {
      if (cursor === 0) return;
      const func = stacks.func[cursor];
      if (!groups.has(func)) groups.set(func, {nodes: [], cursors: []});
      const group = groups.get(func);
      group.nodes.push(this.nodes[index]);
      group.cursors.push(stacks.parent[cursor]);
    });
    return Array.from(
        groups, ([func, group]) => new CallerFrame(stacks, func, this, group.nodes, group.cursors, this.weights));
  }
}
