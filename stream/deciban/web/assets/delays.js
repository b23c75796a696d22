// How long do labels take? Each class has the ages by which equal shares of its labels come.

const classOf = ({ label, from_due }) => `${label ? "yeses" : "noes"}${from_due ? ", from their due time" : ""}`;
const ageOf = (age, timed) => (timed ? duration(age) : plural(Math.round(age), "case"));

function delayWords({ delays, open_cases: open, held_lessons: held }) {
  const within = ({ ages, timed, from_due }, share) => {
    const age = ages[Math.floor(share * ages.length)];
    return from_due && !age ? "by their due time" : `within ${ageOf(age, timed)}${from_due ? " of their due time" : ""}`;
  };
  const waiting = held ? `, and ${whole(held)} of them have a label that waits its turn` : "";
  return [
    `${plural(open, "case")} ${open === 1 ? "is" : "are"} still maturing${waiting}. Such cases are in no quality figure yet. `,
    delays.map((each) => `Of the ${classOf({ label: each.label })}, half come ${within(each, 0.5)} and nine in ten ${within(each, 0.9)}. `),
    delays.length ? "These are the model's estimates: a delay longer than the stream has run so far is only a guess." : null,
  ];
}

function delayPlot({ delays }) {
  if (!delays.length) return empty("No label has come after its event yet.");
  const ages = [...new Set([0, ...delays.flatMap((each) => each.ages)])].sort((a, b) => a - b);
  const [size, unit] = delays[0].timed ? unitOf(ages.at(-1)) : [1, "case"];
  const series = delays.map((each) => ({
    name: classOf(each),
    values: ages.map((age) => each.ages.filter((other) => other <= age).length / each.ages.length),
    tone: each.label ? "yes" : "no",
    mark: each.from_due ? "dashed" : "line",
  }));
  const hints = ages.map(
    (age, index) => `Within ${ageOf(age, delays[0].timed)}: ${series.map((each) => `${whole(100 * each.values[index])}% of the ${each.name}`).join("; ")}`,
  );
  return plot("delays", { at: ages.map((age) => age / size), x: { name: `${unit}s of delay` }, y: shareAxis("share that has come"), series, hints, height: 170 });
}
