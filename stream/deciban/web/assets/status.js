// Is it working? The state, the warnings and the headline figures.

const RECENT_SECONDS = 3900; // the daemon repeats a warning that still holds every hour
const NOTES_SHOWN = 5;
const PASSED_OVER = ["repeated_labels", "resent_events", "unsampled_labels", "passed_over"];

const holds = ({ condition, ending, time }, now) => (condition ? ending === null : now - time < RECENT_SECONDS);
const recentWarnings = ({ warnings, now }) => warnings.filter((each) => holds(each, now));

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
  const warnings = recentWarnings(live).length;
  return warnings ? ["warn", `${state}, ${plural(warnings, "warning")}`] : ["good", state];
}

const note = (tone, ...words) => html("p", { class: `note ${tone}` }, words);

function liveNotes(live, failure) {
  if (failure !== null) return note("bad", troubleOf(failure)[1], live ? " The figures below are the last that it gave." : null);
  const when = ({ since, time, count, condition, ending }) => {
    if (ending) return `from ${moment(since)}; since ${moment(time)} it ${ending}`;
    if (condition) return `since ${moment(since)}`;
    return count > 1 ? `${whole(count)} times since ${moment(since)}, last at ${moment(time)}` : `at ${moment(time)}`;
  };
  const warning = (each) => note(each.ending ? "muted" : each.is_error ? "bad" : "warn", each.message, muted(` (${when(each)})`));
  const shown = recentWarnings(live).slice(0, NOTES_SHOWN);
  const others = live.warnings.filter((each) => !shown.includes(each));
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
      ? tile("Labels learned", count(model.labels), `${count(model.size)} values in the model`)
      : tile("Labels learned", "–", "not known yet"),
    tile("Still maturing", live.has_state ? count(live.open_cases) : "–", "cases that are still open"),
    tile("Disk", live.disk_bytes ? bytes(live.disk_bytes) : "–", live.disk_bytes ? "of this worker's state" : "none in use"),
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
    ["values in the model", report && model.size],
    ["values evicted", model?.evictions],
  ].filter(([, number]) => number > 0).map(([name, number]) => [name, whole(number)]);
  if (report) figures.push(["log loss of repeating the last label", loss(report.metrics.last_label_log_loss)]);
  return figures.map(([name, figure]) => html("span", {}, `${name}: `, html("b", {}, figure)));
}
