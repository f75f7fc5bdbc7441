// The table's columns. Each has a title, a style, the key that it sorts by, and fills its own cells.

function shareColumn(stacks, title, part) {
  return {
    title,
    style: 'number',
    key: entry => entry[part][PERIOD],
    fill(cell, entry) {
      if (entry[part]) cell.style.setProperty('--bar', cell.textContent = shareText(stacks, entry[part]));
    },
  };
}

// Changes that are larger than noise come first, and the largest of them first, whichever way they went.
function changeColumn(comparison, title, part) {
  return {
    title,
    style: 'change',
    key: entry => 2 * Math.abs(comparison.verdictOf(entry, part)) + Math.abs(comparison.weightOf(entry[part])),
    fill(cell, entry) {
      if (!entry[part]) return;
      const verdict = comparison.verdictOf(entry, part);
      cell.textContent = ['\u25bc ', '', '\u25b2 '][verdict + 1] + comparison.changeText(entry[part]);
      cell.classList.add(['colder', 'noise', 'hotter'][verdict + 1]);
    },
  };
}

function textColumn(title, style, textOf) {
  return {
    title,
    style,
    isText: true,
    key: entry => textOf(entry.func).toLowerCase(),
    fill: (cell, entry) => cell.append(element('span', cell.title = textOf(entry.func))),
  };
}

// `first` is the one that the table is sorted by until the reader chooses.
function tableColumns(stacks) {
  const {functions, comparison} = stacks;
  const shares = [shareColumn(stacks, 'Children', 'total'), shareColumn(stacks, 'Self', 'self')];
  const changes = !comparison ? [] :
      [changeColumn(comparison, 'Children change', 'total'), changeColumn(comparison, 'Self change', 'self')];
  const samples = {
    title: 'Samples',
    style: 'samples',
    key: entry => entry.self[SAMPLES],
    fill: (cell, entry) => cell.textContent = entry.self ? wholeNumbers.format(entry.self[SAMPLES]) : '',
  };
  const names = [
    textColumn('Function', 'name', func => functions.label(func)),
    textColumn('Module', 'module', func => functions.moduleOf(func)),
  ];
  return {columns: [...shares, ...changes, samples, ...names], first: changes[1] ?? shares[0]};
}
