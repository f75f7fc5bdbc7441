// The text above the graph: what the profile is, and how it falls short.

function showHeading({title, about, baseline}) {
  document.title = `${title} \u2013 ptop`;
  byId('title').textContent = title;
  showParts('about', [about, baseline && `Baseline: ${baseline}`]);
}

// `span` is the selected part of `steps`, if any.
function showSummary(stacks, steps, span) {
  const {event, whole, seconds} = stacks;
  const extent = (samples, length) => countText(samples, 'sample') + (length ? ` in ${timeText(length * 1e9)}` : '');
  const cpus = seconds > 0 && !span ? Number((event.cpu_seconds / seconds).toPrecision(3)) : 0;
  showParts('lead', [event.comparison && `Total: ${event.comparison.lead}`]);
  showParts('summary', [
    byId('event').hidden && event.name,
    span && `${steps.textAt(span.first)} to ${steps.textAt(span.end)}`,
    extent(whole[SAMPLES], seconds),
    `total ${periodText(stacks, whole[PERIOD])}`,
    cpus > 0 && `${cpus} CPU${cpus === 1 ? '' : 's'}`,
    event.comparison && `against ${extent(whole[OLD_SAMPLES], event.old_seconds)}, by ${event.comparison.compared_by}`,
  ]);
}

function showWarnings({filters, compared}, stacks, steps, span) {
  const {event, whole, total} = stacks, kept = shareText(stacks, total);
  showParts('filters', [
    filters && `Filtered by ${filters}.`,
    filters && total[PERIOD] < whole[PERIOD] && `The page holds ${kept} of the total, and shares are of that total.`,
  ], ' ');
  showParts('warnings', [
    whole[SAMPLES] + whole[PERIOD] === 0 && `This ${span ? 'span of time' : 'profile'} has no samples.`,
    compared && !event.comparison && 'The baseline has no samples of this event.',
    ...[...event.caveats, ...span ? steps.caveats : []].map(caveat => `${caveat}.`),
    event.omitted > 0 && `To keep this page small, [omitted] stands for the lightest frames of ` +
        `${countText(event.omitted, 'sample')}. ` + (span ? 'In a span of time, rows, trees and searches give lower bounds.' :
        'Rows are exact; their trees and searches give lower bounds.'),
    event.pruned > 0 && `${countText(event.pruned, 'stack')} lost frames to the memory cap, so Children is a lower bound.`,
  ], ' ');
}

function showLegend(palette, stacks) {
  byId('legend').replaceChildren(...palette.legend(stacks).map(([label, colour]) => {
    const swatch = element('i'), item = element('span', label);
    swatch.style.background = colour;
    item.prepend(swatch);
    return item;
  }));
}

// `rows` is how many functions match. Those that are gone since the baseline, or were omitted, have no frame.
function showMatchCount(text, matches, rows) {
  const {count = 0, at} = matches ?? {}, isBroken = count + rows === 0 && regexOf(text).isBroken;
  const found = () => {
    if (isBroken) return 'Not a regular expression';
    if (count === 0) return rows > 0 ? `${countText(rows, 'match', 'matches')} in the table, none in the graph` : 'No match';
    const place = at < 0 ? countText(count, 'match', 'matches') : `${wholeNumbers.format(at + 1)} of ${wholeNumbers.format(count)}`;
    return `${place} \u00b7 ${shareText(matches.stacks, [matches.period])}`;
  };
  byId('matched').textContent = matches ? found() : '';
  byId('search').setAttribute('aria-invalid', Boolean(matches) && count + rows === 0);
  byId('previous').disabled = byId('next').disabled = count === 0;
}
