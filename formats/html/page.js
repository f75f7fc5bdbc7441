// Ties the tools, the graph and the table together. Names reach the page only as text, never as markup.

const byId = id => document.getElementById(id);

class Page {
  constructor(profile) {
    this.profile = profile;
    this.inverted = false;
    this.flame = new FlameGraph(byId('flame'), byId('extent'), byId('canvas'), this);
    this.table = new FunctionTable(byId('columns'), byId('rows'), func => {
      this.flame.marked = func;
      this.flame.draw();
    });
    document.title = `${profile.title} \u2013 ptop`;
    byId('title').textContent = profile.title;
    byId('event').append(...profile.events.map(event => element('option', event.name)));
    byId('event').hidden = profile.events.length < 2;
    const prefersDark = matchMedia('(prefers-color-scheme: dark)');
    prefersDark.addEventListener('change', () => this.setTheme(prefersDark.matches));
    this.setTheme(prefersDark.matches);
    this.listen();
    this.showEvent(0);
  }

  listen() {
    byId('event').addEventListener('change', ({target}) => this.showEvent(target.selectedIndex));
    byId('search').addEventListener('input', () => this.search());
    byId('invert').addEventListener('click', () => this.invert());
    byId('reset').addEventListener('click', () => this.flame.zoomTo(this.flame.root));
    byId('theme').addEventListener('click', () => this.setTheme(!this.flame.palette.dark));
    byId('keys').addEventListener('click', () => byId('help').showModal());
    document.addEventListener('keydown', event => this.onKey(event));
  }

  onKey(event) {
    const search = byId('search');
    const clearSearch = () => {
      search.value = '';
      this.search();
      byId('flame').focus();
    };
    const selectMatch = step => {
      byId('flame').focus();
      this.flame.selectMatch(step);
    };
    const whileTyping = {Escape: clearSearch, Enter: () => selectMatch(1)};
    const otherwise = {
      '/': () => (search.focus(), search.select()),
      '?': () => byId('keys').click(),
      i: () => this.invert(),
      t: () => byId('theme').click(),
      n: () => selectMatch(1),
      N: () => selectMatch(-1),
      Escape: () => byId('reset').disabled ? clearSearch() : byId('reset').click(),
    };
    const action = (event.target === search ? whileTyping : otherwise)[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey || byId('help').open) return;
    event.preventDefault();
    action();
  }

  showEvent(index) {
    this.stacks = new Stacks(this.profile.events[index], this.profile.functions);
    this.summarize();
    this.showLegend();
    this.flame.show(this.stacks.tree(this.inverted));
    this.table.show(this.stacks);
    if (byId('search').value) this.search();
  }

  summarize() {
    const {stacks} = this, {event, whole} = stacks;
    const extent = (samples, seconds) => countText(samples, 'sample') + (seconds ? ` in ${timeText(seconds * 1e9)}` : '');
    byId('summary').textContent = [
      byId('event').hidden && event.name,
      extent(whole[SAMPLES], event.seconds),
      `total ${periodText(stacks, whole[PERIOD])}`,
      event.cpu_seconds > 0 && event.seconds > 0 && `${Number((event.cpu_seconds / event.seconds).toPrecision(3))} CPUs`,
      hasBaseline(stacks) && `against ${extent(whole[OLD_SAMPLES], event.old_seconds)}`,
      this.profile.started,
    ].filter(Boolean).join(' \u00b7 ');
    const warnings = [
      whole[SAMPLES] + whole[PERIOD] === 0 && 'This profile has no samples.',
      this.profile.compared && !hasBaseline(stacks) && 'The baseline has no samples of this event.',
      ...event.caveats.map(caveat => `${caveat}.`),
      event.omitted > 0 && `To keep this page small, [omitted] stands for the lightest frames of ` +
          `${countText(event.omitted, 'sample')}. Rows are exact; their trees and searches give lower bounds.`,
      event.pruned > 0 && `${countText(event.pruned, 'stack')} lost frames to the memory cap, so Children is a lower bound.`,
    ].filter(Boolean);
    byId('warnings').textContent = warnings.join(' ');
    byId('warnings').hidden = warnings.length === 0;
  }

  showLegend() {
    byId('legend').replaceChildren(...this.flame.palette.legend(this.stacks).map(([label, colour]) => {
      const swatch = element('i'), item = element('span', label);
      swatch.style.background = colour;
      item.prepend(swatch);
      return item;
    }));
  }

  setTheme(dark) {
    document.documentElement.dataset.theme = dark ? 'dark' : 'light';
    this.flame.palette = new Palette(dark);
    if (!this.stacks) return;
    this.showLegend();
    this.flame.draw();
  }

  invert() {
    byId('invert').setAttribute('aria-pressed', this.inverted = !this.inverted);
    this.flame.show(this.stacks.tree(this.inverted));
  }

  // Null for a regular expression that does not parse.
  static matcherOf(text) {
    const pattern = /^\/(.+)\/$/.exec(text)?.[1], lower = text.toLowerCase();
    if (!pattern) return name => name.toLowerCase().includes(lower);
    try {
      const expression = new RegExp(pattern, 'i');
      return name => expression.test(name);
    } catch {
      return null;
    }
  }

  search() {
    const text = byId('search').value.trim(), matcher = Page.matcherOf(text);
    const matches = text && matcher ? Uint8Array.from(this.profile.functions.names, matcher) : null;
    byId('search').setAttribute('aria-invalid', !matcher);
    byId('matched').textContent = !matcher ? 'Not a regular expression' :
        matches ? `${percentText(shareOf(this.stacks, [this.stacks.matchedPeriod(matches)]))} matched` : '';
    this.flame.matches = this.table.matches = matches;
    this.flame.draw();
    this.table.fill();
  }

  describe(frame) {
    byId('details').title = byId('details').textContent = frameLines(frame).join(' \u00b7 ');
  }

  zoomed(isZoomed) {
    if (document.activeElement === byId('reset')) byId('flame').focus();
    byId('reset').disabled = !isZoomed;
    byId('tooltip').hidden = true;
  }

  hover(frame, {clientX, clientY}) {
    const tooltip = byId('tooltip');
    tooltip.hidden = !frame;
    if (!frame) return;
    const [name, ...figures] = frameLines(frame);
    tooltip.replaceChildren(element('b', name.slice(0, 1000)), `\n${figures.join('\n')}`);
    tooltip.style.left = 0;
    tooltip.style.left = `${Math.max(0, Math.min(clientX + 12, innerWidth - tooltip.offsetWidth - 8))}px`;
    tooltip.style.top = `${Math.min(clientY + 16, innerHeight - tooltip.offsetHeight)}px`;
  }
}

new Page(JSON.parse(byId('profile').textContent));
byId('flame').focus({focusVisible: false});
// For the benchmark. Asking for a size makes the browser lay the page out first.
if (document.body.offsetHeight > 0) document.body.dataset.readyMs = Math.round(performance.now());
