// Shows a view (see address.js) in the header, the timeline, the graph and the table. Every change goes through `go`.

class Page {
  constructor(profile) {
    this.profile = profile;
    this.functions = new Functions(profile.functions);
    this.flame = new FlameGraph(this);
    this.timeline = new Timeline(this);
    this.table = new FunctionTable(func => this.mark(func));
    this.address = new Address(view => this.show(view));
    showHeading(profile);
    // Events can share a name, and the address must tell them apart.
    const names = profile.events.map(event => event.name);
    this.labels = names.map((name, index) => names.indexOf(name) === index ? name : `${name} (${index + 1})`);
    byId('event').append(...this.labels.map(label => element('option', label)));
    byId('event').hidden = names.length < 2;
  }

  go(changes, kind) {
    this.show({...this.view, ...changes});
    this.address.write(this.view, kind);
  }

  // Each stage is redone only if its part of the view has changed, or a stage that it rests on.
  show(view) {
    const old = this.view, differs = field => !old || JSON.stringify(old[field]) !== JSON.stringify(view[field]);
    const newEvent = differs('event'), newWeights = newEvent || differs('time'), newTree = newWeights || differs('inverted');
    this.view = view;
    if (newEvent) this.readEvent();
    if (newWeights) this.weigh();
    if (newTree) this.root = rootOf(this.stacks, view.inverted);
    if (newTree || differs('search')) this.search();
    if (newTree || differs('zoom') || differs('opened')) this.flame.show(zoomAt(this.root, view));
    else this.flame.draw();
    this.showTools();
  }

  get eventIndex() {
    return Math.max(0, this.labels.indexOf(this.view.event));
  }

  get isZoomed() {
    return this.flame.zoom !== this.root;
  }

  readEvent() {
    const event = this.profile.events[this.eventIndex];
    this.stacks = new Stacks(event, this.functions);
    this.steps = event.steps ? new Steps(this.stacks, event.steps) : null;
    this.timeline.setSteps(this.steps);
    this.table.setColumns(this.stacks);
    showLegend(this.palette, this.stacks);
  }

  weigh() {
    const {stacks, steps} = this, span = steps?.spanOf(this.view.time) ?? null;
    if (span) stacks.weighPart(steps.between(span));
    else stacks.weighAll();
    this.timeline.show(span);
    this.table.readEntries();
    showSummary(stacks, steps, span);
    showWarnings(this.profile, stacks, steps, span);
  }

  search() {
    const text = this.view.search.trim(), flags = text ? flagsFor(this.functions, text) : null;
    this.matches = this.flame.matches = flags && new Matches(this.root, flags);
    this.matchingRows = this.table.filter(flags);
    this.timeline.light(flags);
  }

  // A browser may put back what its controls held before, so they are always set from the view.
  showTools() {
    const {view} = this;
    byId('event').selectedIndex = this.eventIndex;
    if (byId('search').value !== view.search) byId('search').value = view.search;
    byId('invert').setAttribute('aria-pressed', view.inverted);
    for (const [id, isUsable] of [['reset', this.isZoomed], ['all-time', this.timeline.span]]) {
      if (!isUsable && document.activeElement === byId(id)) byId('flame').focus();
      byId(id).disabled = !isUsable;
    }
    byId('all-time').hidden = !this.steps;
    showMatchCount(view.search.trim(), this.matches, this.matchingRows);
  }

  setTheme(dark) {
    document.documentElement.dataset.theme = dark ? 'dark' : 'light';
    this.palette = this.flame.palette = this.timeline.palette = new Palette(dark);
    if (!this.view) return;
    showLegend(this.palette, this.stacks);
    this.flame.draw();
    this.timeline.draw();
  }

  zoomTo(frame, kind) {
    this.go(placeOf(frame), kind);
  }

  selectTime(span, kind) {
    this.go({time: span && this.steps.rangeOf(span)}, kind);
  }

  stepToMatch(by) {
    if (!(this.matches?.count > 0)) return;
    const frame = this.matches.step(by);
    if (!this.flame.isReadable(frame)) this.zoomTo(zoomThatShows(frame, this.flame.width), 'match');
    this.flame.select(frame);
    this.showTools();
  }

  selected(frame) {
    showDetails(frame);
    this.showWhenItRan(frame.depth > 0 ? frame.func : undefined);
  }

  // The function of the table's row that has the focus, or -1.
  mark(func) {
    this.flame.marked = func;
    this.flame.draw();
    if (func >= 0) this.showWhenItRan(func);
  }

  // While there is a search, the timeline shows its matches.
  showWhenItRan(func) {
    if (!this.steps || this.matches) return;
    this.timeline.light(func === undefined ? null : this.functions.where(other => other === func));
  }

  // Of the row that has the focus, or else of the selected frame.
  get chosenName() {
    const row = document.activeElement.entry;
    return this.functions.names[(row ?? this.flame.selected).func];
  }
}
