// Numbers, names and values, as the page words them.

const LONGEST_TEXT = 90;

const formatter = (options) => {
  const format = new Intl.NumberFormat("en", options);
  return (number) => format.format(number).replace("-", "−");
};
const whole = formatter({ maximumFractionDigits: 0 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const short = formatter({ maximumSignificantDigits: 3 });
const rough = formatter({ maximumSignificantDigits: 2 });
const signed = formatter({ signDisplay: "exceptZero", minimumFractionDigits: 2, maximumFractionDigits: 2 });
const count = (number) => (number < 1e5 ? whole(number) : compact(number));
const loss = (number) => (number < 0.01 ? number.toFixed(4) : number.toFixed(3));
const toneOf = (logOdds) => (logOdds > 0 ? "yes" : "no");
const sigmoid = (logOdds) => 1 / (1 + Math.exp(-logOdds));
const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);
const cumulative = (numbers) => numbers.map((_, index) => total(numbers.slice(0, index + 1)));
const wordsOf = (code) => code.replaceAll("_", " ");
const plural = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

function percent(share) {
  if (share > 0 && share < 0.0001) return "<0.01%";
  if (share < 1 && share > 0.9999) return ">99.99%";
  const nearEnd = Math.min(share, 1 - share);
  return `${(100 * share).toFixed(nearEnd > 0 && nearEnd < 0.01 ? 2 : 1)}%`;
}

function moment(seconds) {
  const date = new Date(1000 * seconds);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { timeStyle: "medium", dateStyle: today ? undefined : "medium" });
}

// A stream's own times are in UTC, as its docs and its `hour` features are.
const inUtc = (seconds, options) => new Date(1000 * seconds).toLocaleString("en-GB", { timeZone: "UTC", ...options });
const dateTime = (seconds) => inUtc(seconds, { dateStyle: "medium", timeStyle: "short" });

function tickOfTime(seconds, step) {
  if (seconds % 1) return ""; // it would repeat its neighbour
  if (seconds % 86400 === 0) return inUtc(seconds, { dateStyle: "medium" });
  return inUtc(seconds, { timeStyle: step < 60 ? "medium" : "short" });
}

const UNITS = [[86400, "day"], [3600, "hour"], [60, "minute"], [1, "second"]];
const unitOf = (seconds) => UNITS.find(([size]) => Math.abs(seconds) >= 2 * size || Math.abs(seconds) === size) ?? UNITS.at(-1);

function duration(seconds) {
  const [size, unit] = unitOf(seconds);
  const number = short(Math.abs(seconds / size) < 10 ? Number((seconds / size).toPrecision(2)) : Math.round(seconds / size));
  return `${number} ${unit}${number === "1" ? "" : "s"}`;
}

function bytes(size) {
  const power = Math.min(Math.max(Math.floor(Math.log10(size) / 3), 1), 4);
  return `${short(size / 1000 ** power)} ${" kMGT"[power]}B`;
}

// Text that could pass for other text is quoted, with what cannot be seen spelled out.
function unmistakable(text) {
  const unseen = text === text.normalize() ? /(?! )[\p{C}\p{Z}]/gu : /(?! )[\p{C}\p{Z}\p{M}]/gu;
  if (!/^$|^[ "]| $| {2}/.test(text) && !text.match(unseen)) return text;
  return JSON.stringify(text).replace(unseen, (each) => `\\u{${each.codePointAt(0).toString(16)}}`);
}

const nameOf = (feature) => (Array.isArray(feature) ? feature.map(nameOf).join(" × ") : unmistakable(String(feature)));

// A derived feature's name in words. They come with the model, and with each search of it.
const titles = new Map();
const titleOf = (feature) => (Array.isArray(feature) ? feature.map(titleOf).join(" × ") : nameOf(titles.get(feature) ?? feature));

function valueOf(value, digits = 6) {
  if (value === null) return "(missing)";
  if (Array.isArray(value)) return value.map((each) => valueOf(each)).join(", ");
  if (typeof value === "number") {
    const isRound = Math.abs(value) >= 10 ** digits && Math.abs(value) < 1e15;
    return String(isRound ? Math.round(value) : Number(value.toPrecision(digits)));
  }
  const passesForAnotherType = /^(true|false|\(missing\)|-?\d+(\.\d+)?(e[-+]?\d+)?)$/.test(value);
  return typeof value === "string" && passesForAnotherType ? `"${value}"` : unmistakable(String(value));
}

// With the fewest digits that tell the numbers apart.
function valuesOf(values, digits = 4) {
  const texts = values.map((value) => valueOf(value, digits));
  return new Set(texts).size >= new Set(values).size || digits >= 17 ? texts : valuesOf(values, digits + 1);
}

// A very long text keeps its ends, and the place where it parts from the most similar of the others.
function shortened(text, others = []) {
  if (text.length <= LONGEST_TEXT) return text;
  const shared = (other) => {
    let length = 0;
    while (length < text.length && text[length] === other[length]) length++;
    return length;
  };
  const part = LONGEST_TEXT / 3;
  const fork = Math.max(0, ...others.filter((other) => other !== text).map(shared));
  const middle = fork >= part && fork < text.length - part ? `${text.slice(fork - part / 2, fork + part / 2)}…` : "";
  return `${text.slice(0, part)}…${middle}${text.slice(-part)}`.toWellFormed();
}

const distinctTexts = (texts) => texts.map((text) => userText(text, shortened(text, texts)));

// In words, with the name that a config would use under the pointer.
function featureNames(features) {
  const texts = features.map(titleOf);
  const inWords = (feature) => [feature].flat().some((name) => titles.has(name));
  return features.map((feature, index) => userText(nameOf(feature), inWords(feature) ? texts[index] : shortened(texts[index], texts)));
}
