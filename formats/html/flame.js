// The flame graph. Its canvas is as large as the view, however deep the stacks are.

const ROW_HEIGHT = 19, TOP_MARGIN = 4, NARROWEST = 0.6;

class FlameGraph {
  // `listener` has describe(frame), hover(frame, event) and zoomed(isZoomed).
  constructor(view, extent, canvas, listener) {
    Object.assign(this, {view, extent, canvas, listener});
    this.matches = null;
    this.marked = -1;
    view.addEventListener('scroll', () => this.draw());
    view.addEventListener('keydown', event => this.onKey(event));
    canvas.addEventListener('click', event => this.zoomTo(this.frameAt(event)));
    canvas.addEventListener('mouseleave', event => listener.hover(null, event));
    canvas.addEventListener('mousemove', event => {
      const frame = this.frameAt(event);
      canvas.style.cursor = frame ? 'pointer' : '';
      listener.hover(frame, event);
    });
    new ResizeObserver(() => this.onResize()).observe(view);
  }

  onResize() {
    if (this.width === this.extent.clientWidth && this.height === this.view.clientHeight) return;
    this.layOut();
    this.draw();
  }

  show(root) {
    this.root = root;
    this.view.style.setProperty('--needed', `${(root.stacks.deepest + 3) * ROW_HEIGHT}px`);
    this.zoomTo(root);
  }

  zoomTo(frame) {
    if (!frame) return;
    this.zoom = this.selected = frame;
    this.layOut();
    this.select(frame);
    this.listener.zoomed(frame !== this.root);
  }

  // Fills `rows` with the boxes that are wide enough to see, from left to right. The rest of a box's children
  // make one `crowd`, as a gap there would read as Self.
  layOut() {
    const width = this.width = this.extent.clientWidth;
    const scale = width / this.zoom.total[PERIOD];
    this.rows = [];
    for (let frame = this.zoom; frame; frame = frame.parent) this.rows.push([{frame, left: 0, width}]);
    this.rows.reverse();
    for (let row = this.rows.at(-1); row.length > 0;) {
      const below = [];
      for (const box of row) {
        const crowd = box.crowd = {left: box.left, width: 0};
        for (const frame of box.frame.children) {
          const span = frame.total[PERIOD] * scale;
          if (span >= NARROWEST) {
            below.push({frame, left: crowd.left, width: span});
            crowd.left += span;
          } else {
            crowd.width += span;
          }
        }
      }
      this.rows.push(row = below);
    }
    this.extent.style.height = `${Math.max(this.rows.length * ROW_HEIGHT, this.view.clientHeight)}px`;
  }

  draw() {
    const {canvas, view, width} = this;
    const height = this.height = view.clientHeight, ratio = devicePixelRatio;
    canvas.width = width * ratio;
    canvas.height = height * ratio;
    canvas.style.height = `${height}px`;
    const context = canvas.getContext('2d');
    context.scale(ratio, ratio);
    context.font = '12px system-ui, sans-serif';
    context.textBaseline = 'middle';
    const first = Math.max(0, Math.floor((view.scrollTop - TOP_MARGIN) / ROW_HEIGHT) - 1);
    this.rows.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 2).forEach((row, index) => {
      const top = TOP_MARGIN + (first + index) * ROW_HEIGHT - Math.round(view.scrollTop);
      for (const box of row) this.drawBox(context, box, top);
    });
  }

  drawBox(context, {frame, left, width, crowd}, top) {
    const {palette, matches} = this;
    const matched = matches?.[frame.func];
    context.globalAlpha = frame.depth < this.zoom.depth || (matches && !matched) ? 0.5 : 1;
    if (crowd?.width >= NARROWEST) {
      context.fillStyle = palette.neutral;
      context.fillRect(crowd.left, top + ROW_HEIGHT, crowd.width, ROW_HEIGHT - 1);
    }
    context.fillStyle = matched && !hasBaseline(frame.stacks) ? palette.match : palette.ofFrame(frame);
    context.fillRect(left, top, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
    context.fillStyle = context.strokeStyle = palette.text;
    if (width > 24) {
      const label = FlameGraph.fit(context, frame.stacks.functions.names[frame.func], width - 8);
      context.fillText(label, left + 4, top + ROW_HEIGHT / 2);
    }
    if (frame === this.selected || frame.func === this.marked) {
      context.globalAlpha = 1;
      context.lineWidth = 1.5;
      context.strokeRect(left + 0.75, top + 0.75, Math.max(width - 2.5, 0.5), ROW_HEIGHT - 2.5);
    }
  }

  static fit(context, name, room) {
    let text = name.slice(0, room / 2);
    for (let length = text.length; length > 0;) {
      const width = context.measureText(text).width;
      if (width <= room) return text;
      length = Math.min(length - 1, Math.floor(length * room / width));
      text = `${name.slice(0, length)}\u2026`;
    }
    return '';
  }

  frameAt({offsetX, offsetY}) {
    const row = this.rows[Math.floor((offsetY + this.view.scrollTop - TOP_MARGIN) / ROW_HEIGHT)];
    return row?.find(box => box.left <= offsetX && offsetX < box.left + box.width)?.frame;
  }

  select(frame) {
    if (!frame) return;
    this.selected = frame;
    const {view} = this, top = frame.depth * ROW_HEIGHT;
    // Keeps a few of its callees in sight too.
    const lowest = top + Math.min(5 * ROW_HEIGHT, view.clientHeight / 2) - view.clientHeight;
    view.scrollTop = Math.min(top, Math.max(view.scrollTop, lowest));
    this.draw();
    this.listener.describe(frame);
  }

  // The next frame on the same row: a sibling, however narrow, or else one that is drawn.
  beside(step) {
    const {selected} = this;
    if (selected.depth <= this.zoom.depth) return null;
    const siblings = selected.parent.children;
    const sibling = siblings[siblings.indexOf(selected) + step];
    if (sibling?.total[PERIOD] > 0) return sibling;
    const row = this.rows[selected.depth] ?? [];
    const last = row.findLastIndex(box => box.frame.parent === selected.parent);
    const edge = step > 0 ? last : row.findIndex(box => box.frame === selected);
    return edge < 0 ? null : row[edge + step]?.frame;
  }

  below() {
    const {selected} = this;
    if (selected.depth < this.zoom.depth) return this.rows[selected.depth + 1][0].frame;
    return selected.children.find(frame => frame.total[PERIOD] > 0);
  }

  selectMatch(step) {
    const frames = this.rows.flat().map(box => box.frame).filter(frame => this.matches?.[frame.func]);
    const at = frames.indexOf(this.selected);
    this.select(frames.at(at < 0 ? Math.min(step, 0) : (at + step) % frames.length));
  }

  onKey(event) {
    const action = {
      ArrowUp: () => this.select(this.selected.parent),
      ArrowDown: () => this.select(this.below()),
      ArrowLeft: () => this.select(this.beside(-1)),
      ArrowRight: () => this.select(this.beside(1)),
      Home: () => this.select(this.root),
      Enter: () => this.zoomTo(this.selected),
      Backspace: () => this.zoomTo(this.zoom.parent),
    }[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
}
