// Building elements, and keeping the page up to date. Text only ever enters it as text nodes.

const HANDLERS = ["onclick", "onkeydown", "onmousemove"];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null));
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const byId = (id) => document.getElementById(id);
const empty = (message) => html("div", { class: "empty" }, message);
const caption = (...message) => html("p", { class: "caption" }, message);
const muted = (message) => html("span", { class: "muted" }, message);

// <bdi> keeps right-to-left text in a name from reordering what stands beside it.
const userText = (text, shown = shortened(text)) => html("span", { class: "user", title: text }, html("bdi", {}, shown));

// Elements are changed in place, so that focus, scrolling and selected text outlive a refresh.
function draw(id, render) {
  const part = byId(id);
  const focusedKey = part.contains(document.activeElement) ? document.activeElement.dataset.key : null;
  patchChildren(part, html("div", {}, render(part.clientWidth)));
  for (const figure of part.querySelectorAll("figure")) figure.firstChild.point?.(cursors.get(figure.dataset.name));
  if (focusedKey) { // its row may have moved
    [...part.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focusedKey)?.focus({ preventScroll: true });
  }
}

function patchChildren(old, fresh) {
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, index) => (index < olds.length ? patch(olds[index], child) : old.append(child)));
  for (const child of olds.slice(freshes.length)) child.remove();
}

function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old.adopt) return old.adopt(fresh); // a plot, whose children are its library's
  if (old.nodeType === Node.TEXT_NODE) return void (old.data !== fresh.data && (old.data = fresh.data));
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // the reader opens and closes
    if (name === "style") old.style.cssText = fresh.style.cssText; // the policy forbids the attribute
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  patchChildren(old, fresh);
}

// On a phone a table of class "stacked" shows each row as a block.
function table(columns, rows, classes = "") {
  const cell = (tag, index, content) => html(tag, columns[index].number ? { class: "number" } : {}, content);
  const head = html("tr", {}, columns.map((column, index) => cell("th", index, column.name)));
  const body = rows.map((row) => html("tr", {}, row.map((content, index) => cell("td", index, content))));
  return html("div", { class: "scroll" }, html("table", { class: classes }, html("thead", {}, head), html("tbody", {}, body)));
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

// Gives a drawing a line that reads out the hint of the mark pointed at, touched, or reached by the arrow keys.
// The drawing is a plot, or has an element of class "mark" for each hint. `stride` is how many make a row.
const cursors = new Map();
function explorable(name, drawing, hints, stride = 1) {
  const marksOf = (figure) => [...figure.querySelectorAll(".mark")];
  const show = (figure, at) => {
    cursors.set(name, at);
    marksOf(figure).forEach((mark, index) => mark.classList.toggle("current", index === at));
    figure.lastChild.textContent = hints[at] ?? "Point at it, or use the arrow keys, for its figures.";
    return figure;
  };
  const onkeydown = (event) => {
    const [figure, at, last] = [event.currentTarget, cursors.get(name) ?? -1, hints.length - 1];
    const moves = { ArrowLeft: at - 1, ArrowRight: at + 1, ArrowUp: at - stride, ArrowDown: at + stride, Home: 0, End: last };
    if (!(event.key in moves)) return;
    event.preventDefault();
    show(figure, Math.min(Math.max(moves[event.key], 0), last));
    figure.firstChild.point?.(cursors.get(name));
  };
  const onmousemove = ({ currentTarget: figure, target }) => {
    const at = figure.firstChild.indexAt?.() ?? marksOf(figure).indexOf(target);
    if (at >= 0) show(figure, at);
  };
  const readout = html("figcaption", { class: "caption", "aria-live": "polite" });
  return show(html("figure", { tabindex: 0, "data-name": name, onkeydown, onmousemove }, drawing, readout), cursors.get(name));
}
