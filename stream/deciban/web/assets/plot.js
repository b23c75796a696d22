// Plots, drawn by uPlot. An axis has a `name`, and may have a `scale`, `ticks` and a `label` for each tick.

const FONT = "11.5px system-ui, sans-serif";
const darkness = matchMedia("(prefers-color-scheme: dark)");
const colour = (tone) => getComputedStyle(document.body).getPropertyValue(`--${tone}`);

// A series has `values`, a `tone`, and a `mark`. One with a `name` is in the legend.
function plot(name, { at, x, y, series, hints, height = 220 }) {
  const drawing = Object.assign(html("deciban-plot", { role: "img", "aria-label": `${y.name} by ${x.name}` }), {
    spec: { at, x, y, series, height },
  });
  const keys = series.filter((each) => each.name).map((each) => html("span", {}, html("i", { class: `${each.tone} ${each.mark}` }), each.name));
  return [keys.length > 1 ? html("div", { class: "legend" }, keys) : null, explorable(name, drawing, hints)];
}

function seriesOf({ tone, mark }) {
  const [stroke, hidden] = [colour(tone), { show: false }];
  const dots = { show: true, size: mark === "chosen" ? 12 : 7, fill: stroke };
  const points = { ...dots, show: (chart) => chart.data[0].length < 3 };
  const marks = {
    line: { points },
    area: { points, fill: `${stroke}22` },
    dashed: { dash: [4, 4], width: 1.5, points: hidden },
    edge: { width: 0, points: hidden }, // the first two bound a band
  };
  return { stroke, width: 2, spanGaps: true, ...(marks[mark] ?? { width: 0, points: dots }) };
}

function axisOf({ name, ticks, label = short, space }) {
  const [stroke, grid] = [colour("muted"), { stroke: colour("line"), width: 1 }];
  const values = (chart, splits, axis, room, step) => splits.map((tick) => (tick === null ? "" : label(tick, step)));
  return { label: name, labelFont: FONT, font: FONT, labelSize: 16, stroke, grid, ticks: { ...grid, size: 4 }, values, space, splits: ticks && (() => ticks) };
}

class Plot extends HTMLElement {
  #resizing = new ResizeObserver(() => requestAnimationFrame(() => this.draw()));

  connectedCallback() {
    this.#resizing.observe(this);
    this.draw();
  }

  disconnectedCallback() {
    this.#resizing.disconnect();
    this.chart?.destroy();
    this.chart = this.drawn = null;
  }

  adopt(fresh) {
    this.spec = fresh.spec;
    this.ariaLabel = fresh.ariaLabel;
    this.draw();
  }

  draw() {
    const [{ at, x, y, series, height }, width] = [this.spec, this.clientWidth];
    const look = JSON.stringify([this.spec, width, darkness.matches]);
    if (!width || look === this.drawn) return;
    this.chart?.destroy();
    this.drawn = look;
    const options = {
      width,
      height,
      padding: [8, 24, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), "Etc/UTC"),
      scales: { x: { time: false, ...x.scale }, y: y.scale ?? {} },
      axes: [{ ...axisOf({ space: 80, ...x }), size: 26 }, axisOf({ space: 30, ...y })],
      series: [{}, ...series.map(seriesOf)],
      bands: series[0].mark === "edge" ? [{ series: [1, 2], fill: `${colour(series[0].tone)}22` }] : [],
    };
    this.chart = new uPlot(options, [at, ...series.map((each) => each.values)], this);
  }

  indexAt() {
    return this.chart?.cursor.idx;
  }

  point(index) {
    if (index in this.spec.at) this.chart?.setCursor({ left: this.chart.valToPos(this.spec.at[index], "x"), top: 0 });
  }
}
customElements.define("deciban-plot", Plot);

const fromZero = { range: (chart, low, high) => uPlot.rangeNum(0, high || 1, 0.1, true) };
const shareAxis = (name, scale = { range: [0, 1] }) => ({ name, scale, label: (share) => `${short(100 * share)}%` });

// Even in log-odds, so that 0.1% and 1% lie as far apart as they should. `place` puts a share on it.
function oddsAxis(low, high) {
  const marks = [0.0001, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999];
  const from = marks.findLast((mark) => mark <= Math.min(low, 0.1)) ?? marks[0];
  const to = marks.find((mark) => mark >= Math.max(high, 0.5)) ?? marks.at(-1);
  const place = (share) => ((p) => Math.log(p / (1 - p)))(Math.min(Math.max(share, from), to));
  const shown = marks.filter((mark) => mark >= from && mark <= to);
  const ticks = shown.filter((mark) => shown.length <= 6 || marks.indexOf(mark) % 2 === 0).map(place);
  return { place, ticks, scale: { range: [place(from), place(to)] }, label: (tick) => `${Math.round(1e4 * sigmoid(tick)) / 100}%` };
}

// For spans of a stream: their times if these tell most of them apart, and otherwise the counts in `sofar`.
function courseOf(spans, sofar, noun) {
  const times = spans.map((span) => span.time);
  const isInOrder = times.every((time, index) => time !== null && (index === 0 || time >= times[index - 1]));
  if (!isInOrder || new Set(times).size <= times.length / 2) {
    return { at: sofar, x: { name: noun, label: compact }, when: (index) => `up to ${whole(sofar[index])} ${noun}` };
  }
  const range = times.length > 1 ? undefined : [times[0] - 86400, times[0] + 86400]; // or one point would get years
  const x = { name: "time (UTC)", scale: { time: true, range }, label: tickOfTime, space: 100 };
  return { at: times, x, when: (index) => dateTime(times[index]) };
}

// Joins neighbours, by adding up all but their times, until each `isEnough` and has a time of its own.
function pooledSpans(spans, isEnough) {
  const join = (one, other) => ({ ...Object.fromEntries(Object.keys(one).map((key) => [key, one[key] + other[key]])), time: other.time });
  const isTimed = new Set(spans.map((span) => span.time)).size > 2;
  const pooled = [];
  for (let span of spans) {
    while (pooled.length && (!isEnough(pooled.at(-1)) || (isTimed && pooled.at(-1).time >= span.time))) span = join(pooled.pop(), span);
    pooled.push(span);
  }
  if (pooled.length > 1 && !isEnough(pooled.at(-1))) pooled.push(join(...pooled.splice(-2)));
  return pooled;
}

function sparkline(values) {
  if (values.length < 2) return null;
  const top = Math.max(...values) || 1;
  const points = values.map((value, index) => `${index / (values.length - 1)} ${1 - value / top}`);
  const frame = { class: "spark model", viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true };
  return svg("svg", frame, svg("path", { d: `M${points.join("L")}` }));
}
