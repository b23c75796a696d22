// What does each decision do?

const FEWEST_DECIDED = 20; // of a point, whose precision is then within about 0.2

function decisionPanels({ decisions, decision_history: history }) {
  return Object.entries(decisions).map(([name, { count: made, share, labels, precision }]) => {
    const judged = precision === null ? "none is judged yet" : `precision ${percent(precision)} on ${plural(labels, "label")}`;
    return html(
      "section",
      {},
      html("h3", {}, userText(name)),
      html("p", {}, `${plural(made, "event")}, or ${percent(share)} of all; ${judged}.`),
      html("div", { class: "sides" }, html("div", {}, sharePlot(name, history[name])), html("div", {}, precisionPlot(name, history[name]))),
    );
  });
}

function sharePlot(name, history) {
  const enough = Math.min(FEWEST_DECIDED, total(history.map((span) => span.made)) / 4);
  const spans = pooledSpans(history, (span) => span.scores > 0 && span.made >= enough).filter((span) => span.scores);
  if (!spans.length) return empty("No scores yet.");
  const { when, ...course } = courseOf(spans, cumulative(spans.map((span) => span.scores)), "events");
  const values = spans.map((span) => span.made / span.scores);
  const hints = spans.map((span, index) => `${when(index)}: ${whole(span.made)} of ${whole(span.scores)} events, or ${percent(values[index])}`);
  const series = [{ values, tone: "model", mark: "area" }];
  return plot(`share of ${name}`, { ...course, y: shareAxis("share of events", fromZero), series, hints, height: 170 });
}

function precisionPlot(name, history) {
  const isEnough = ({ yeses, noes }) => Math.min(yeses, noes) >= 0 && yeses + noes >= FEWEST_DECIDED;
  const spans = pooledSpans(history, isEnough).filter(({ yeses, noes }) => Math.min(yeses, noes) >= 0 && yeses + noes);
  if (!spans.length) return empty("Its precision shows once its cases close.");
  const judged = spans.map((span) => span.yeses + span.noes);
  const { when, ...course } = courseOf(spans, cumulative(judged), "labels");
  const values = spans.map((span, index) => span.yeses / judged[index]);
  const hints = spans.map((span, index) => `${when(index)}: ${whole(span.yeses)} of ${whole(judged[index])} were yeses, or ${percent(values[index])}`);
  const series = [{ values, tone: "yes", mark: "area" }];
  const x = { ...course.x, name: `${course.x.name}, as cases close` };
  return plot(`precision of ${name}`, { ...course, x, y: shareAxis("precision"), series, hints, height: 170 });
}
