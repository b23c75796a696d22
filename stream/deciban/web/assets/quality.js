// Are the probabilities good?

const NO_LABELS = "No labels yet. This fills in as outcomes arrive.";

function lossPlot({ history, live }, width) {
  if (!history.length) return empty(NO_LABELS);
  const model = history.map((point) => [point.labels, point.log_loss]);
  const baseline = history.map((point) => [point.labels, point.base_rate_log_loss]);
  const top = Math.max(...[...model, ...baseline].map(([, value]) => value));
  const plot = new Plot({
    width,
    height: 230,
    x: linearScale(0, history.at(-1).labels, width / 110, compact),
    y: linearScale(0, top, 4, short, true),
    xName: live ? `labels since ${moment(history[0].time)}` : "labels",
    yName: "log loss",
  });
  plot.area(model, "model");
  plot.line(baseline, "baseline");
  plot.line(model, "model");
  history.forEach((point, index) => {
    const when = live ? `${moment(point.time)}, ` : "";
    const hint = `${when}${whole(point.labels)} labels: ${loss(point.log_loss)} (base rate ${loss(point.base_rate_log_loss)})`;
    const last = index === history.length - 1;
    plot.dot(model[index], last ? 4 : 6, last ? "dot model" : "hint model", hint);
  });
  const key = (tone, name) => html("span", {}, html("i", { class: tone }), name);
  return [html("div", { class: "legend" }, key("model", "deciban"), key("baseline", "base rate")), plot.element];
}

function calibrationPlot(summary, width) {
  if (!summary) return empty(NO_LABELS);
  const bins = summary.calibration;
  const scale = oddsScale(bins[0].predicted, bins.at(-1).predicted);
  const plot = new Plot({ width, height: 250, x: scale, y: scale, xName: "predicted", yName: "observed" });
  plot.line([[scale.from, scale.from], [scale.to, scale.to]], "baseline");
  const largest = Math.max(...bins.map((bin) => bin.labels));
  for (const bin of bins) {
    const hint = `${whole(bin.labels)} labels: predicted ${percent(bin.predicted)}, observed ${percent(bin.observed)}`;
    plot.dot([bin.predicted, bin.observed], 3 + 5 * Math.sqrt(bin.labels / largest), "dot model", hint);
  }
  return plot.element;
}

function thresholdTable(rows) {
  if (!rows.length) return empty("No probability reached 0.1%.");
  const names = ["Threshold", "Flagged", "True positives", "Precision", "Recall"];
  return table(
    names.map((name, index) => ({ name, number: index > 0 })),
    rows.map((row) => [
      `${short(100 * row.threshold)}%`,
      whole(row.flagged),
      whole(row.true_positives),
      percent(row.precision),
      row.recall == null ? "–" : percent(row.recall),
    ]),
  );
}

function moment(seconds) {
  const date = new Date(1000 * seconds);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { timeStyle: "short", dateStyle: today ? undefined : "medium" });
}
