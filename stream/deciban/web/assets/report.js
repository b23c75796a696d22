// What only a report has: exact metrics, the choice of a threshold, and how the file was read.

const CURVE_STEPS = 200;

function verdict({ headline, doubts }) {
  return html(
    "section",
    { class: "verdict" },
    headline.map(({ tone, lead, words }) => html("div", { class: "finding" }, html("b", { class: tone }, lead), ` ${words}`)),
    doubts.length ? html("h3", { class: "warn" }, "Before you trust these figures") : null,
    !doubts.length && headline[0].tone === "good" ? html("h3", { class: "muted" }, "Nothing was found that makes these figures doubtful.") : null,
    html("ul", {}, doubts.map((words) => html("li", {}, words[0].toUpperCase(), words.slice(1)))),
  );
}

function groundwork({ findings, warmed_up, warm_up }) {
  const warmUp = `The headline figures, the calibration and the thresholds leave out the first ${plural(warm_up, "label")}, scored while the model warmed up.`;
  const lines = warmed_up ? [warmUp, ...findings] : findings;
  return lines.length ? lines.map((words) => html("p", { class: "line" }, words)) : caption("Every label counts.");
}

function rankingPlot({ periods }) {
  if (!periods.length) return empty("It needs both classes.");
  const { when, ...course } = courseOf(periods, periods.map((period) => period.labels), "labels");
  const values = periods.map((period) => period.roc_auc);
  const series = [
    { name: "deciban", values, tone: "model", mark: "line" },
    { name: "chance", values: values.map(() => 0.5), tone: "baseline", mark: "dashed" },
  ];
  const hints = periods.map((period, index) => `${when(index)}: ${period.roc_auc.toFixed(2)} on ${plural(period.labels - (periods[index - 1]?.labels ?? 0), "label")}`);
  const y = { name: "ROC AUC", scale: { range: [Math.min(0.4, ...values), 1] } };
  return plot("ranking", { ...course, y, series, hints, height: 190 });
}

function reportTiles({ metrics, warmed_up }) {
  const area = (value) => (value == null ? "–" : value.toFixed(4));
  const shown = warmed_up ?? metrics;
  const rate = shown.base_rate;
  const tiles = [
    [tile("Labels", count(shown.labels), `${percent(rate)} positive`), count(metrics.labels)],
    [lossTile(shown), loss(metrics.log_loss)],
    [tile("ROC AUC", area(shown.roc_auc), "0.5 is chance"), area(metrics.roc_auc)],
    [tile("PR AUC", area(shown.pr_auc), `${short(rate)} is chance`), area(metrics.pr_auc)],
    [tile("Brier score", loss(shown.brier), "mean squared error"), loss(metrics.brier)],
    [tile("Calibration error", percent(shown.calibration_error), "over ten bins"), percent(metrics.calibration_error)],
  ];
  return tiles.map(([element, wholeFile]) => fill(element, {}, warmed_up ? [html("div", { class: "detail" }, `whole file ${wholeFile}`)] : []));
}

function pointsOf({ curve: { thresholds, flagged, caught, labels, positives }, events_a_day: daily }) {
  return thresholds.map((threshold, index) => ({
    threshold,
    below: thresholds[index + 1] ?? 0,
    flagged: flagged[index],
    caught: caught[index],
    budget: flagged[index] / labels,
    daily: (daily * flagged[index]) / labels,
    precision: caught[index] / flagged[index],
    recall: positives ? caught[index] / positives : 0,
  }));
}

// The shortest decimal, of four digits or more, that flags the same events.
function thresholdOf({ threshold, below }) {
  for (let digits = 4; digits < 16 && threshold > 0; digits++) {
    const unit = 10 ** (Math.floor(Math.log10(threshold)) + 1 - digits);
    const cut = Number((Math.floor(threshold / unit) * unit).toPrecision(digits));
    if (cut > below && cut <= threshold) return String(cut);
  }
  return String(threshold);
}

const ROUNDING = 1e-12;
const GOALS = {
  // Of the thresholds that catch the most, the highest.
  precision: (points, goal) =>
    points.reduce((best, point) => (point.precision >= goal - ROUNDING && point.caught > (best?.caught ?? 0) ? point : best), null),
  budget: (points, goal) => points.findLast((point) => point.budget <= goal + ROUNDING),
};

const outcomeOf = (point) =>
  `A threshold of ${thresholdOf(point)} flags ${whole(point.flagged)} events (${percent(point.budget)}${point.daily ? `, about ${rough(point.daily)} alerts a day` : ""}) and catches ` +
  `${whole(point.caught)}: precision ${percent(point.precision)}, recall ${percent(point.recall)}.`;

function answerTo(points, goal, typed) {
  const share = Number(typed.replace("%", "").replace(",", ".")) / 100;
  if (!(share > 0 && share <= 1)) return { words: "Enter a percentage above 0, up to 100." };
  const point = GOALS[goal](points, share);
  const none = goal === "budget" ? "Even the highest threshold flags more than that." : "No threshold reaches that precision.";
  return { point, words: point ? outcomeOf(point) : none };
}

// The first point at or past each of so many even steps of recall.
function byRecall(points, steps) {
  const goals = Array.from({ length: steps }, (_, step) => (step + 1) / steps - ROUNDING);
  return [...new Set(goals.map((goal) => points.find((point) => point.recall >= goal)))].filter(Boolean);
}

function precisionRecallPlot(points, chosen) {
  const even = byRecall(points, CURVE_STEPS);
  if (!even.length) return empty("There is no yes to catch.");
  const shown = [...even.filter((point) => point.recall !== chosen?.recall), ...(chosen ? [chosen] : [])].sort((a, b) => a.recall - b.recall);
  const series = [
    { values: shown.map(() => points.at(-1).precision), tone: "baseline", mark: "dashed" },
    { values: shown.map((point) => point.precision), tone: "model", mark: "line" },
    { values: shown.map((point) => (point === chosen ? point.precision : null)), tone: "yes", mark: "chosen" },
  ];
  const at = shown.map((point) => point.recall);
  return plot("precision", { at, x: shareAxis("recall"), y: shareAxis("precision"), series, hints: shown.map(outcomeOf), height: 280 });
}

function thresholdTable(points) {
  const isDaily = points[0].daily > 0;
  return table(
    ["Threshold", isDaily ? "A day" : "Flagged", "Caught", "Precision", "Recall"].map((name, index) => ({ name, number: index > 0 })),
    byRecall(points, 10).map((point) => [
      thresholdOf(point),
      isDaily ? rough(point.daily) : whole(point.flagged),
      whole(point.caught),
      percent(point.precision),
      percent(point.recall),
    ]),
  );
}

function columnTable(columns) {
  if (!columns.length) return caption("Each field was read by its JSON type.");
  const names = distinctTexts(columns.map((column) => nameOf(column.name)));
  return table(
    [{ name: "Column" }, { name: "Read as" }],
    columns.map(({ read_as, note }, index) => [names[index], [read_as, note ? muted(`: ${note}`) : null]]),
  );
}

function leftOutTable({ left_out, row_word }) {
  if (!left_out.length) return caption("Nothing.");
  const places = ({ rows, count }) => (rows.length ? `${row_word}${rows.length > 1 ? "s" : ""} ${rows.join(", ")}${count > rows.length ? ", …" : ""}` : "");
  return table(
    [{ name: "What, and where" }, { name: "Count", number: true }],
    left_out.map((each) => [[html("div", {}, each.what), muted(places(each))], whole(each.count)]),
  );
}

// A report has every feature and value in it, and searches them as the server does.
const spelled = (item) => (Array.isArray(item) ? item.map(spelled).join(" ") : String(item ?? "missing").toLowerCase());

function matcher(search) {
  const terms = search.toLowerCase().split(/\sx\s|[×…,;"()]/).map((term) => term.trim());
  return (item) => terms.every((term) => spelled(item).includes(term));
}

function reportSource({ model, report }) {
  return {
    features(search) {
      const features = model.features.filter((row) => matcher(search)([row.feature, titleOf(row.feature)]));
      return { ...model, features, matches: features.length };
    },
    feature(row, search) {
      const detail = report.details.find((each) => keyOf(each) === keyOf(row));
      const matches = matcher(search);
      const values = detail.values.filter(([value, , , , words]) => matches(words ?? value));
      return { ...detail, values, matches: values.length };
    },
  };
}
