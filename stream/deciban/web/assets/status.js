// Is it working? The state, the warnings and the headline figures.

const RECENT_SECONDS = 3900; // the daemon repeats a warning that still holds every hour
const NOTES_SHOWN = 5;
const PASSED_OVER = ["repeated_labels", "resent_events", "unsampled_labels", "passed_over"];

const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);
const recentWarnings = ({ warnings, now }) => warnings.filter(({ time }) => now - time < RECENT_SECONDS);

// `failure` is the last request's HTTP status, 0 if it had no answer, or null if it succeeded.
function troubleOf(failure) {
  if (failure === 401) return ["Not signed in", "The daemon refused the token. Reload the page, and give http.token as the password."];
  if (failure === 403) return ["Refused", "The daemon does not serve this host name. Use localhost, or set http.token."];
  if (failure) return ["Error", `The daemon answered with status ${failure}. This page keeps trying.`];
  return ["Not connected", "The daemon is not answering. This page keeps trying."];
}

function health(live, failure) {
  if (failure !== null) return ["bad", troubleOf(failure)[0]];
  if (live.problem) return ["bad", "Unhealthy"];
  if (!live.ready) return ["warn", live.has_state ? "Rejoining" : "Restoring"];
  const moving = live.rates.slice(-5).some((rate) => rate > 0) || !live.rates.length;
  const state = live.ended ? "Ended" : moving ? "Running" : "Waiting for events";
  const warnings = Math.max(recentWarnings(live).length, live.changed_inputs);
  return warnings ? ["warn", `${state}, ${plural(warnings, "warning")}`] : ["good", state];
}

const note = (tone, ...words) => html("p", { class: `note ${tone}` }, words);

function liveNotes(live, failure) {
  if (failure !== null) return note("bad", troubleOf(failure)[1], live ? " The figures below are the last that it gave." : null);
  const warning = ({ message, is_error, time, count }) =>
    note(is_error ? "bad" : "warn", message, muted(` ${moment(time)}${count > 1 ? `, ${whole(count)} times` : ""}`));
  const shown = recentWarnings(live).slice(0, NOTES_SHOWN);
  const others = live.warnings.slice(shown.length);
  const waiting = live.has_state
    ? "The worker is rejoining its group. It still answers scoring requests."
    : "The worker is joining its group and restoring its state.";
  return [
    live.about ? note("about", live.about) : null,
    live.ended ? note("about", "The stream has ended. The figures below are final.") : null,
    live.problem ? note("bad", live.problem) : live.ready ? null : note("warn", waiting),
    shown.map(warning),
    others.length ? html("details", {}, html("summary", { "data-key": "earlier" }, plural(others.length, "earlier warning")), others.map(warning)) : null,
  ];
}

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

function lossTile({ log_loss: ours, base_rate_log_loss: base, labels, positives }) {
  if (positives === 0 || positives === labels) return tile("Log loss", loss(ours), "only one class seen", { tone: "warn" });
  return tile("Log loss", loss(ours), `base rate ${loss(base)}`, { tone: ours <= base ? "" : "warn" });
}

function rejectsTile(rejects, counts) {
  const rejected = total(rejects.map((each) => each.count));
  const passedOver = total(PASSED_OVER.map((name) => counts[name] ?? 0));
  const details = [rejected && `mostly ${wordsOf(rejects[0].cause)}`, passedOver && `${count(passedOver)} passed over`];
  return tile("Rejected", count(rejected), details.filter(Boolean).join("; ") || "no bad records", { tone: rejected ? "warn" : "" });
}

function liveTiles({ live, counts, rejects, quality, model }) {
  const rate = live.rates.at(-1);
  const unmeasured = model?.labels ? "no labels since start" : "no labels yet";
  return [
    tile("Events a second", rate == null ? "–" : compact(rate), `${count(counts.events)} since start`, { trend: live.rates }),
    live.lag == null
      ? tile("Lag", "–", live.ready ? "not known for this input" : "not known yet")
      : tile("Lag", compact(live.lag), "records waiting", { trend: live.lags }),
    quality ? lossTile(quality) : tile("Log loss", "–", unmeasured),
    quality
      ? tile("Calibration error", percent(quality.calibration_error), `last ${whole(quality.labels)} labels`)
      : tile("Calibration error", "–", unmeasured),
    model && live.has_state
      ? tile("Labels learned", count(model.labels), `${plural(live.open_cases, "case")} open, still maturing`)
      : tile("Labels learned", "–", "not known yet"),
    rejectsTile(rejects, counts),
  ];
}

function rejectTable(rejects) {
  if (!rejects.length) return caption("None since this worker started.");
  const example = ({ message, source, partition, offset, value, truncated, withheld }) => [
    html("div", {}, message, muted(` (${source}, partition ${partition}, offset ${offset})`)),
    withheld ? muted("The record is withheld, as it may hold a private value.") : html("code", {}, value, truncated ? "…" : null),
  ];
  return table(
    [{ name: "Cause" }, { name: "Records", number: true }, { name: "An example" }],
    rejects.map((each) => [each.cause, whole(each.count), each.example ? example(each.example) : each.meaning]),
    "stacked",
  );
}

function smallPrint({ counts, model, report }) {
  const figures = [
    ...Object.entries(counts).map(([name, number]) => [wordsOf(name), number]),
    ["values in the model", model?.size],
    ["values evicted", model?.evictions],
  ].filter(([, number]) => number > 0).map(([name, number]) => [name, whole(number)]);
  if (report) figures.push(["log loss of repeating the last label", loss(report.metrics.last_label_log_loss)]);
  return figures.map(([name, figure]) => html("span", {}, `${name}: `, html("b", {}, figure)));
}
