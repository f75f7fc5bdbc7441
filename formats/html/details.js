// What is said of one frame: in the bar for the selected one, and in a tooltip for the one under the pointer.

function nameOf(frame) {
  return frame instanceof Crowd ? countText(frame.members.length, 'narrow frame') : frame.stacks.functions.names[frame.func];
}

// Its name, then its figures.
function frameLines(frame) {
  const {stacks, func, total, self} = frame, isCrowd = frame instanceof Crowd;
  return [
    isCrowd ? nameOf(frame) : stacks.functions.title(func),
    `${shareText(stacks, total)}, ${periodText(stacks, total[PERIOD])}, ${countText(total[SAMPLES], 'sample')}` +
        (self ? `; self ${shareText(stacks, self)}` : ''),
    isCrowd ? 'Click or press Enter to open' : stacks.comparison?.describe(frame),
  ].filter(Boolean);
}

function showDetails(frame) {
  const [name, ...figures] = frameLines(frame);
  byId('details').replaceChildren(element('b', name), element('i', ' \u00b7 '), element('span', figures.join(' \u00b7 ')));
  byId('details').title = name;
}

function hideTooltip() {
  byId('tooltip').hidden = true;
}

function showTooltip([heading, ...lines], {clientX, clientY}) {
  const tooltip = byId('tooltip');
  tooltip.hidden = false;
  tooltip.replaceChildren(element('b', heading.slice(0, 1000)), `\n${lines.join('\n')}`);
  tooltip.style.left = 0;
  tooltip.style.left = `${Math.max(0, Math.min(clientX + 12, innerWidth - tooltip.offsetWidth - 8))}px`;
  tooltip.style.top = `${Math.min(clientY + 16, innerHeight - tooltip.offsetHeight)}px`;
}
