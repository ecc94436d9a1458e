// The results view: one rule for everybody, and each person's own.

import { standing } from "./check.js";
import { byId, counted, make, picture, sentence } from "./elements.js";
import { firmness, strips, VERDICTS } from "./panels.js";

function condition(rule) {
  const words = make("h3", {}, `${sentence(rule.phrase)} `, firmness(rule));
  const agree = make("p", { className: "note" }, `${rule.agreeing} go this way.`);
  return make("li", {}, words, standing(rule.standing, []), agree, ...strips(rule));
}

function individual({ person, count, accuracy, rules, best }) {
  const right = accuracy ? `, right about ${Math.round(100 * accuracy)} times in 100` : "";
  const lines = rules.map((rule) =>
    make("li", {}, `${sentence(rule.phrase)} `, firmness(rule), standing(rule.standing, [])),
  );
  return make(
    "section",
    { className: "card individual" },
    make("h3", {}, person),
    make("p", { className: "note" }, counted(count, "answer") + right),
    lines.length ? make("ol", {}, ...lines) : make("p", {}, "No rule yet."),
    make("div", { className: "favourites" }, ...best.map((item) => picture(item, { lazy: true }))),
  );
}

export function showResults({ crowd, people, people_count: count }) {
  byId("crowd-note").textContent = crowd
    ? `${VERDICTS[crowd.verdict]} in ${counted(crowd.count, "answer")} by ${count} people.`
    : "A rule for everybody appears once two people have answered.";
  byId("crowd").replaceChildren(...(crowd?.rules ?? []).map(condition));
  byId("each-note").textContent = !count
    ? "Nobody has answered yet."
    : `Each with the images that their rule ranks best${count > people.length ? `. These are the first ${people.length}` : ""}.`;
  byId("each").replaceChildren(...people.map(individual));
  byId("export-all").disabled = !count;
}
