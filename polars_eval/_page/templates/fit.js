// Ways to make a Vega-Lite chart narrower without making its text smaller, mildest first.
// Each changes the specification, given the chart's `width` and the available `room` in pixels,
// and returns whether there was anything to change.

const CHARACTER_WIDTH = 6.2;
const LONGEST_LINE = 36; // characters
const NARROWEST_PANEL = 120;

function* partsOf(spec) {
  yield spec;
  const children = spec.layer ?? spec.hconcat ?? spec.vconcat ?? spec.concat ?? [spec.spec];
  for (const child of children) if (child) yield* partsOf(child);
}

function wrapped(text, length) {
  const lines = [];
  for (const word of text.split(" ")) {
    const joins = lines.length && lines.at(-1).length + word.length < length;
    lines.push(joins ? `${lines.pop()} ${word}` : word);
  }
  return lines;
}

function wrapTitles(spec, { room }) {
  const length = (room - 20) / CHARACTER_WIDTH;
  let changed = false;
  for (const { title } of partsOf(spec)) {
    for (const [key, limit] of [["text", length * 0.75], ["subtitle", length]]) {
      const lines = [title?.[key] ?? []].flat();
      if (!lines.some((line) => line.length > limit)) continue;
      const shorter = lines.flatMap((line) => wrapped(line, limit));
      changed ||= shorter.length > lines.length;
      title[key] = shorter;
    }
  }
  return changed;
}

// A legend beside the panels goes above them, where it is seen before they are scrolled through.
function legendsAbove(spec, { room }) {
  let changed = false;
  for (const { encoding } of partsOf(spec)) {
    const { legend, type, scale } = encoding?.color ?? {};
    if (!legend || legend.direction || !["right", "top", undefined].includes(legend.orient)) continue;
    const longest = Math.max(0, ...(scale?.domain ?? []).map((entry) => `${entry}`.length || 0));
    const columns = Math.max(1, Math.floor((0.6 * room) / (longest * CHARACTER_WIDTH + 30)));
    Object.assign(legend, { orient: "top", direction: "horizontal" });
    if (type !== "quantitative") legend.columns = columns;
    changed = true;
  }
  return changed;
}

// Splits a long label into two lines, which is what a row of dots has room for, between words.
function halved(text) {
  if (typeof text !== "string" || text.length <= LONGEST_LINE) return text;
  const offCentre = (at) => Math.abs(at - text.length / 2);
  const breaks = [...text.matchAll(/[ _/…-](?=.)/g)].map((match) => match.index + 1);
  const [at] = breaks.sort((a, b) => offCentre(a) - offCentre(b));
  return at ? [text.slice(0, at), text.slice(at)] : text;
}

function wrapLabels(spec) {
  const before = JSON.stringify([...partsOf(spec)].map((part) => part.encoding));
  for (const { encoding } of partsOf(spec)) {
    const { x, y, color } = encoding ?? {};
    if (x?.title) x.title = halved(x.title);
    const listed = /^(\[".*"\])\[datum\.value\]$/.exec(y?.axis?.labelExpr ?? "");
    if (listed) {
      const labels = `${JSON.stringify(JSON.parse(listed[1]).map(halved))}[datum.value]`;
      const labelOffset = { expr: `isArray(${labels}) ? -6 : 0` };
      if (labels.includes('["', 1)) Object.assign(y.axis, { labelExpr: labels, labelOffset, labelLineHeight: 11 });
    }
    const entries = color?.legend && !color.legend.labelExpr && color.scale?.domain;
    if (Array.isArray(entries) && entries.some((entry) => halved(entry) !== entry)) {
      color.legend.labelExpr = `${JSON.stringify(entries.map(halved))}[indexof(${JSON.stringify(entries)}, datum.value)]`;
    }
  }
  return JSON.stringify([...partsOf(spec)].map((part) => part.encoding)) !== before;
}

function fewerColumns(spec, { width, room }) {
  let changed = false;
  for (const part of partsOf(spec)) {
    if (part.hconcat) {
      Object.assign(part, { concat: part.hconcat, columns: part.hconcat.length });
      delete part.hconcat;
    }
    if (!(part.columns > 1)) continue;
    part.columns = Math.max(1, Math.min(part.columns - 1, Math.round((part.columns * room) / width)));
    // A shared axis would stand under the last row alone, or under its empty places.
    if (part.facet) (((part.resolve ??= {}).axis ??= {}).x = "independent");
    changed = true;
  }
  return changed;
}

function smallerPanels(spec, { width, room, onPaper }) {
  let changed = false;
  for (const part of partsOf(spec)) {
    if (!(part.width > NARROWEST_PANEL)) continue;
    const layers = part.layer ?? [part];
    const isDiscrete = (axis) => layers.some((l) => ["ordinal", "nominal"].includes(l.encoding?.[axis]?.type));
    if (isDiscrete("x")) {
      // A heat map's numbers need full-size cells. A screen scrolls instead; paper drops the numbers.
      if (!onPaper || !part.layer) continue;
      part.layer = layers.filter((layer) => layer.mark?.style !== "cell-text");
    }
    const narrower = Math.max(NARROWEST_PANEL, Math.floor(part.width - (width - room) - 2));
    if (part.height && part.height === part.width) part.height = narrower;
    part.width = narrower;
    changed = true;
  }
  return changed;
}

const NARROWINGS = [wrapTitles, legendsAbove, fewerColumns, wrapLabels, smallerPanels];
