// What has it learned?

const FEATURES_SHOWN = 50;
const VALUES_SHOWN = 25; // in each direction
const FEW_VALUES = 11; // they fit in one list
const FEW_KNOTS = 4; // they are the number's only values, with nothing between them

const keyOf = (row) => JSON.stringify(row?.feature);
const asRow = ([value, positives, negatives, logOdds, words]) => ({ value, positives, negatives, logOdds, words });

function featureList({ features, matches }, search, selected, select) {
  if (!features.length) return empty(search ? "No feature has that in its name." : "Nothing learned yet.");
  const shown = features.slice(0, FEATURES_SHOWN);
  const names = featureNames(shown.map((row) => row.feature));
  const rows = shown.map((row, index) =>
    html(
      "button",
      { class: "bar-row", "aria-pressed": keyOf(row) === keyOf(selected), "data-key": keyOf(row), onclick: () => select(row) },
      names[index],
      bar(0, row.effect / (shown[0].effect || 1), "model"),
      html("span", { class: "number" }, row.effect.toFixed(2)),
      html("span", { class: "number support presence" }, row.presence < 0.01 ? percent(row.presence) : `${whole(100 * row.presence)}%`),
    ),
  );
  const head = html("div", { class: "bar-row head" }, html("span", {}, "Feature"), html("span", { class: "number" }, "Effect"), html("span", { class: "number" }, "Present"));
  const more = matches > shown.length ? caption(`The strongest ${shown.length} of ${whole(matches)}. Search for the others.`) : null;
  return [head, html("div", { class: "bars" }, rows), more];
}

function featureWeights(detail, search, symmetric, width) {
  const [knots, values] = [detail.curve.map(asRow), detail.values.map(asRow)];
  if (detail.cells.length) return [...pairMap(detail, width), valueLists(values, detail, symmetric)];
  if (!knots.length && !detail.value_count) return empty("No weights yet.");
  return [
    knots.length > FEW_KNOTS ? weightCurve(knots, detail.seconds[0], width) : weightBars(knots, knots, symmetric),
    search && detail.value_count && !values.length ? empty("No value has that in it.") : null,
    valueLists(values, detail, symmetric),
  ];
}

// `values` has the strongest and best supported first.
function valueLists(values, { feature, matches: total }, symmetric) {
  const side = (tone) => values.filter((row) => toneOf(row.logOdds) === tone).slice(0, VALUES_SHOWN);
  const [yes, no] = [side("yes"), side("no")];
  const shown = [...yes, ...no].sort((a, b) => b.logOdds - a.logOdds);
  if (total <= FEW_VALUES && !Array.isArray(feature)) return weightBars(shown, shown, symmetric);
  if (!total) return null;
  const list = (tone, rows) =>
    html("div", {}, html("h4", { class: tone }, `Toward ${tone}`), weightBars(rows, shown, symmetric, true) ?? caption("None."));
  const more = `The ${shown.length} strongest of ${whole(total)} values, with thinly counted ones marked down. Search for the others.`;
  return [html("div", { class: Array.isArray(feature) ? "sides long" : "sides" }, list("yes", yes), list("no", no)), total > shown.length ? caption(more) : null];
}

function support(row, symmetric = false) {
  const [yes, no] = [row.positives, row.negatives].map((number) => compact(Math.round(number)));
  return symmetric ? `${yes} agreed, ${no} not` : `${yes} yes, ${no} no`;
}

// The bars are to the scale of `all`.
function weightBars(rows, all, symmetric, oneWay = false) {
  if (!rows.length) return null;
  const length = (row) => (oneWay ? Math.abs(row.logOdds) : row.logOdds);
  const low = Math.min(0, ...all.map(length));
  const span = Math.max(0, ...all.map(length)) - low || 1;
  const names = distinctTexts(valuesOf(rows.map((row) => row.value), 6)).map((name, index) => (rows[index].words ? userText(rows[index].words, rows[index].words) : name));
  const line = (row, index) =>
    html(
      "div",
      { class: "bar-row by-value" },
      names[index],
      bar(-low / span, (length(row) - low) / span, toneOf(row.logOdds)),
      html("span", { class: "number" }, signed(row.logOdds)),
      html("span", { class: "number support" }, support(row, symmetric)),
    );
  return html("div", { class: "bars", tabindex: 0 }, rows.map(line));
}

// `seconds` are in the feature's unit, if it is a duration.
const labelsOf = (values, seconds) =>
  valuesOf(values).map((text, index) => (seconds && typeof values[index] === "number" ? duration(values[index] * seconds) : text));

function weightCurve(knots, seconds, width) {
  const [values, weights] = [knots.map((knot) => knot.value), knots.map((knot) => knot.logOdds)];
  const labels = labelsOf(values, seconds);
  const hints = knots.map((knot, index) => {
    const beyond = index === 0 ? " or less" : index === knots.length - 1 ? " or more" : "";
    return `${knot.words ?? labels[index] + beyond}: ${signed(knot.logOdds)} (${support(knot)})`;
  });
  const dots = (tone) => ({ values: weights.map((weight) => (toneOf(weight) === tone ? weight : null)), tone, mark: "dots" });
  const series = [{ values: weights, tone: "baseline", mark: "area" }, dots("yes"), dots("no")];
  const y = { name: "log-odds", scale: { range: uPlot.rangeNum(Math.min(-0.05, ...weights), Math.max(0.05, ...weights), 0.1, true) } };
  const tails = html("p", { class: "tails" }, html("span", {}, hints[0]), html("span", {}, hints.at(-1)));
  return [tails, plot("weights", { ...valueAxis(values, labels, seconds, width - 90), y, series, hints, height: 280 })];
}

// A heavy tail would squeeze nearly all knots into one corner, so there the knots are spaced evenly.
function valueAxis(values, labels, seconds, width) {
  const [range, last] = [values.at(-1) - values[0], values.length - 1];
  const [quarter, middle] = [Math.floor(values.length / 4), (values[values.length >> 1] - values[0]) / range];
  const space = 30 + 7 * Math.max(...labels.map((label) => label.length));
  const isPlain = range > 1e-3 * Math.abs(values[0]) && range > 1e-6 && range < 1e12; // or no tick could be written
  if (isPlain && Math.min(middle, 1 - middle) >= 0.1 && values.at(-1 - quarter) - values[quarter] >= range / 5) {
    const [size, unit] = seconds ? unitOf(range * seconds) : [];
    const at = seconds ? values.map((value) => (value * seconds) / size) : values;
    return { at, x: { name: seconds ? `${unit}s` : "value", label: (tick) => valueOf(tick).replace("-", "−"), space } };
  }
  const gaps = Math.max(1, Math.min(last, Math.floor(width / space)));
  const ticks = Array.from({ length: gaps + 1 }, (_, tick) => Math.round((tick * last) / gaps));
  return { at: values.map((_, index) => index), x: { name: "not to scale", ticks, label: (index) => labels[index], space: 1 } };
}

// A pair's values on one side: numbers in order, then the others.
function levelsOf(cells, side) {
  const levels = [...new Set(cells.map((cell) => cell.value[side]))];
  const numbers = levels.filter((level) => typeof level === "number").sort((a, b) => a - b);
  return [...numbers, ...levels.filter((level) => typeof level !== "number").sort()];
}

// The model shares each event among the cells around its numbers, so a cell's counts are of no one value.
function pairMap({ feature, seconds, cells: listed }, width) {
  const [[down, across], cells, hints] = [feature.map(titleOf), listed.map(asRow), []];
  const [first, second] = [levelsOf(cells, 0).reverse(), levelsOf(cells, 1)];
  const [rows, columns] = [labelsOf(first, seconds[0]), labelsOf(second, seconds[1])];
  const byValue = new Map(cells.map((cell) => [JSON.stringify(cell.value), cell]));
  const strongest = Math.max(0.5, ...cells.map((cell) => Math.abs(cell.logOdds)));
  const hasRoom = (width - 80) / columns.length >= 46; // for a figure in each cell
  const square = (i, j) => {
    const cell = byValue.get(JSON.stringify([first[i], second[j]]));
    const figures = cell ? `${signed(cell.logOdds)} (about ${support(cell)}, at and around these values)` : "not seen";
    const exact = (value, side, label) => (seconds[side] ? label : valueOf(value, 15));
    hints.push(`${down} = ${exact(first[i], 0, rows[i])}, ${across} = ${exact(second[j], 1, columns[j])}: ${figures}`);
    const element = html("td", { class: "mark" }, cell && hasRoom ? signed(cell.logOdds) : null);
    const tint = cell ? ((hasRoom ? 50 : 100) * Math.abs(cell.logOdds)) / strongest : 0; // lighter under text
    element.style.background = `color-mix(in srgb, var(--${toneOf(cell?.logOdds)}) ${tint}%, var(--card))`;
    return element;
  };
  const [rowNames, columnNames] = [distinctTexts(rows), distinctTexts(columns)];
  const map = html(
    "table",
    { class: hasRoom ? "map" : "map dense" },
    rowNames.map((name, i) => html("tr", {}, html("th", { scope: "row" }, name), columns.map((_, j) => square(i, j)))),
    html("tr", {}, html("td"), columnNames.map((name) => html("th", { scope: "col" }, name))),
  );
  const axes = caption("What the two add together, beyond what each adds alone. Rows: ", userText(down), ". Columns: ", userText(across), ".");
  return [explorable("map", html("div", { class: "scroll" }, map), hints, columns.length), axes];
}

function duplicateList(duplicates) {
  if (!duplicates.length) return caption("None found.");
  return table(
    [{ name: "Feature" }, { name: "Its twin" }, { name: "Correlation", number: true }],
    duplicates.map(([one, other, correlation]) => [...featureNames([one, other]), correlation.toFixed(2)]),
  );
}
