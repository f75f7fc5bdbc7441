// One event's stacks and their weights. Nothing here touches the page.

// Figures come in fours: period and samples, then the same of the baseline.
const PERIOD = 0, SAMPLES = 1, OLD_PERIOD = 2, OLD_SAMPLES = 3, FIGURES = 4;

function addFigures(sum, at, source, from) {
  for (let k = 0; k < FIGURES; k++) sum[at * FIGURES + k] += source[from * FIGURES + k];
}

function figuresAt(all, at) {
  const first = at * FIGURES;
  return [all[first], all[first + 1], all[first + 2], all[first + 3]];
}

function isCounted(figures) {
  return figures.some(figure => figure > 0);
}

// See page_columns.h.
function readColumn(text) {
  return JSON.parse(`[${text}]`);
}

// The page's data has a column for each figure, which may leave out zeros at its end.
function figuresFromColumns(columns, count) {
  const all = new Float64Array(count * FIGURES);
  columns.forEach((column, k) => readColumn(column).forEach((value, at) => all[at * FIGURES + k] = value));
  return all;
}

// Stacks merged from the root. Node 0 is the root, and a parent comes before its children.
// `whole` is what shares are taken of, which under a filter is more than the root holds.
class Stacks {
  constructor(event, functions) {
    this.event = event;
    this.functions = functions;
    this.func = readColumn(event.func);
    this.parent = new Int32Array(readColumn(event.up)).map((up, node) => node - up);
    this.count = this.func.length;
    this.lifts = event.lifts.map(readColumn);
    this.firstChild = new Int32Array(this.count);
    this.nextSibling = new Int32Array(this.count);
    for (let node = this.count - 1; node > 0; node--) {
      this.nextSibling[node] = this.firstChild[this.parent[node]];
      this.firstChild[this.parent[node]] = node;
    }
    this.markOutermost();
    const depths = new Int32Array(this.count);
    for (let node = 1; node < this.count; node++) depths[node] = depths[this.parent[node]] + 1;
    this.deepest = depths.reduce((most, depth) => Math.max(most, depth));
    this.comparison = event.comparison && new Comparison(this, event.comparison);
  }

  // A recursive function counts once in its trees: only where it is outermost.
  markOutermost() {
    this.outermost = new Uint8Array(this.count);
    const open = new Int32Array(this.functions.count);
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

  weighAll() {
    const {event, functions} = this;
    this.weighNodes({ending: figuresFromColumns(event.self, this.count), whole: event.whole, seconds: event.seconds});
    this.functionSelf = figuresFromColumns(event.function_self, functions.count);
    this.functionTotal = figuresFromColumns(event.function_total, functions.count);
  }

  // `part` is from Steps.between.
  weighPart(part) {
    this.weighNodes(part);
    this.functionSelf = new Float64Array(this.functions.count * FIGURES);
    this.functionTotal = this.functionSelf.slice();
    for (let node = 1; node < this.count; node++) {
      addFigures(this.functionSelf, this.func[node], this.self, node);
      if (this.outermost[node]) addFigures(this.functionTotal, this.func[node], this.total, node);
    }
  }

  // `ending` has the stacks that end at each node. That is its Self, unless `lifts` give it to a caller: see page_tree.h.
  weighNodes({ending, whole, seconds}) {
    const self = this.lifts.length > 0 ? new Float64Array(ending.length) : ending;
    this.lifts.forEach((lifts, side) => lifts.forEach((lift, node) => {
      let owner = node;
      for (let step = 0; step < lift; step++) owner = this.parent[owner];
      for (let k = 2 * side; k < 2 * side + 2; k++) self[owner * FIGURES + k] += ending[node * FIGURES + k];
    }));
    Object.assign(this, {ending, self, whole, seconds, total: ending.slice()});
    for (let node = this.count - 1; node > 0; node--) addFigures(this.total, this.parent[node], this.total, node);
  }

  // Never the root.
  nodesWhere(wanted) {
    const nodes = [];
    for (let node = 1; node < this.count; node++) {
      if (wanted(node)) nodes.push(node);
    }
    return nodes;
  }

  // For each node, how many frames from it up to the root are of a flagged function. The root is not counted.
  flaggedAbove(flags) {
    const counts = new Int32Array(this.count);
    for (let node = 1; node < this.count; node++) counts[node] = counts[this.parent[node]] + flags[this.func[node]];
    return counts;
  }

  // The functions from a node up to the root, without it.
  stackOf(node) {
    const stack = [];
    for (; node !== 0; node = this.parent[node]) stack.push(this.func[node]);
    return stack;
  }
}
