// What stands beside the pair: the rule, its accuracy, the best items and the misses.

import { standing } from "./check.js";
import { button, byId, counted, form, make, nameField, percent, picture, sentence } from "./elements.js";
import { reported } from "./server.js";

export const VERDICTS = { clear: "A clear pattern", weak: "A weak pattern", none: "No clear pattern yet" };
const ENOUGH_CHECKS = 10;
const drawn = new Map();

// Leaves a panel alone unless its content has changed, so that nothing flickers.
function fill(id, content, build) {
  const text = JSON.stringify(content);
  if (drawn.get(id) !== text) byId(id).replaceChildren(...build(content));
  drawn.set(id, text);
}

export const firmness = ({ tentative }) =>
  make("small", { className: tentative ? "guess" : "firm" }, tentative ? "a guess" : "firm");

export const strips = ({ liked, disliked }) =>
  Object.entries({ prefer: liked, over: disliked }).map(([label, items]) =>
    make("div", { className: "strip" }, make("span", {}, label), ...items.map((item) => picture(item))),
  );

function invitation(id, { row, values }, change) {
  const question = `What do the ${row} pictures have in common?`;
  const input = nameField({ placeholder: question, ariaLabel: question });
  const send = () => {
    if (!input.value.trim()) throw new Error("Type a few words, such as “a tall back”.");
    return change("/api/concepts", { id, name: input.value, values });
  };
  return form(send, "Name it", make("div", { className: "line" }, input));
}

function rule(one, change) {
  const { phrase, english, concepts, titles } = one;
  const link = make("a", { href: `#concepts/${concepts[0]}`, title: english }, sentence(phrase));
  const refusals = concepts.map((id, k) =>
    button(
      concepts.length > 1 ? `Not ${titles[k]}` : "Not this",
      () => reported(change("/api/leave_out", { id, out: true }).then(() => byId(`allow-${id}`).focus())),
      { className: "quiet", ariaLabel: `Not this: ${titles[k]}` },
    ),
  );
  const heading = make("div", { className: "line" }, make("h3", {}, link, " ", firmness(one)), ...refusals);
  const name = one.invitation ? [invitation(concepts[0], one.invitation, change)] : [];
  const checkable = one.checkable.map((id) => [id, titles[concepts.indexOf(id)]]);
  const share = make("meter", { value: one.effect, ariaLabel: "Its share of the rule's effect" });
  const size = make("div", { className: "size" }, share, make("small", {}, `${percent(one.effect)} of the effect`));
  return make("li", {}, heading, size, standing(one.standing, checkable, change), ...strips(one), ...name);
}

function miss({ items, tie, verdict }) {
  const said = tie ? ["No preference", "No preference"] : ["Your pick", "Tied by the rule"];
  if (verdict) said[verdict > 0 ? 0 : 1] = "The rule's pick";
  const tile = (item, k) =>
    make("figure", {}, picture(item, { lazy: true }), make("figcaption", {}, said[k]));
  return make("div", {}, ...items.map(tile));
}

function showAccuracy({ accuracy, credits: { random } }) {
  byId("estimate").hidden = !accuracy;
  byId("too-soon").hidden = Boolean(accuracy);
  if (!accuracy) return;
  const [own, low, high] = [accuracy.accuracy, ...accuracy.interval].map((share) =>
    Math.min(99, Math.round(100 * share)),
  );
  const [right, tied] = [1, 0.5].map((credit) => random.filter((own) => own === credit).length);
  const ties = tied ? `, and had no view on ${tied}` : "";
  const record = ` Earlier rules predicted ${right} of your last ${random.length} random pairs${ties}.`;
  byId("accuracy").textContent = own;
  byId("interval").textContent =
    `An estimate, probably between ${low} and ${high}. Guessing gets 50.` +
    (random.length >= ENOUGH_CHECKS ? record : "");
}

export function showPanels(state, change) {
  const { rules, best, unexplained, unexplained_count: missed } = state;
  byId("no-rule").hidden = rules.length > 0;
  byId("verdict").textContent = rules.length && state.count ? VERDICTS[state.verdict] : "";
  byId("reading").textContent = [
    state.from_crowd && "It starts from what other people like, and moves towards you.",
    rules.length > 1 && (state.form === "points" ? "These add up." : "Later ones only break ties."),
  ]
    .filter(Boolean)
    .join(" ");
  byId("logic").hidden = !rules.length;
  byId("asp").textContent = state.asp.join("\n");
  fill("rules", rules, (all) => all.map((one) => rule(one, change)));
  const toRule = () => byId("your-rule").focus();
  const allow = ([id, title]) =>
    button(`Allow “${title}” again`, () => reported(change("/api/leave_out", { id, out: false }).then(toRule)), {
      id: `allow-${id}`,
      className: "quiet",
    });
  fill("left-out", state.left_out, (all) => all.map(allow));
  showAccuracy(state);

  byId("best-card").hidden = !best;
  if (best) {
    fill("best", best.items, (items) => items.map((item) => picture(item)));
    byId("best-note").textContent = `Of ${counted(best.of, "image")}`;
  }

  byId("misses-card").hidden = !missed || !rules.length;
  const cut = missed > unexplained.length ? `, the latest ${unexplained.length} shown` : "";
  byId("misses-note").textContent = `${missed} of ${counted(state.count, "answer")}${cut}`;
  fill("misses", unexplained, (all) => all.map(miss));
}
