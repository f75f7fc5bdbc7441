// The flame graph: its selection, keys and pointer. Its canvas is as large as the view, however deep the stacks are.

class FlameGraph {
  // `listener` has zoomTo(frame), which comes back here as show, and selected(frame).
  constructor(listener) {
    const view = byId('flame'), canvas = byId('canvas');
    Object.assign(this, {view, canvas, listener, extent: byId('extent'), matches: null, marked: -1, pointer: null});
    view.addEventListener('scroll', () => this.draw());
    // On a small screen the whole page scrolls.
    addEventListener('scroll', () => this.hover());
    view.addEventListener('keydown', event => this.onKey(event));
    canvas.addEventListener('click', event => {
      // The first click of a double click has put another frame under the pointer.
      if (event.detail <= 1) this.zoomTo(this.frameAt(event));
    });
    canvas.addEventListener('mousemove', event => {
      this.pointer = event;
      this.hover();
    });
    canvas.addEventListener('mouseleave', () => {
      this.pointer = null;
      hideTooltip();
    });
    new ResizeObserver(() => this.onResize()).observe(view);
  }

  onResize() {
    if (this.width === this.extent.clientWidth && this.height === this.view.clientHeight) return;
    this.arrange();
    this.draw();
  }

  show(zoom) {
    this.zoom = zoom;
    this.view.style.setProperty('--needed', `${(zoom.stacks.deepest + 3) * ROW_HEIGHT}px`);
    this.arrange();
    this.select(zoom instanceof Crowd ? zoom.members[0] : zoom);
  }

  zoomTo(frame) {
    if (frame) this.listener.zoomTo(frame);
  }

  arrange() {
    this.width = this.extent.clientWidth;
    this.rows = layOut(this.zoom, this.width);
    this.extent.style.height = `${Math.max((this.rows.length + 1) * ROW_HEIGHT, this.view.clientHeight)}px`;
  }

  draw() {
    this.height = this.view.clientHeight;
    drawRows(freshContext(this.canvas, this.width, this.height), this.rows, this.view, this);
    this.hover();
  }

  // Called whenever the graph may have moved under the pointer.
  hover() {
    if (!this.pointer) return;
    const frame = this.frameAt(this.pointer);
    this.canvas.style.cursor = frame ? 'pointer' : '';
    if (frame) showTooltip(frameLines(frame), this.pointer);
    else hideTooltip();
  }

  frameAt({clientX, clientY}) {
    const {left, top, bottom} = this.canvas.getBoundingClientRect(), x = clientX - left;
    if (clientY < top || clientY >= bottom) return null;
    const row = this.rows[Math.floor((clientY - top + this.view.scrollTop - TOP_MARGIN) / ROW_HEIGHT)];
    return row?.find(box => box.left <= x && x < box.left + box.width)?.frame;
  }

  isReadable(frame) {
    return this.rows[frame.depth]?.some(box => box.frame === frame && box.width >= READABLE);
  }

  select(frame) {
    if (!frame) return;
    this.selected = frame;
    const {view} = this, top = frame.depth * ROW_HEIGHT;
    // Keeps a few of its callees in sight too.
    const lowest = top + Math.min(5 * ROW_HEIGHT, view.clientHeight / 2) - view.clientHeight;
    view.scrollTop = Math.min(top, Math.max(view.scrollTop, lowest));
    this.draw();
    this.listener.selected(frame);
  }

  onKey(event) {
    const {selected, rows} = this, row = rows[selected.depth] ?? [];
    const beside = step => row[row.findIndex(box => box.frame === selected) + step]?.frame;
    actOnKey(event, {
      ArrowUp: () => this.select(selected.parent),
      ArrowDown: () => this.select(rows[selected.depth + 1]?.find(box => box.frame.parent === selected)?.frame),
      ArrowLeft: () => this.select(beside(-1)),
      ArrowRight: () => this.select(beside(1)),
      Home: () => this.select(rows[0][0].frame),
      Enter: () => this.zoomTo(selected),
      Backspace: () => this.zoomTo(this.zoom.parent),
    });
  }
}
