// The live page asks the daemon for its data; a report carries the same data inside it.

const POLL_MS = 2000;
const TIMEOUT_MS = 10000;
const SEARCH_TIMEOUT_MS = 120000; // a million values, read in the gaps of a busy stream
const TYPING_MS = 150;
const IDLE_PER_READ = 10; // a feature that is slow to read is read that much less often

let overview = JSON.parse(byId("report").textContent);
const isReport = overview !== null;
const points = isReport ? pointsOf(overview.report) : null;
let failure = null; // see troubleOf
let picked = null; // a row of the features; until the reader picks one, the strongest
let found = null; // the features that match the search
let detail = null;
let detailDueAt = 0;
let story = null;
let paused = false;
const lists = { scores: { rows: [], opened: null }, riskiest: { rows: [], opened: null } };

const selectedRow = () => picked ?? overview.model?.features[0];
const searchIn = (id) => byId(id).value;

async function get(path, parameters = [], timeout = TIMEOUT_MS) {
  // fetch refuses a URL that holds credentials, which the page's own address may.
  const url = new URL(`${path}?${new URLSearchParams(parameters)}`, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(timeout) });
  if (!response.ok) throw Object.assign(new Error(), { status: response.status, response });
  return response.json();
}

const source = isReport
  ? reportSource(overview)
  : {
      features: (search) => get("page/features", { search }),
      feature({ feature, kind }, search) {
        const names = [feature].flat().map((name) => ["feature", name]);
        return get("page/feature", [...names, ["kind", kind], ["search", search]], SEARCH_TIMEOUT_MS);
      },
    };

// In all three, an answer to an older question is dropped, and a failure leaves the last answer on show.
async function loadFeatures() {
  const search = searchIn("find-feature");
  try {
    const loaded = search ? await source.features(search) : null;
    if (search === searchIn("find-feature")) found = loaded;
  } catch {}
  render();
}

async function loadDetail() {
  const [row, search, started] = [selectedRow(), searchIn("find-value"), Date.now()];
  if (!row) return;
  detailDueAt = Infinity;
  try {
    const loaded = await source.feature(row, search);
    if (keyOf(row) === keyOf(selectedRow()) && search === searchIn("find-value")) detail = loaded;
  } catch {}
  detailDueAt = started + IDLE_PER_READ * (Date.now() - started);
  render();
}

function bare(text) {
  try {
    if (/^".*"$/.test(text)) return JSON.parse(text);
  } catch {}
  return text.trim();
}

async function loadStory() {
  const id = searchIn("find-case");
  const told = (error) => error.response?.json().catch(() => null) ?? { error: "the daemon is not answering" };
  // An id that is pasted often brings a space along, or the quotes that it is shown in.
  const find = (text) => get("page/case", { id: text }).catch((error) => (text === bare(text) ? told(error) : find(bare(text))));
  const loaded = id.trim() ? await find(id) : null;
  if (id === searchIn("find-case")) story = loaded;
  render();
}

function tell(id) {
  byId("find-case").value = /[\r\n]/.test(id) ? JSON.stringify(id) : id; // the field would drop a line break
  byId("find-case").focus();
  loadStory();
}

function select(row) {
  picked = row;
  byId("find-value").value = "";
  cursors.delete("weights");
  cursors.delete("map");
  loadDetail();
  render();
}

// Rows hold still while they are being read, and then say so.
function renderList(id, rows, whileMoving, isPaused = false) {
  const list = lists[id];
  const isPointedAt = byId(id).matches(":hover, :has(:focus-visible)");
  const hold = isPaused ? "Paused." : list.opened !== null ? "Paused while a sum is open." : isPointedAt ? "Paused while you point at it." : null;
  const isHeld = hold !== null && (isPaused || list.rows.length > 0);
  if (!isHeld) list.rows = rows;
  const toggle = (key) => {
    list.opened = list.opened === key ? null : key;
    render();
  };
  draw(`${id}-state`, () => (isHeld ? html("b", { class: "warn" }, hold) : whileMoving));
  draw(id, () => scoreTable(list.rows, { opened: list.opened, toggle, tell }));
}

function renderLearned({ model, live }) {
  const unread = live?.has_state === false ? "Restoring the model…" : model ? null : "Reading the model…";
  for (const each of [model, found]) for (const [name, words] of Object.entries(each?.titles ?? {})) titles.set(name, words);
  const row = unread ? null : selectedRow();
  const shown = row && keyOf(detail) === keyOf(row) ? detail : null;
  draw("features", () => (unread ? empty(unread) : featureList(found ?? model, searchIn("find-feature"), row, select)));
  draw("feature-name", () => (row ? ["Weights of ", featureNames([row.feature])] : "Weights by value"));
  draw("feature-code", () => (row && titleOf(row.feature) !== nameOf(row.feature) ? ["Its name is ", html("code", {}, nameOf(row.feature)), ". "] : null));
  draw("feature", (width) => {
    if (shown) return featureWeights(shown, searchIn("find-value"), model.symmetric, width);
    if (!row) return empty(unread ?? "No weights yet.");
    return empty(failure === null ? "Reading the weights…" : "These weights cannot be read until the daemon answers.");
  });
  byId("find-value").hidden = !(shown?.value_count > FEW_VALUES);
  draw("duplicates", () => (unread ? caption(unread) : duplicateList(model.duplicates)));
}

function renderLive({ live, rejects }) {
  const { among, scores } = live.riskiest;
  renderList("riskiest", scores, `The highest first scores of the last ${plural(among, "event")}. Pick an id for its story.`);
  renderList("scores", live.scores, "Newest first. The prior and the reasons add up to the log-odds of the probability.", paused);
  byId("pause").textContent = paused || lists.scores.opened !== null ? "Resume" : "Pause";
  draw("tiles", () => liveTiles(overview));
  draw("story", () => caseStory(story));
  draw("delay-words", () => delayWords(live));
  draw("delays", () => delayPlot(live));
  draw("rejects", () => rejectTable(rejects));
}

function renderReport({ report }) {
  const { point, words } = answerTo(points, byId("goal").value, byId("goal-share").value);
  draw("notes", () => verdict(report));
  draw("groundwork", () => groundwork(report));
  draw("ranking", () => rankingPlot(report));
  draw("tiles", () => reportTiles(report));
  draw("answer", () => words);
  draw("precision", () => precisionRecallPlot(points, point));
  draw("thresholds", () => thresholdTable(points));
  draw("columns", () => columnTable(report.columns));
  draw("left-out", () => leftOutTable(report));
}

function render() {
  document.body.classList.toggle("stale", failure !== null);
  document.body.classList.toggle("loaded", overview !== null);
  if (!isReport && (overview || failure !== null)) {
    const [tone, words] = health(overview?.live, failure);
    draw("health", () => html("span", { class: tone }, words));
    draw("notes", () => liveNotes(overview?.live, failure));
  }
  if (!overview) return;
  document.body.classList.toggle("decides", Object.keys(overview.decisions).length > 0);
  (isReport ? renderReport : renderLive)(overview);
  draw("loss", () => lossPlot(overview));
  draw("calibration", () => calibrationPlot(overview));
  draw("decisions", () => decisionPanels(overview));
  renderLearned(overview);
  draw("counts", () => smallPrint(overview));
}

async function poll() {
  if (!document.hidden || !overview) {
    try {
      [overview, failure] = [await get("page/overview"), null];
      if (searchIn("find-feature")) loadFeatures();
      if (searchIn("find-case")) loadStory();
      if (Date.now() >= detailDueAt) loadDetail();
    } catch (error) {
      failure = error.status ?? 0;
    }
  }
  setTimeout(poll, POLL_MS);
  render();
}

function afterTyping(id, action) {
  let timer;
  byId(id).addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(action, TYPING_MS);
  });
}

document.body.classList.add(isReport ? "report" : "live");
addEventListener("resize", render);
afterTyping("find-feature", loadFeatures);
afterTyping("find-value", loadDetail);
afterTyping("find-case", loadStory);
darkness.addEventListener("change", render);
for (const id in lists) for (const type of ["pointerenter", "pointerleave"]) byId(id).addEventListener(type, () => setTimeout(render));
byId("goals").addEventListener("input", render);
// A reader who has moved into the weights must not see them turn into another feature's.
byId("weights").addEventListener("focusin", () => (picked = selectedRow()));
byId("pause").addEventListener("click", () => {
  [paused, lists.scores.opened] = [!paused && lists.scores.opened === null, null];
  render();
});
if (isReport) {
  document.title = `${overview.report.title} · deciban`;
  byId("subject").textContent = `Evaluation of ${overview.report.title}`;
  select(null);
} else {
  byId("subject").textContent = location.host;
  poll();
}
