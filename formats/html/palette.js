// The colours of the flame graph and the timeline.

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
      case Kind.wait: return this.shade(172, 45, 0.3);
      default: return this.neutral;
    }
  }

  // `weight` is the change as a part of the whole profile.
  ofChange(weight) {
    return this.shade(weight > 0 ? 4 : 215, 90, Math.min(1, Math.sqrt(Math.abs(weight) * 10)));
  }

  ofFrame(frame) {
    const {stacks: {comparison, functions}, func} = frame;
    if (frame instanceof Crowd) return this.neutral;
    if (comparison) {
      const part = comparison.flaggedPartOf(frame);
      return part ? this.ofChange(comparison.weightOf(frame[part])) : this.neutral;
    }
    return this.byFunction[func] ??= this.ofKind(functions.kind[func], Palette.varietyOf(functions.names[func]));
  }

  // From the name, so that a function has one colour in every profile. Few colours draw faster than many.
  static varietyOf(name) {
    return hashOf(name.slice(-32)) % 16 / 16;
  }

  legend(stacks) {
    if (stacks.comparison) {
      return [['grew', this.ofChange(0.08)], ['shrank', this.ofChange(-0.08)], ['not flagged', this.neutral]];
    }
    return [['user', Kind.user], ['kernel', Kind.kernel], ['inlined', Kind.inlined], ['JIT', Kind.jit], ['blocked', Kind.wait]]
        .filter(([, kind]) => stacks.functions.kind.includes(kind))
        .map(([label, kind]) => [label, this.ofKind(kind, 0.5)]);
  }
}
