// The live page asks the daemon for its data; a report carries the same data inside it.

const POLL_MS = 2000;
const TIMEOUT_MS = 10000;

let overview = JSON.parse(byId("report").textContent);
const isReport = overview !== null;
let picked = null; // a row of the features; until the reader picks one, the strongest
let detail = null;
let connected = true;

const selectedRow = () => picked ?? overview.model.features[0];

async function select(row) {
  picked = row;
  await loadDetail().catch(() => (detail = null));
  render();
}

async function loadDetail() {
  const row = selectedRow();
  if (!row) return;
  const query = new URLSearchParams([...[row.feature].flat().map((name) => ["feature", name]), ["kind", row.kind]]);
  const loaded = isReport
    ? overview.report.details.find((each) => keyOf(each) === keyOf(row))
    : await get(`page/feature?${query}`);
  if (keyOf(row) === keyOf(selectedRow())) detail = loaded;
}

async function get(path) {
  // fetch refuses a URL that holds credentials, which the page's own address may.
  const url = new URL(path, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(`status ${response.status}`);
  return response.json();
}

function health() {
  if (!connected) return ["bad", "Not connected"];
  const { problem, ready, rates } = overview.live;
  if (problem) return ["bad", "Unhealthy"];
  if (!ready) return ["warn", "Not ready"];
  return ["good", rates.slice(-5).some((rate) => rate > 0) || !rates.length ? "Running" : "Waiting for events"];
}

function notes() {
  if (isReport) return overview.report.notes.map((note) => ["warn", note]);
  if (!connected) return [["bad", "The daemon is not answering. This page keeps trying."]];
  return overview.live.problem ? [["bad", overview.live.problem]] : [];
}

function render() {
  document.body.classList.toggle("stale", !connected);
  if (!isReport) draw("health", health(), ([tone, words]) => html("span", { class: tone }, words));
  draw("notes", notes(), (all) => all.map(([tone, words]) => html("p", { class: tone }, words)));
  if (!overview) return;
  const { model, history, quality } = overview;
  byId("tiles").replaceChildren(...(isReport ? reportTiles(overview) : liveTiles(overview)));
  draw("loss", { history, live: !isReport }, lossPlot);
  draw("calibration", quality, calibrationPlot);
  const list = { features: model.features, total: model.feature_count, selected: keyOf(selectedRow()) };
  draw("features", list, (data) => featureList(data, select));
  byId("feature-name").textContent = detail ? `Weights of ${nameOf(detail.feature)}` : "Weights by value";
  draw("feature", { detail, symmetric: model.symmetric }, featureWeights);
  draw("duplicates", model.duplicates, duplicateList);
  if (isReport) draw("thresholds", overview.report.thresholds, thresholdTable);
  else if (!byId("scores").matches(":hover") || !byId("scores").querySelector("table")) {
    draw("scores", overview.live.scores, scoreTable);
  }
  byId("counts").replaceChildren(...smallPrint(overview));
}

async function poll() {
  if (!document.hidden || !overview) {
    try {
      overview = await get("page/overview");
      connected = true;
      await loadDetail().catch(() => {}); // a busy model leaves the last weights on show
    } catch {
      connected = false;
    }
  }
  setTimeout(poll, POLL_MS);
  render();
}

document.body.classList.add(isReport ? "report" : "live");
addEventListener("resize", render);
if (isReport) {
  document.title = `${overview.report.title} · deciban`;
  byId("subject").textContent = `Evaluation of ${overview.report.title}`;
  select(null);
} else {
  byId("subject").textContent = location.host;
  poll();
}
