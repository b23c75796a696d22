// What has it learned?

const keyOf = (row) => JSON.stringify(row?.feature);

function featureList({ features, total, selected }, select) {
  if (!features.length) return empty("Nothing learned yet.");
  const strongest = features[0].strength || 1;
  const rows = features.map((row) => {
    const { feature, strength } = row;
    const key = keyOf(row);
    const button = html(
      "button",
      { class: "bar-row", "aria-pressed": key === selected, "data-key": key },
      userText(nameOf(feature)),
      bar(0, strength / strongest, "model"),
      html("span", { class: "number" }, strength.toFixed(2)),
    );
    button.addEventListener("click", () => select(row));
    return button;
  });
  const more = total > features.length ? caption(`The strongest ${features.length} of ${whole(total)}.`) : null;
  return [html("div", { class: "bars", tabindex: -1 }, rows), more];
}

function featureWeights({ detail, symmetric }, width) {
  if (!detail || !(detail.curve.length || detail.values.length)) return empty("No weights yet.");
  const among = `${detail.complete ? "" : "the first "}${whole(detail.values_read)}`;
  const cut = !detail.complete || detail.values_read > detail.values.length;
  return [
    detail.curve.length ? weightCurve(detail.curve, width) : null,
    detail.values.length ? weightBars(detail.values, symmetric) : null,
    cut && detail.values.length ? caption(`The ${detail.values.length} most telling of ${among} values.`) : null,
  ];
}

function support(row, symmetric = false) {
  const [yes, no] = [row.positives, row.negatives].map((number) => compact(Math.round(number)));
  return symmetric ? `${yes} agreed, ${no} not` : `${yes} yes, ${no} no`;
}

function weightBars(rows, symmetric) {
  const low = Math.min(0, ...rows.map((row) => row.log_odds));
  const span = Math.max(0, ...rows.map((row) => row.log_odds)) - low || 1;
  const line = (row) =>
    html(
      "div",
      { class: "bar-row by-value" },
      userText(valueOf(row.value)),
      bar(-low / span, (row.log_odds - low) / span, toneOf(row.log_odds)),
      html("span", { class: "number" }, signed(row.log_odds)),
      html("span", { class: "number support" }, support(row, symmetric)),
    );
  return html("div", { class: "bars" }, rows.map(line));
}

function weightCurve(knots, width) {
  const values = knots.map((knot) => knot.value);
  const weights = knots.map((knot) => knot.log_odds);
  const { scale, positions, name } = valueAxis(values, width / 90);
  const y = linearScale(Math.min(-0.05, ...weights), Math.max(0.05, ...weights), 5, short, true);
  const plot = new Plot({ width, height: 300, x: scale, y, xName: name, yName: "log-odds" });
  const points = positions.map((position, index) => [position, weights[index]]);
  const crossed = withZeroCrossings(points);
  plot.area(crossed.map(([x, weight]) => [x, Math.max(weight, 0)]), "yes");
  plot.area(crossed.map(([x, weight]) => [x, Math.min(weight, 0)]), "no");
  plot.line(points, "muted");
  knots.forEach((knot, index) => {
    const hint = `${knot.value}: ${signed(knot.log_odds)} (${support(knot)})`;
    plot.dot(points[index], 4, `dot ${toneOf(knot.log_odds)}`, hint);
  });
  return plot.element;
}

// A heavy tail would squeeze nearly all knots into one corner, so there the knots are spaced evenly.
function valueAxis(values, tickCount) {
  const range = values.at(-1) - values[0];
  const quarter = Math.floor(values.length / 4);
  if (Number.isFinite(range) && values.at(-1 - quarter) - values[quarter] >= range / 5) {
    const label = (tick) => String(tick).replace("-", "−");
    return { scale: linearScale(values[0], values.at(-1), tickCount, label), positions: values, name: "value" };
  }
  const positions = values.map((_, index) => index);
  const scale = linearScale(0, values.length - 1, tickCount, (index) => valueOf(values[index]));
  scale.ticks = scale.ticks.filter(Number.isInteger);
  return { scale, positions, name: "value (not to scale)" };
}

function withZeroCrossings(points) {
  return points.flatMap(([x, y], index) => {
    const [lastX, lastY] = points[index - 1] ?? [x, y];
    return lastY * y < 0 ? [[lastX + ((x - lastX) * lastY) / (lastY - y), 0], [x, y]] : [[x, y]];
  });
}

function duplicateList(duplicates) {
  if (!duplicates.length) return empty("None found.");
  return table(
    [{ name: "Features" }, { name: "Correlation", number: true }],
    duplicates.map(([one, other, correlation]) => [
      html("div", {}, userText(nameOf(one)), userText(nameOf(other))),
      correlation.toFixed(2),
    ]),
  );
}

function scoreTable(scores) {
  if (!scores.length) return empty("No scores yet.");
  const reason = ({ feature, value, log_odds }) =>
    html(
      "span",
      { class: "reason" },
      html("b", { class: toneOf(log_odds) }, signed(log_odds)),
      userText(`${nameOf(feature)} = ${valueOf(value)}`),
    );
  const label = (score) => (score.label ? "yes" : "no");
  return table(
    [{ name: "Id" }, { name: "Probability" }, { name: "Label" }, { name: "Reasons" }],
    scores.map((score) => [
      userText(score.id ?? "–"),
      gauge(score.probability),
      score.label == null ? html("span", { class: "muted" }, "–") : html("span", { class: label(score) }, label(score)),
      html("div", { class: "reasons" }, score.reasons.map(reason)),
    ]),
  );
}
