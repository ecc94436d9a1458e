// What stands beside the pair: the rule, its accuracy, the best items and the misses.

import { byId, counted, make, percent, picture } from "./elements.js";

const drawn = new Map();

// Leaves a panel alone unless its content has changed, so that nothing flickers.
function fill(id, content, build) {
  const text = JSON.stringify(content);
  if (drawn.get(id) !== text) byId(id).replaceChildren(...build(content));
  drawn.set(id, text);
}

function strip(label, items) {
  const pictures = items.map((item) => picture(item));
  return make("div", { className: "strip" }, make("span", {}, label), ...pictures);
}

function rule({ english, tentative, concepts, liked, disliked }) {
  const title = "Name or hide this concept";
  const words = make("span", {}, make("a", { href: `#concepts/${concepts[0]}`, title }, english));
  if (tentative) words.append(" ", make("small", { title: "Few answers support this." }, "a guess"));
  return make("li", {}, make("h3", {}, words), strip("prefer", liked), strip("over", disliked));
}

function record([kind, credits]) {
  const words = { 0: "wrong", 0.5: "tied", 1: "right" };
  const dots = credits.map((c) => make("i", { className: words[c], title: words[c] }));
  const sum = credits.reduce((a, b) => a + b, 0);
  return make(
    "div",
    { className: "record" },
    make("span", {}, kind === "random" ? "Random pairs" : "Hard pairs"),
    make("span", { className: "dots" }, ...dots),
    make("span", {}, credits.length ? `${sum} of ${credits.length}` : "none yet"),
  );
}

function miss({ items, tie, verdict }) {
  const said = { "-1": "the right", 0: "neither", 1: "the left" }[verdict];
  const [first, second] = items.map((item) => picture(item, { lazy: true }));
  return make(
    "figure",
    {},
    make("div", {}, first, make("span", {}, tie ? "=" : ">"), second),
    make("figcaption", {}, `The rule picks ${said}`),
  );
}

function showAccuracy({ accuracy, credits }) {
  byId("estimate").hidden = !accuracy;
  byId("so-far").textContent = accuracy ? `${percent(accuracy.accuracy)} predicted so far` : "";
  const records = ["random", "chosen"].map((kind) => [kind, credits[kind]]);
  fill("credits", records, (all) => all.map(record));
  if (!accuracy) return;
  const [low, high] = accuracy.interval;
  byId("accuracy").textContent = percent(accuracy.accuracy);
  byId("interval").textContent = `95% interval: ${percent(low)} to ${percent(high)}. Chance is 50%.`;
  Object.assign(byId("range").style, { left: percent(low), right: percent(1 - high) });
  byId("point").style.left = percent(accuracy.accuracy);
}

export function showPanels(state) {
  const { rules, best, unexplained, unexplained_count: missed } = state;
  byId("no-rule").hidden = rules.length > 0;
  byId("legend").hidden = !rules.some(({ liked }) => liked[0].concept);
  byId("logic").hidden = !rules.length;
  byId("asp").textContent = state.asp.join("\n");
  fill("rules", rules, (all) => all.map(rule));
  showAccuracy(state);

  byId("best-card").hidden = !best;
  if (best) {
    fill("best", best.items, (items) => items.map((item) => picture(item)));
    byId("best-note").textContent =
      `First place: ${best.first.toLocaleString("en")} of ${counted(best.of, "image")}`;
  }

  byId("misses-card").hidden = !missed || !rules.length;
  const cut = missed > unexplained.length ? `, the latest ${unexplained.length} shown` : "";
  byId("misses-note").textContent = `${missed} of ${counted(state.count, "answer")}${cut}`;
  fill("misses", unexplained, (all) => all.map(miss));
}
