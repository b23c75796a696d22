// Is it working? The headline figures.

function tile(name, figure, detail, { tone = "", trend = [] } = {}) {
  return html(
    "div",
    { class: "tile" },
    html("div", { class: "name" }, name),
    html("div", { class: `figure ${tone}` }, figure),
    html("div", { class: "detail" }, detail),
    sparkline(trend),
  );
}

function lossTile(summary) {
  if (!summary) return tile("Log loss", "–", "no labels yet");
  const { log_loss: ours, base_rate_log_loss: base, labels, positives } = summary;
  if (positives === 0 || positives === labels) return tile("Log loss", loss(ours), "only one class seen", { tone: "warn" });
  return tile("Log loss", loss(ours), `base rate ${loss(base)}`, { tone: ours <= base ? "" : "warn" });
}

function liveTiles({ live, counts, rejects, quality, model }) {
  const rate = live.rates.at(-1);
  const causes = Object.entries(rejects).sort(([, a], [, b]) => b - a);
  const rejected = causes.reduce((sum, [, number]) => sum + number, 0);
  return [
    tile("Events a second", rate == null ? "–" : compact(rate), `${count(counts.events)} since start`, { trend: live.rates }),
    live.lag == null
      ? tile("Lag", "–", "not known for this input")
      : tile("Lag", compact(live.lag), "records waiting", { trend: live.lags }),
    lossTile(quality),
    quality
      ? tile("Calibration error", percent(quality.calibration_error), `last ${whole(quality.labels)} labels`)
      : tile("Calibration error", "–", "no labels yet"),
    tile("Labels learned", count(model.labels), `${count(live.open_cases)} cases open`),
    tile("Rejected", count(rejected), rejected ? `mostly ${wordsOf(causes[0][0])}` : "no bad records", { tone: rejected ? "warn" : "" }),
  ];
}

function reportTiles({ report: { metrics }, quality }) {
  const area = (value) => (value == null ? "–" : value.toFixed(4));
  const share = percent(metrics.positives / metrics.labels);
  return [
    tile("Labels", count(metrics.labels), `${share} positive`),
    lossTile(quality),
    tile("ROC AUC", area(metrics.roc_auc), "0.5 is chance"),
    tile("PR AUC", area(metrics.pr_auc), `${short(metrics.positives / metrics.labels)} is chance`),
    tile("Brier score", loss(metrics.brier), "mean squared error"),
    tile("Calibration error", percent(metrics.calibration_error), "over ten bins"),
  ];
}

const wordsOf = (code) => code.replaceAll("_", " ");

function smallPrint({ counts, rejects, model, report }) {
  const figures = [
    ...Object.entries(counts).map(([name, number]) => [wordsOf(name), number]),
    ...Object.entries(rejects).map(([cause, number]) => [`rejected, ${wordsOf(cause)}`, number]),
    ["values in the model", model.size],
    ["values evicted", model.evictions],
  ].filter(([, number]) => number > 0).map(([name, number]) => [name, whole(number)]);
  if (report) figures.push(["log loss of repeating the last label", loss(report.metrics.last_label_log_loss)]);
  return figures.map(([name, figure]) => html("span", {}, `${name}: `, html("b", {}, figure)));
}
