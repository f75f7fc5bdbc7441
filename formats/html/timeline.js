// The strip above the graph: how much ran when. A drag or the keys select a span of its steps.

const BARS_HEIGHT = 40, AXIS_HEIGHT = 16, NARROWEST_BAR = 4, LEAST_DRAG = 3;

function sumOf(numbers) {
  return numbers.reduce((sum, number) => sum + number, 0);
}

// Of each `size` numbers in a row.
function meansOf(numbers, size) {
  return Array.from({length: Math.ceil(numbers.length / size)}, (_, group) => {
    const members = numbers.slice(group * size, (group + 1) * size);
    return sumOf(members) / members.length;
  });
}

class Timeline {
  // `listener` has selectTime(span, kind), which comes back here as show; `kind` is as for Address.write.
  constructor(listener) {
    const view = byId('timeline'), canvas = byId('bars');
    Object.assign(this, {view, canvas, listener, steps: null, span: null, drag: null, lit: null});
    view.addEventListener('keydown', event => this.onKey(event));
    canvas.addEventListener('pointerdown', event => this.onPress(event));
    canvas.addEventListener('pointermove', event => this.onMove(event));
    canvas.addEventListener('pointerup', () => this.endDrag(true));
    canvas.addEventListener('pointercancel', () => this.endDrag(false));
    canvas.addEventListener('pointerleave', hideTooltip);
    new ResizeObserver(() => this.draw()).observe(view);
  }

  // Null hides it.
  setSteps(steps) {
    Object.assign(this, {steps, periods: steps?.periods(), lit: null});
    this.view.hidden = !steps;
  }

  show(span) {
    this.span = span;
    this.draw();
  }

  // Shows when the flagged functions ran.
  light(flags) {
    this.lit = flags && this.steps?.periods(flags);
    this.draw();
  }

  draw() {
    if (!this.steps) return;
    const width = this.canvas.clientWidth, {steps, palette} = this, span = this.drag?.span ?? this.span;
    const context = freshContext(this.canvas, width, BARS_HEIGHT + AXIS_HEIGHT);
    const xOf = step => Math.round(step * width / steps.count);
    const stepsInBar = Math.ceil(NARROWEST_BAR * steps.count / Math.max(width, 1));
    const most = Math.max(...meansOf(this.periods, stepsInBar));
    const drawBars = (periods, colour) => meansOf(periods, stepsInBar).forEach((period, bar) => {
      const height = period > 0 ? Math.max(1, (BARS_HEIGHT - 2) * period / most) : 0, left = xOf(bar * stepsInBar);
      context.fillStyle = colour;
      context.fillRect(left, BARS_HEIGHT - height, xOf((bar + 1) * stepsInBar) - left, height);
    });
    drawBars(this.periods, this.lit ? palette.neutral : palette.ofKind(Kind.user, 0.5));
    if (this.lit) drawBars(this.lit, palette.match);
    context.fillStyle = context.strokeStyle = palette.text;
    const labels = Math.max(1, Math.min(steps.count, Math.floor(width / 160)));
    for (let label = 0; label <= labels; label++) {
      const step = Math.round(label * steps.count / labels);
      context.textAlign = label === 0 ? 'left' : label === labels ? 'right' : 'center';
      context.fillRect(Math.min(xOf(step), width - 1), BARS_HEIGHT, 1, 3);
      context.fillText(steps.textAt(step), xOf(step), BARS_HEIGHT + AXIS_HEIGHT / 2 + 2);
    }
    if (!span) return;
    const area = [xOf(span.first) + 0.5, 0.5, Math.max(1, xOf(span.end) - xOf(span.first) - 1), BARS_HEIGHT - 1];
    context.strokeRect(...area);
    context.globalAlpha = 0.12;
    context.fillRect(...area);
  }

  stepAt({clientX}) {
    const {left, width} = this.canvas.getBoundingClientRect(), {count} = this.steps;
    return Math.max(0, Math.min(count - 1, Math.floor((clientX - left) / width * count)));
  }

  onPress(event) {
    if (event.button !== 0) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.drag = {start: event, span: null};
  }

  onMove(event) {
    const {drag, steps} = this, step = this.stepAt(event);
    if (drag && (drag.span || Math.abs(event.clientX - drag.start.clientX) >= LEAST_DRAG)) {
      const anchor = this.stepAt(drag.start);
      drag.span = {first: Math.min(anchor, step), end: Math.max(anchor, step) + 1};
      this.draw();
    }
    const {first, end} = drag?.span ?? {first: step, end: step + 1};
    const period = sumOf(this.periods.slice(first, end));
    showTooltip([`${steps.textAt(first)} to ${steps.textAt(end)}`, periodText(steps.stacks, period)], event);
  }

  // A click that drags nowhere selects all again.
  endDrag(isWanted) {
    const {drag} = this;
    this.drag = null;
    if (drag && isWanted) this.listener.selectTime(drag.span);
    this.draw();
  }

  // The first arrow selects a twentieth. Then arrows move the span by its length, and with Shift move its end.
  onKey(event) {
    const {count} = this.steps;
    const move = direction => {
      const {first, end} = this.span ?? {first: 0, end: Math.ceil(count / 20)}, length = end - first;
      const start = Math.max(0, Math.min(count - length, first + (this.span ? direction * length : 0)));
      const newEnd = Math.max(first + 1, Math.min(count, end + direction * Math.ceil(length / 4)));
      this.listener.selectTime(event.shiftKey ? {first, end: newEnd} : {first: start, end: start + length}, 'time keys');
    };
    actOnKey(event, {
      ArrowLeft: () => move(-1),
      ArrowRight: () => move(1),
      Escape: this.span && (() => this.listener.selectTime(null)),
    });
  }
}
