// Paints the flame graph's boxes.

const ROW_HEIGHT = 19, TOP_MARGIN = 4;

function fitted(context, name, room) {
  let text = name.slice(0, room / 2);
  for (let length = text.length; length > 0;) {
    const width = context.measureText(text).width;
    if (width <= room) return text;
    length = Math.min(length - 1, Math.floor(length * room / width));
    text = `${name.slice(0, length)}\u2026`;
  }
  return '';
}

// `look` is {palette, matches, zoom, selected, marked}, where `marked` is a function to outline wherever it is.
function drawBox(context, {frame, left, width}, top, look) {
  const {palette, matches, zoom} = look, isCrowd = frame instanceof Crowd;
  // A crowd shows that matches are inside it, even if it has no width to speak of.
  const matched = matches && (isCrowd ? matches.areIn(frame) : matches.flags[frame.func]);
  if (width < NARROWEST && !matched && frame !== look.selected) return;
  context.globalAlpha = frame.depth < zoom.depth || (matches && !matched) ? 0.5 : 1;
  // Where the colour has something else to say, a match is underlined.
  const underlines = isCrowd || frame.stacks.comparison;
  context.fillStyle = matched && !underlines ? palette.match : palette.ofFrame(frame);
  context.fillRect(left, top, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
  if (matched && underlines) {
    context.fillStyle = palette.match;
    context.fillRect(left, top + ROW_HEIGHT - 4, Math.max(width - 1, 2), 3);
  }
  context.fillStyle = context.strokeStyle = palette.text;
  if (width > 24) context.fillText(fitted(context, nameOf(frame), width - 8), left + 4, top + ROW_HEIGHT / 2);
  if (frame === look.selected || frame.func === look.marked) {
    context.globalAlpha = 1;
    context.lineWidth = 1.5;
    context.strokeRect(left + 0.75, top + 0.75, Math.max(width - 2.5, 0.5), ROW_HEIGHT - 2.5);
  }
}

// Only the rows that are in sight in `view`, the element that scrolls.
function drawRows(context, rows, view, look) {
  const first = Math.max(0, Math.floor((view.scrollTop - TOP_MARGIN) / ROW_HEIGHT));
  rows.slice(first, first + Math.ceil(view.clientHeight / ROW_HEIGHT) + 1).forEach((row, index) => {
    const top = TOP_MARGIN + (first + index) * ROW_HEIGHT - Math.round(view.scrollTop);
    for (const box of row) drawBox(context, box, top, look);
  });
}
