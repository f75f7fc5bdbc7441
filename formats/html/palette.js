// The colours of the flame graph.

class Palette {
  constructor(dark) {
    this.dark = dark;
    this.byFunction = [];
    this.text = dark ? '#f4f5f7' : '#14171c';
    this.neutral = this.shade(215, 10, 0);
    this.match = this.shade(292, 70, 0.8);
  }

  // Strength runs from 0, near the page's colour, to 1. Text is readable on all of it.
  shade(hue, saturation, strength) {
    return this.dark ? `hsl(${hue} ${saturation * 0.75}% ${25 + 13 * strength}%)` :
                       `hsl(${hue} ${saturation}% ${86 - 20 * strength}%)`;
  }

  // `variety`, from 0 to 1, sets neighbours apart.
  ofKind(kind, variety) {
    switch (kind) {
      case Kind.user: return this.shade(16 + 26 * variety, 88, 0.75 - 0.3 * variety);
      case Kind.kernel: return this.shade(195 + 20 * variety, 65, 0.4 + 0.3 * variety);
      case Kind.inlined: return this.shade(335 + 12 * variety, 50, 0.1 + 0.3 * variety);
      case Kind.jit: return this.shade(110 + 35 * variety, 45, 0.4 + 0.3 * variety);
      default: return this.neutral;
    }
  }

  ofChange(points) {
    return this.shade(points > 0 ? 4 : 215, 90, Math.min(1, Math.sqrt(Math.abs(points) / 10)));
  }

  ofFrame(frame) {
    const {stacks, func} = frame;
    if (hasBaseline(stacks)) {
      const change = changeOf(frame);
      return change.significant ? this.ofChange(change.points) : this.neutral;
    }
    return this.byFunction[func] ??= this.ofKind(stacks.functions.kind[func], Palette.varietyOf(stacks.functions.names[func]));
  }

  // From the name, so that a function has one colour in every profile. Few colours draw faster than many.
  static varietyOf(name) {
    let hash = 0;
    for (let at = Math.max(0, name.length - 32); at < name.length; at++) hash = (hash * 31 + name.charCodeAt(at)) % 1009;
    return hash * 5 % 16 / 16;
  }

  legend(stacks) {
    if (hasBaseline(stacks)) {
      return [['hotter', this.ofChange(8)], ['colder', this.ofChange(-8)], ['within noise', this.neutral]];
    }
    return [['user', Kind.user], ['kernel', Kind.kernel], ['inlined', Kind.inlined], ['JIT', Kind.jit]]
        .filter(([, kind]) => stacks.functions.kind.includes(kind))
        .map(([label, kind]) => [label, this.ofKind(kind, 0.5)]);
  }
}
