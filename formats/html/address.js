// Keeps the view in the address, so that a link, Reload and Back show it again:
//   #event=cycles&invert=1&time=1.2-1.4&zoom=TAG.TAG&open=12&search=parse
// A view is {event, inverted, time, zoom, opened, search}. `time` is {from, to} in seconds or null; `zoom` has the tag
// of each frame below the root; `opened` is the first child in that frame's opened grey box, or null.

function viewFrom(hash) {
  const fields = new URLSearchParams(hash.slice(1)), text = name => fields.get(name) ?? '';
  const time = /^(\d+(?:\.\d+)?)-(\d+(?:\.\d+)?)$/.exec(text('time'));
  return {
    event: text('event'),
    inverted: text('invert') === '1',
    time: time && {from: Number(time[1]), to: Number(time[2])},
    zoom: text('zoom'),
    opened: /^\d+$/.test(text('open')) ? Number(text('open')) : null,
    search: text('search'),
  };
}

function hashFrom({event, inverted, time, zoom, opened, search}) {
  const fields = {
    event,
    invert: inverted ? '1' : '',
    time: time ? `${time.from}-${time.to}` : '',
    zoom,
    open: String(opened ?? ''),
    search,
  };
  return `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;
}

// The view's fields for a zoom to a frame or a crowd.
function placeOf(zoom) {
  const isCrowd = zoom instanceof Crowd, tags = [];
  for (let frame = isCrowd ? zoom.parent : zoom; frame.parent; frame = frame.parent) {
    tags.push(frame.stacks.functions.tag(frame.func));
  }
  return {zoom: tags.reverse().join('.'), opened: isCrowd ? zoom.first : null};
}

// As near to the view's place as the tree allows.
function zoomAt(root, {zoom, opened}) {
  const tags = zoom ? zoom.split('.') : [];
  const frame = descend(root, tags, (func, tag) => root.stacks.functions.tag(func) === tag);
  return (opened !== null && frame.depth === tags.length && frame.crowdFrom(opened)) || frame;
}

class Address {
  // `show` is given the view whenever the browser, and not the page, changes the address.
  constructor(show) {
    this.lastKind = null;
    addEventListener('popstate', () => {
      this.lastKind = null;
      show(this.view);
    });
  }

  get view() {
    return viewFrom(location.hash);
  }

  // Changes of one `kind` in a row, such as the letters of a search, make one step for Back.
  write(view, kind = null) {
    const hash = hashFrom(view);
    if (hash === hashFrom(this.view)) return;
    try {
      history[kind && kind === this.lastKind ? 'replaceState' : 'pushState'](null, '', hash);
      this.lastKind = kind;
    } catch {
      // A sandboxed frame has no history of its own, and a browser may refuse very many changes. The view still holds.
    }
  }
}
