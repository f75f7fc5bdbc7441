// Where the flame graph's boxes go. A box is {frame, left, width}, and its frame may be a Crowd.

const NARROWEST = 0.6, READABLE = 60;

// Boxes for a frame's children from `first` on. Those that are too narrow or would pass `right` make one crowd,
// as a gap there would read as Self.
function lineUp(parent, first, left, scale, right = Infinity) {
  const {children} = parent, boxes = [];
  let at = first;
  for (; at < children.length; at++) {
    const width = children[at].total[PERIOD] * scale;
    if (!(width >= NARROWEST) || (left + width > right && at > first)) break;
    boxes.push({frame: children[at], left, width});
    left += width;
  }
  const crowd = parent.crowdFrom(at);
  if (crowd) boxes.push({frame: crowd, left, width: crowd.total[PERIOD] * scale});
  return boxes;
}

function boxesBelow({frame, left, width}) {
  return frame instanceof Crowd ? [] : lineUp(frame, 0, left, width / frame.total[PERIOD]);
}

// Thousands of equal frames are narrow at any zoom. Then the first of them are enlarged, and the rest squeezed.
function boxesOfOpened(crowd, width) {
  const fitting = width / crowd.total[PERIOD], readable = READABLE / crowd.members[0].total[PERIOD];
  if (fitting >= readable) return lineUp(crowd.parent, crowd.first, 0, fitting);
  const boxes = lineUp(crowd.parent, crowd.first, 0, readable, width - 2 * READABLE), last = boxes.at(-1);
  last.width = Math.min(last.width, width - last.left);
  return boxes;
}

// A row of boxes for each depth, from left to right. `zoom` is the frame or the crowd that fills the width.
function layOut(zoom, width) {
  const opened = zoom instanceof Crowd, rows = [];
  for (let frame = opened ? zoom.parent : zoom; frame; frame = frame.parent) rows.push([{frame, left: 0, width}]);
  rows.reverse();
  let row = opened ? boxesOfOpened(zoom, width) : boxesBelow(rows.at(-1)[0]);
  for (; row.length > 0; row = row.flatMap(boxesBelow)) rows.push(row);
  return rows;
}

// The outermost frame to zoom to that makes `frame` readable.
function zoomThatShows(frame, width) {
  let zoom = frame;
  while (zoom.parent && width * frame.total[PERIOD] / zoom.parent.total[PERIOD] >= READABLE) zoom = zoom.parent;
  return zoom;
}
