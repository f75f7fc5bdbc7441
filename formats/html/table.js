// The table of functions, whose rows open into call trees. Long lists are shown a page at a time.

const PAGE_ROWS = 100, DEEPEST_INDENT = 30;

// An entry is what a row shows: {func, total, self, children}, as a Frame is, or {heading, children}.
class FunctionEntry {
  constructor(stacks, func) {
    Object.assign(this, {stacks, func});
    this.total = figuresAt(stacks.functionTotal, func);
    this.self = figuresAt(stacks.functionSelf, func);
  }

  get children() {
    const {callers, callees} = treesOf(this.stacks, this.func);
    return [{heading: 'called by', children: callers.children}, {heading: 'calls', children: callees.children}]
        .filter(group => group.children.length > 0);
  }
}

class FunctionTable {
  // `mark` is told the function of the row that has the focus, or -1.
  constructor(mark) {
    const body = byId('rows');
    Object.assign(this, {body, head: byId('columns'), flags: null});
    body.addEventListener('click', event => {
      // A click that ends a selection of text is for copying.
      if (getSelection().isCollapsed) this.activate(event.target.closest('tr'));
    });
    body.addEventListener('keydown', event => this.onKey(event));
    body.addEventListener('focusout', () => mark(-1));
    body.addEventListener('focusin', ({target}) => {
      this.setTabStop(target);
      mark(target.entry?.func ?? -1);
    });
  }

  setColumns(stacks) {
    const {columns, first} = tableColumns(stacks);
    Object.assign(this, {stacks, columns, order: {column: first, ascending: false}});
    this.body.closest('table').classList.toggle('compared', Boolean(stacks.comparison));
    this.head.replaceChildren(...columns.map(column => {
      column.cell = element('th', '', column.style);
      column.cell.appendChild(element('button', column.title)).addEventListener('click', () => {
        this.order = {column, ascending: this.order.column === column ? !this.order.ascending : Boolean(column.isText)};
        this.sort();
        this.fill();
      });
      return column.cell;
    }));
  }

  // When the stacks have new weights.
  readEntries() {
    const {stacks} = this;
    this.entries = [];
    stacks.functions.kind.forEach((kind, func) => {
      if (kind !== Kind.process && isCounted(figuresAt(stacks.functionTotal, func))) {
        this.entries.push(new FunctionEntry(stacks, func));
      }
    });
    this.sort();
  }

  sort() {
    const {column, ascending} = this.order, sign = ascending ? 1 : -1;
    for (const other of this.columns) other.cell.removeAttribute('aria-sort');
    column.cell.setAttribute('aria-sort', ascending ? 'ascending' : 'descending');
    for (const entry of this.entries) entry.key = column.key(entry);
    this.entries.sort((a, b) => a.key < b.key ? -sign : a.key > b.key ? sign : 0);
  }

  // Leaves only the flagged functions, or with null all. Returns how many that is.
  filter(flags) {
    this.flags = flags;
    return this.fill();
  }

  fill() {
    const shown = this.flags ? this.entries.filter(entry => this.flags[entry.func]) : this.entries;
    this.body.closest('section').scrollTop = 0;
    this.body.replaceChildren(...this.pageOf(shown, 0, 0));
    if (shown.length > 0) this.setTabStop(this.body.firstChild);
    return shown.length;
  }

  pageOf(entries, first, depth) {
    const end = first + PAGE_ROWS;
    const rows = entries.slice(first, end).map(entry => this.rowOf(entry, depth));
    if (end < entries.length) {
      const row = this.rowOf({heading: `${wholeNumbers.format(entries.length - end)} more\u2026`}, depth);
      row.className = 'more';
      row.nextPage = () => this.pageOf(entries, end, depth);
      rows.push(row);
    }
    return rows;
  }

  rowOf(entry, depth) {
    const row = Object.assign(element('tr', '', entry.heading ? 'heading' : ''), {entry, depth, tabIndex: -1});
    row.setAttribute('aria-level', depth + 1);
    row.style.setProperty('--depth', Math.min(depth, DEEPEST_INDENT));
    if (entry instanceof FunctionEntry || entry.children?.length > 0) row.setAttribute('aria-expanded', false);
    for (const column of this.columns) {
      const cell = row.appendChild(element('td', '', column.style));
      if (!entry.heading) column.fill(cell, entry);
      else if (column.style === 'name') cell.append(element('span', entry.heading));
    }
    return row;
  }

  setTabStop(row) {
    if (this.tabStop) this.tabStop.tabIndex = -1;
    (this.tabStop = row).tabIndex = 0;
  }

  open(row) {
    const rows = this.pageOf(row.entry.children, 0, row.depth + 1);
    row.setAttribute('aria-expanded', true);
    row.after(...rows);
    for (const below of rows) {
      if (below.entry.heading && !below.nextPage) this.open(below);
    }
  }

  close(row) {
    row.setAttribute('aria-expanded', false);
    while (row.nextSibling?.depth > row.depth) row.nextSibling.remove();
  }

  activate(row) {
    if (row?.nextPage) {
      const rows = row.nextPage();
      row.replaceWith(...rows);
      rows[0].focus();
    }
    const expanded = row?.getAttribute('aria-expanded');
    if (expanded) expanded === 'true' ? this.close(row) : this.open(row);
  }

  onKey(event) {
    const row = event.target, expanded = row.getAttribute('aria-expanded');
    const rows = [...this.body.rows], at = rows.indexOf(row);
    const move = step => rows[Math.max(0, Math.min(rows.length - 1, at + step))].focus();
    const toParent = () => rows.slice(0, at).findLast(above => above.depth < row.depth)?.focus();
    actOnKey(event, {
      ArrowUp: () => move(-1),
      ArrowDown: () => move(1),
      PageUp: () => move(-10),
      PageDown: () => move(10),
      Home: () => move(-Infinity),
      End: () => move(Infinity),
      ArrowRight: () => expanded === 'false' ? this.open(row) : expanded && move(1),
      ArrowLeft: () => expanded === 'true' ? this.close(row) : toParent(),
      Enter: () => this.activate(row),
      ' ': () => this.activate(row),
    });
  }
}
