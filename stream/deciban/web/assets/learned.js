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
  const names = distinctTexts(shown.map((row) => nameOf(row.feature)));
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
  if (detail.cells.length) return [...pairMap(detail.feature, detail.cells.map(asRow), width), valueLists(values, detail.matches, symmetric)];
  if (!knots.length && !detail.value_count) return empty("No weights yet.");
  return [
    knots.length > FEW_KNOTS ? weightCurve(knots, width) : weightBars(knots, knots, symmetric),
    search && detail.value_count && !values.length ? empty("No value has that in it.") : null,
    valueLists(values, detail.matches, symmetric),
  ];
}

// `values` has the strongest and best supported first.
function valueLists(values, total, symmetric) {
  const side = (tone) => values.filter((row) => toneOf(row.logOdds) === tone).slice(0, VALUES_SHOWN);
  const [yes, no] = [side("yes"), side("no")];
  const shown = [...yes, ...no].sort((a, b) => b.logOdds - a.logOdds);
  if (total <= FEW_VALUES) return weightBars(shown, shown, symmetric);
  const list = (tone, rows) =>
    html("div", {}, html("h4", { class: tone }, `Toward ${tone}`), weightBars(rows, shown, symmetric, true) ?? caption("None."));
  const more = `The ${shown.length} strongest of ${whole(total)} values, with thinly counted ones marked down. Search for the others.`;
  return [html("div", { class: "sides" }, list("yes", yes), list("no", no)), total > shown.length ? caption(more) : null];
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
  const names = distinctTexts(valuesOf(rows.map((row) => row.value), 6).map((text, index) => (rows[index].words ? `${text} (${rows[index].words})` : text)));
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

function weightCurve(knots, width) {
  const values = knots.map((knot) => knot.value);
  const weights = knots.map((knot) => knot.logOdds);
  const labels = valuesOf(values);
  const { scale, positions, name } = valueAxis(values, labels, width - 72);
  const y = linearScale(Math.min(-0.05, ...weights), Math.max(0.05, ...weights), 5, short, true);
  const plot = new Plot({ width, height: 300, x: scale, y, xName: name, yName: "log-odds" });
  const points = positions.map((position, index) => [position, weights[index]]);
  const crossed = withZeroCrossings(points);
  plot.area(crossed.map(([x, weight]) => [x, Math.max(weight, 0)]), "yes");
  plot.area(crossed.map(([x, weight]) => [x, Math.min(weight, 0)]), "no");
  plot.line(points, "muted");
  const figures = (index) => {
    const beyond = index === 0 ? " or less" : index === knots.length - 1 ? " or more" : "";
    const words = knots[index].words ? ` (${knots[index].words})` : "";
    return `${labels[index]}${beyond}${words}: ${signed(weights[index])} (${support(knots[index])})`;
  };
  points.forEach((point, index) => plot.dot(point, 4, `dot ${toneOf(weights[index])}`, figures(index)));
  const tails = html("p", { class: "tails" }, html("span", {}, figures(0)), html("span", {}, figures(knots.length - 1)));
  return [tails, explorable("weights", plot.element)];
}

// A heavy tail would squeeze nearly all knots into one corner, so there the knots are spaced evenly.
function valueAxis(values, labels, width) {
  const [range, last] = [values.at(-1) - values[0], values.length - 1];
  const quarter = Math.floor(values.length / 4);
  const room = width / (30 + 7 * Math.max(...labels.map((label) => label.length)));
  if (Number.isFinite(range) && values.at(-1 - quarter) - values[quarter] >= range / 5) {
    const label = (tick) => String(tick).replace("-", "−");
    return { scale: linearScale(values[0], values.at(-1), 0.7 * room, label), positions: values, name: "value" };
  }
  const gaps = Math.max(1, Math.min(last, Math.floor(0.8 * room)));
  const ticks = Array.from({ length: gaps + 1 }, (_, tick) => Math.round((tick * last) / gaps));
  const scale = { at: (index) => index / last, ticks, label: (index) => labels[index] };
  return { scale, positions: values.map((_, index) => index), name: "value (not to scale)" };
}

function withZeroCrossings(points) {
  return points.flatMap(([x, y], index) => {
    const [lastX, lastY] = points[index - 1] ?? [x, y];
    return lastY * y < 0 ? [[lastX + ((x - lastX) * lastY) / (lastY - y), 0], [x, y]] : [[x, y]];
  });
}

// A pair's values on one side: numbers in order, then the others.
function levelsOf(cells, side) {
  const levels = [...new Set(cells.map((cell) => cell.value[side]))];
  const numbers = levels.filter((level) => typeof level === "number").sort((a, b) => a - b);
  return [...numbers, ...levels.filter((level) => typeof level !== "number").sort()];
}

function pairMap(feature, cells, width) {
  const [down, across] = feature.map(nameOf);
  const [first, second] = [levelsOf(cells, 0).reverse(), levelsOf(cells, 1)];
  const [rows, columns] = [valuesOf(first, 3), valuesOf(second, 3)];
  const byValue = new Map(cells.map((cell) => [JSON.stringify(cell.value), cell]));
  const strongest = Math.max(0.5, ...cells.map((cell) => Math.abs(cell.logOdds)));
  const hasRoom = (width - 80) / columns.length >= 46; // for a figure in each cell
  const square = (i, j) => {
    const cell = byValue.get(JSON.stringify([first[i], second[j]]));
    const figures = cell ? `${signed(cell.logOdds)} (${support(cell)})` : "not seen";
    const hint = `${cell?.words ?? `${down} = ${rows[i]}, ${across} = ${columns[j]}`}: ${figures}`;
    const element = html("td", { "data-hint": hint }, cell && hasRoom ? signed(cell.logOdds) : null);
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
  return [explorable("map", html("div", { class: "scroll" }, map), columns.length), axes];
}

function duplicateList(duplicates) {
  if (!duplicates.length) return caption("None found.");
  return table(
    [{ name: "Feature" }, { name: "Its twin" }, { name: "Correlation", number: true }],
    duplicates.map(([one, other, correlation]) => [...distinctTexts([nameOf(one), nameOf(other)]), correlation.toFixed(2)]),
  );
}
