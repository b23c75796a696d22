// Building elements and wording numbers. Text only ever enters the page as text nodes.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child != null));
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const byId = (id) => document.getElementById(id);
const empty = (message) => html("div", { class: "empty" }, message);
const caption = (message) => html("p", { class: "caption" }, message);

// <bdi> keeps right-to-left text in a name from reordering what stands beside it.
const userText = (text) => html("span", { class: "clip", title: text }, html("bdi", {}, text));

// Redraws a part of the page only if its data or width changed, and keeps its scroll and focus.
const drawn = new Map();
function draw(id, data, render) {
  const part = byId(id);
  const key = JSON.stringify([data, part.clientWidth]);
  if (drawn.get(id) === key) return;
  drawn.set(id, key);
  const before = part.querySelector(".bars, .scroll");
  const scroll = [before?.scrollLeft ?? 0, before?.scrollTop ?? 0];
  const focused = part.contains(document.activeElement) ? document.activeElement.dataset.key : null;
  part.replaceChildren(...[render(data, part.clientWidth)].flat().filter((child) => child != null));
  part.querySelector(".bars, .scroll")?.scrollTo(...scroll);
  [...part.querySelectorAll("button")].find((b) => b.dataset.key === focused)?.focus({ preventScroll: true });
}

function table(columns, rows) {
  const cell = (tag, index, content) => html(tag, columns[index].number ? { class: "number" } : {}, content);
  const head = html("tr", {}, columns.map((column, index) => cell("th", index, column.name)));
  const body = rows.map((row) => html("tr", {}, row.map((content, index) => cell("td", index, content))));
  return html("div", { class: "scroll" }, html("table", {}, html("thead", {}, head), html("tbody", {}, body)));
}

// A bar from `start` to `end`, both fractions of its track.
function bar(start, end, tone) {
  const filled = html("i");
  filled.style.left = `${100 * Math.min(start, end)}%`;
  filled.style.width = `${100 * Math.abs(end - start)}%`;
  return html("span", { class: `track ${tone}` }, filled);
}

const gauge = (share) =>
  html("span", { class: "gauge" }, bar(0, share, "model"), html("span", { class: "number" }, percent(share)));

const formatter = (options) => {
  const format = new Intl.NumberFormat("en", options);
  return (number) => format.format(number).replace("-", "−");
};
const whole = formatter({ maximumFractionDigits: 0 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const short = formatter({ maximumSignificantDigits: 3 });
const signed = formatter({ signDisplay: "exceptZero", minimumFractionDigits: 2, maximumFractionDigits: 2 });
const count = (number) => (number < 1e5 ? whole(number) : compact(number));
const loss = (number) => (number < 0.01 ? number.toFixed(4) : number.toFixed(3));
const toneOf = (logOdds) => (logOdds > 0 ? "yes" : "no");
const nameOf = (feature) => (Array.isArray(feature) ? feature.join(" × ") : String(feature));

function percent(share) {
  if (share > 0 && share < 0.0001) return "<0.01%";
  if (share < 1 && share > 0.9999) return ">99.99%";
  const nearEnd = Math.min(share, 1 - share);
  return `${(100 * share).toFixed(nearEnd > 0 && nearEnd < 0.01 ? 2 : 1)}%`;
}

function valueOf(value) {
  if (Array.isArray(value)) return value.map(valueOf).join(", ");
  if (typeof value !== "number") return value === "" ? '""' : String(value);
  return String(Math.abs(value) >= 1e4 ? Number(value.toFixed(2)) : Number(value.toPrecision(6)));
}
