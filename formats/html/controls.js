// The tools and the keys that work anywhere on the page.

const UNZOOMED = {zoom: '', opened: null};

function connectTools(page) {
  const onClick = (id, action) => byId(id).addEventListener('click', action);
  byId('event').addEventListener('change', ({target}) => page.go({event: page.labels[target.selectedIndex], ...UNZOOMED}));
  byId('search').addEventListener('input', ({target}) => page.go({search: target.value}, 'typing'));
  onClick('previous', () => page.stepToMatch(-1));
  onClick('next', () => page.stepToMatch(1));
  onClick('invert', () => page.go({inverted: !page.view.inverted, ...UNZOOMED}));
  onClick('reset', () => page.go(UNZOOMED));
  onClick('all-time', () => page.selectTime(null));
  onClick('theme', () => page.setTheme(!page.palette.dark));
  onClick('keys', () => byId('help').showModal());
  addEventListener('pageshow', () => page.showTools());
}

// Ctrl-C copies the chosen name when no text is selected.
function connectCopying(page) {
  document.addEventListener('copy', event => {
    const name = page.chosenName;
    if (name === undefined || document.activeElement === byId('search') || !getSelection().isCollapsed) return;
    event.clipboardData.setData('text/plain', name);
    event.preventDefault();
    showParts('copied', [`Copied ${name}`]);
  });
  for (const type of ['keydown', 'pointerdown']) addEventListener(type, () => showParts('copied', []), true);
}

function connectKeys(page) {
  const search = byId('search'), press = id => () => byId(id).click();
  const inGraph = action => () => {
    byId('flame').focus();
    action();
  };
  const clearSearch = inGraph(() => page.go({search: ''}));
  const next = inGraph(press('next')), previous = inGraph(press('previous'));
  const anywhere = {
    '/': () => (search.focus(), search.select()),
    '?': press('keys'),
    i: press('invert'),
    t: press('theme'),
    n: next,
    N: previous,
    // Unlike navigator.clipboard, this also works on a page that is served without TLS.
    c: () => (getSelection().removeAllRanges(), document.execCommand('copy')),
    Escape: () => page.isZoomed ? byId('reset').click() : page.view.search ? clearSearch() : byId('all-time').click(),
  };
  document.addEventListener('keydown', event => {
    if (byId('help').open) return;
    actOnKey(event, event.target === search ? {Escape: clearSearch, Enter: event.shiftKey ? previous : next} : anywhere);
  });
}
