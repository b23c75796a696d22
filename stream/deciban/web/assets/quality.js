// Are the probabilities good?

const FEWEST_OF_A_CLASS = 5;
const FEWEST_FOR_A_LOSS = 10;
const MOST_OVER_MEDIAN = 5; // past this, as in the warm-up of a rare class, a linear axis would flatten the rest

// Quality is measured by this process, whatever the model had learned before it.
function noLabels(model) {
  if (!model?.labels) return empty("No labels yet. This fills in as outcomes arrive.");
  return empty(`The model has learned ${plural(model.labels, "label")}, but this worker has had none since it started.`);
}

function lossPlot({ history, model }) {
  if (!history.length) return noLabels(model);
  const sums = history.map((point, index) => {
    const [labels, positives] = ["labels", "positives"].map((name) => point[name] - (history[index - 1]?.[name] ?? 0));
    return { time: point.time, labels, positives, own: labels * point.log_loss, base: labels * point.base_rate_log_loss };
  });
  // With hardly any of the rarer class, a span's loss tells only whether it had one.
  const rarer = ({ labels, positives }) => Math.min(positives, labels - positives);
  const enough = Math.min(FEWEST_FOR_A_LOSS, rarer(history.at(-1)) / 10);
  const spans = pooledSpans(sums, (span) => rarer(span) >= enough);
  const [own, base] = ["own", "base"].map((name) => spans.map((span) => span[name] / span.labels));
  const { when, ...course } = courseOf(spans, cumulative(spans.map((span) => span.labels)), "labels");
  const median = own.toSorted((a, b) => a - b)[own.length >> 1];
  const isPeaked = Math.max(...own) > MOST_OVER_MEDIAN * median;
  const shown = (losses) => losses.map((each) => (isPeaked ? Math.max(each, median / 10, 1e-4) : each));
  const series = [
    { name: "deciban", values: shown(own), tone: "model", mark: "area" },
    { name: "base rate", values: shown(base), tone: "baseline", mark: "dashed" },
  ];
  const hints = spans.map((span, index) => `${when(index)}: ${loss(own[index])} on ${plural(span.labels, "label")} (base rate ${loss(base[index])})`);
  return plot("loss", { ...course, y: { name: "log loss", scale: isPeaked ? { distr: 3 } : fromZero }, series, hints });
}

function calibrationPlot({ quality, report, model }) {
  if (!quality && !report) return noLabels(model);
  const bins = pooled((report ?? quality).calibration);
  const shares = bins.flatMap((bin) => [bin.predicted, bin.observed]).filter((share) => share > 0 && share < 1);
  const { place, ...axis } = oddsAxis(Math.min(...shares), Math.max(...shares));
  const each = (share, tone, mark) => ({ values: bins.map((bin) => place(share(bin))), tone, mark });
  const series = [
    each((bin) => margin(bin)[1], "model", "edge"),
    each((bin) => margin(bin)[0], "model", "edge"),
    each((bin) => bin.predicted, "baseline", "dashed"),
    each((bin) => bin.observed, "model", "dots"),
  ];
  const hints = bins.map((bin) => `${whole(bin.labels)} labels: predicted ${percent(bin.predicted)}, observed ${percent(bin.observed)}`);
  const [x, y] = ["predicted", "observed"].map((name) => ({ ...axis, name, space: 1 }));
  return plot("calibration", { at: series[2].values, x, y, series, hints, height: 240 });
}

// A bin with hardly any of one class says nothing about its odds, so it joins its neighbours.
function pooled(bins) {
  const rarer = (bin, share) => bin.labels * Math.min(share, 1 - share);
  const isThin = (bin) => Math.max(rarer(bin, bin.predicted), rarer(bin, bin.observed)) < FEWEST_OF_A_CLASS;
  const join = (one, other) => {
    const labels = one.labels + other.labels;
    const mean = (name) => (one.labels * one[name] + other.labels * other[name]) / labels;
    return { labels, predicted: mean("predicted"), observed: mean("observed") };
  };
  // Each half pools from its end inward, so that a sure no is never averaged with a sure yes.
  const pool = (half) =>
    half.reduce((done, bin) => {
      const last = done.at(-1);
      return last && isThin(last) ? [...done.slice(0, -1), join(last, bin)] : [...done, bin];
    }, []);
  const low = bins.filter((bin) => bin.predicted <= 0.5);
  return [...pool(low), ...pool(bins.slice(low.length).reverse()).reverse()];
}

// Wilson's 95% interval for the observed share.
function margin({ labels, observed }) {
  const z = 1.96;
  const spread = z * Math.sqrt(labels * observed * (1 - observed) + (z * z) / 4);
  return [-spread, spread].map((side) => (labels * observed + (z * z) / 2 + side) / (labels + z * z));
}
