// The table of functions, whose rows open into call trees. Long lists are shown a page at a time.

const PAGE_ROWS = 100, DEEPEST_INDENT = 30;

function element(tag, text = '', className = '') {
  return Object.assign(document.createElement(tag), {textContent: text, className});
}

// An entry is what a row shows: {func, total, self, children}, as a Frame is, or {heading, children}.
class FunctionEntry {
  constructor(stacks, func) {
    Object.assign(this, {stacks, func});
    this.total = figuresAt(stacks.functionTotal, func);
    this.self = figuresAt(stacks.functionSelf, func);
  }

  get children() {
    const {callers, callees} = this.stacks.treesOf(this.func);
    return [{heading: 'called by', children: callers.children}, {heading: 'calls', children: callees.children}]
        .filter(group => group.children.length > 0);
  }
}

function tableColumns(stacks) {
  const {names, modules, module, kind} = stacks.functions;
  const share = (title, part) => ({
    title,
    style: 'number',
    key: entry => entry[part][PERIOD],
    fill(cell, entry) {
      if (entry[part]) cell.style.setProperty('--bar', cell.textContent = percentText(shareOf(stacks, entry[part])));
    },
  });
  const change = (title, part) => ({
    title,
    style: 'change',
    key: entry => changeOf(entry, part).points,
    fill(cell, entry) {
      if (!entry[part]) return;
      const found = changeOf(entry, part);
      const mark = !found.significant ? '' : found.points > 0 ? '\u25b2 ' : '\u25bc ';
      cell.textContent = mark + changeText(stacks, found);
      cell.classList.add(!found.significant ? 'noise' : found.points > 0 ? 'hotter' : 'colder');
    },
  });
  const text = (title, style, key) =>
      ({title, style, key, isText: true, fill: (cell, entry) => cell.title = cell.textContent = key(entry)});
  return [
    share('Children', 'total'),
    share('Self', 'self'),
    ...hasBaseline(stacks) ? [change('Children change', 'total'), change('Self change', 'self')] : [],
    {
      title: 'Samples',
      style: 'number',
      key: entry => entry.self[SAMPLES],
      fill: (cell, entry) => cell.textContent = entry.self ? wholeNumbers.format(entry.self[SAMPLES]) : '',
    },
    text('Function', 'name', ({func}) => names[func] + (kind[func] === Kind.inlined ? ' (inlined)' : '')),
    text('Module', 'module', ({func}) => modules[module[func]]),
  ];
}

class FunctionTable {
  // `mark` is told the function of the row that has the focus, or -1.
  constructor(head, body, mark) {
    Object.assign(this, {head, body});
    this.matches = null;
    body.addEventListener('click', event => this.activate(event.target.closest('tr')));
    body.addEventListener('keydown', event => this.onKey(event));
    body.addEventListener('focusout', () => mark(-1));
    body.addEventListener('focusin', ({target}) => {
      this.setTabStop(target);
      mark(target.entry?.func ?? -1);
    });
  }

  show(stacks) {
    this.columns = tableColumns(stacks);
    this.entries = [];
    stacks.functions.kind.forEach((kind, func) => {
      const counted = figuresAt(stacks.functionTotal, func).some(figure => figure > 0);
      if (counted && kind !== Kind.process) this.entries.push(new FunctionEntry(stacks, func));
    });
    this.head.replaceChildren(...this.columns.map(column => {
      column.cell = element('th', '', column.style);
      column.cell.appendChild(element('button', column.title)).addEventListener('click', () => this.sortBy(column));
      return column.cell;
    }));
    this.sortBy(this.columns[hasBaseline(stacks) ? 3 : 0]);
  }

  sortBy(column) {
    const was = column.cell.getAttribute('aria-sort');
    const ascending = was ? was === 'descending' : Boolean(column.isText);
    for (const other of this.columns) other.cell.removeAttribute('aria-sort');
    column.cell.setAttribute('aria-sort', ascending ? 'ascending' : 'descending');
    for (const entry of this.entries) entry.key = column.isText ? column.key(entry).toLowerCase() : column.key(entry);
    const sign = ascending ? 1 : -1;
    this.entries.sort((a, b) => a.key < b.key ? -sign : a.key > b.key ? sign : 0);
    this.fill();
  }

  fill() {
    const shown = this.matches ? this.entries.filter(entry => this.matches[entry.func]) : this.entries;
    this.body.closest('section').scrollTop = 0;
    this.body.replaceChildren(...this.pageOf(shown, 0, 0));
    if (shown.length > 0) this.setTabStop(this.body.firstChild);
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
      else if (column.style === 'name') cell.textContent = entry.heading;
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
    const action = {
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
    }[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
}
