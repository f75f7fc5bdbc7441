// The trees that are read from Stacks, for the graph and for the rows of the table.

// A node of such a tree. Its children are made when they are first asked for, so the work follows what is on
// the screen and not the size of the profile.
class Frame {
  constructor(stacks, func, parent, nodes, weights) {
    this.stacks = stacks;
    this.func = func;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
    this.nodes = nodes;
    this.total = Frame.sum(nodes, weights);
    this.made = null;
    this.crowd = null;
  }

  static sum(nodes, weights) {
    const figures = [0, 0, 0, 0];
    for (const node of nodes) addFigures(figures, 0, weights, node);
    return figures;
  }

  // Heaviest first.
  get children() {
    return this.made ??= this.makeChildren().filter(child => isCounted(child.total))
        .sort((a, b) => b.total[PERIOD] - a.total[PERIOD] || a.func - b.func);
  }

  // Null if no child from `first` on has any width.
  crowdFrom(first) {
    if (!(this.children[first]?.total[PERIOD] > 0)) return null;
    return this.crowd?.first === first ? this.crowd : this.crowd = new Crowd(this, first);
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
// It holds a piece of one figure of those nodes' function: `part`, which is 'self' or 'total'.
class CallerFrame extends Frame {
  constructor(stacks, func, parent, nodes, cursors, part) {
    super(stacks, func, parent, nodes, stacks[part]);
    this.cursors = cursors;
    this.part = part;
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
    return Array.from(groups, ([func, group]) => new CallerFrame(stacks, func, this, group.nodes, group.cursors, this.part));
  }
}

// The grey box: a frame's children from `first` on, which are too narrow to draw.
class Crowd {
  constructor(parent, first) {
    Object.assign(this, {parent, first, stacks: parent.stacks, depth: parent.depth + 1, total: [0, 0, 0, 0]});
    this.members = parent.children.slice(first).filter(frame => frame.total[PERIOD] > 0);
    for (const frame of this.members) addFigures(this.total, 0, frame.total, 0);
  }
}

function rootOf(stacks, inverted) {
  if (!inverted) return new CalleeFrame(stacks, stacks.func[0], null, [0]);
  const leaves = stacks.nodesWhere(node => isCounted(figuresAt(stacks.self, node)));
  return new CallerFrame(stacks, stacks.func[0], null, leaves, leaves, 'self');
}

function treesOf(stacks, func) {
  const nodes = stacks.nodesWhere(node => stacks.func[node] === func && stacks.outermost[node]);
  return {
    callers: new CallerFrame(stacks, func, null, nodes, nodes.map(node => stacks.parent[node]), 'total'),
    callees: new CalleeFrame(stacks, func, null, nodes),
  };
}

// Follows a path down from `root` for as long as there is a frame that `fits` the next step.
function descend(root, path, fits) {
  let frame = root;
  for (const step of path) {
    const child = frame.children.find(below => below.total[PERIOD] > 0 && fits(below.func, step));
    if (!child) break;
    frame = child;
  }
  return frame;
}
