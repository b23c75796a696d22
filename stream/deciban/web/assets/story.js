// One case's story: each score with its sum, what became of it, and its inputs.

function endingOf({ status, label, label_time: time, ending }) {
  const said = label === null ? "void" : label ? "a yes" : "a no";
  const came = time ? ` on ${dateTime(Date.parse(time) / 1000)} UTC` : "";
  if (status === "early_label") return `It was labelled ${said}${came}, and the label waits for the event.`;
  if (status === "open") return "It is still maturing: no label has come, and its window is open.";
  if (ending === "expired") return `No label came within its window, so it ${label === null ? "taught nothing" : "was learned as a no"}.`;
  if (ending === "stopped") return "Its decision stopped it, so it has no outcome and taught nothing.";
  return `It was labelled ${said}${came}${status === "labelled" ? ", and stays open until it can be judged fairly" : ""}.`;
}

function scoreStep(score) {
  // A Unix time is published as it came, in s, ms, µs or ns.
  const seconds = typeof score.time === "number" && [1, 1e3, 1e6, 1e9].map((unit) => score.time / unit).find((each) => each > 1e9 && each < 4e9);
  const time = seconds ? `${dateTime(seconds)} UTC` : score.time;
  return html(
    "li",
    {},
    html("b", {}, score.revision ? "Revised to " : "Scored ", percent(score.probability)),
    score.decision == null ? null : [", so ", html("b", {}, userText(score.decision))],
    score.let_through ? [", and let through where it had reached ", userText(score.let_through)] : null,
    caption(time == null ? null : `Event time ${valueOf(time)}. `, `Model ${score.model_id ?? "of an earlier release"}, version ${whole(score.model_version)}.`),
    sumOf(score),
  );
}

// `story` is a case, or has the `error` that says why there is none.
function caseStory(story) {
  if (!story) return caption("Type an id, or pick one from a list.");
  if (story.error) return caption(`${story.error[0].toUpperCase()}${story.error.slice(1)}.`);
  const forgotten = story.status === "closed" && !story.scores.length;
  const inputs = story.inputs.map(([name, value, words]) => [userText(nameOf(name)), userText(words ?? valueOf(value, 15))]);
  return html(
    "div",
    { class: "sides" },
    html("ol", { class: "story" }, story.scores.map(scoreStep), html("li", { class: story.label ? "yes" : "" }, html("b", {}, endingOf(story)))),
    forgotten ? caption("Its scores and inputs were kept only for labels.keep.") : null,
    inputs.length ? table([{ name: "Input" }, { name: "As it stood" }], inputs) : null,
  );
}
