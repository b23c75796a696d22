// Lists of scores, and the sum behind each.

const REASONS_IN_BRIEF = 3;

const scoreKey = (score, index) => JSON.stringify([score.id ?? index, score.kind, score.revision]);

function reasonWords({ feature, value, text }) {
  const parts = Array.isArray(feature) ? feature.map((name, index) => [name, value?.[index] ?? null]) : [[feature, value]];
  const words = (cut) =>
    parts.map(([name, each]) => `${cut(nameOf(name))} ${each === null ? "is missing" : `= ${cut(valueOf(each))}`}`).join(" and ");
  return text ? userText(text, text) : userText(words(String), words(shortened));
}

function labelOf(score) {
  const word = (label) => (label === null ? "void" : label ? "yes" : "no");
  if (score.kind === "expired") return muted("none came");
  if (score.label === undefined) return muted("–");
  const before = score.previous_label === undefined ? null : muted(`, was ${word(score.previous_label)}`);
  return [html("span", { class: word(score.label) }, word(score.label)), before];
}

function kindOf({ kind, previous_probability: previous }) {
  return previous == null ? kind : [kind, muted(`, was ${percent(previous)}`)];
}

// A record has only its strongest reasons. The rest are one term, so that the sum is whole.
function sumOf(score) {
  const rest = score.reasons.reduce((left, reason) => left - reason.log_odds, score.log_odds - score.prior);
  const line = (logOdds, words, classes = "") =>
    html("div", { class: `term ${classes}` }, html("b", { class: `number ${toneOf(logOdds)}` }, signed(logOdds)), words);
  return html(
    "div",
    { class: "sum" },
    line(score.prior, `prior: ${percent(sigmoid(score.prior))} before any feature`),
    score.reasons.map((reason) => line(reason.log_odds, reasonWords(reason))),
    Math.abs(rest) >= 0.005 ? line(rest, "all other features") : null,
    line(score.log_odds, `in all, which is ${percent(score.probability)}`, "total"),
  );
}

function briefReasons(score) {
  const chip = (logOdds, words) => html("span", { class: "reason" }, html("b", { class: toneOf(logOdds) }, signed(logOdds)), words);
  const reasons = score.reasons.slice(0, REASONS_IN_BRIEF).map((reason) => chip(reason.log_odds, reasonWords(reason)));
  return html("div", { class: "reasons" }, chip(score.prior, "prior"), reasons);
}

// `actions` can `toggle` a row's sum, of which one is `opened`, and `tell` a case's story.
function scoreTable(scores, { opened, toggle, tell }) {
  if (!scores.length) return empty("No scores since this worker started.");
  const decides = scores.some((score) => "decision" in score);
  const ids = distinctTexts(scores.map((score) => (score.id == null ? "–" : unmistakable(score.id))));
  const row = (score, index) => {
    const key = scoreKey(score, index);
    const button = html("button", { class: "small", "aria-expanded": key === opened, onclick: () => toggle(key) }, "Sum");
    const decision = score.decision == null ? muted("–") : html("b", {}, userText(score.decision));
    const why = html("div", { class: "why" }, key === opened ? sumOf(score) : briefReasons(score), button);
    const id = score.id == null ? ids[index] : html("button", { class: "link", onclick: () => tell(score.id) }, ids[index]);
    return [id, gauge(score.probability), kindOf(score), ...(decides ? [decision] : []), labelOf(score), why];
  };
  const names = ["Id", "Probability", "Kind", ...(decides ? ["Decision"] : []), "Label", "Log-odds"];
  return table(names.map((name) => ({ name })), scores.map(row), "stacked");
}
