// Names reach the page only through these, as text and never as markup.

const byId = id => document.getElementById(id);

function element(tag, text = '', className = '') {
  return Object.assign(document.createElement(tag), {textContent: text, className});
}

// Hides the element if there is nothing to say.
function showParts(id, parts, separator = ' \u00b7 ') {
  const target = byId(id);
  target.textContent = parts.filter(Boolean).join(separator);
  target.hidden = !target.textContent;
}

// Runs the action that `actions` has for the key, unless the key is one of the browser's shortcuts.
function actOnKey(event, actions) {
  const action = actions[event.key];
  if (!action || event.altKey || event.ctrlKey || event.metaKey || event.defaultPrevented) return;
  event.preventDefault();
  action();
}

// Clears a canvas, and gives it this size in the page's pixels.
function freshContext(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext('2d');
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = '12px system-ui, sans-serif';
  context.textBaseline = 'middle';
  return context;
}
