// The names that the page shows. A function is its number among them.

// As in page_functions.h.
const Kind = {user: 0, kernel: 1, inlined: 2, jit: 3, marker: 4, process: 5, wait: 6};

function hashOf(text) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash >>> 0;
}

class Functions {
  constructor({names, modules, module, kind}) {
    Object.assign(this, {names, modules, module, kind});
    this.count = names.length;
  }

  moduleOf(func) {
    return this.modules[this.module[func]];
  }

  // As the table has it.
  label(func) {
    return this.names[func] + (this.kind[func] === Kind.inlined ? ' (inlined)' : '');
  }

  // As the tooltip has it.
  title(func) {
    const place = [this.moduleOf(func), this.kind[func] === Kind.inlined && 'inlined'].filter(Boolean).join(', ');
    return place ? `${this.names[func]} (${place})` : this.names[func];
  }

  // Stands for it in the address. Unlike its number, it still fits when the page has been written again.
  tag(func) {
    return hashOf(this.title(func)).toString(36);
  }

  // A flag for each function.
  where(wanted) {
    return new Uint8Array(this.count).map((_, func) => wanted(func));
  }
}
