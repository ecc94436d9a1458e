// Asks, saves and shows. The server holds all state; the page moves on only once it has replied.

import { isChecking } from "./check.js";
import { markUsed, showConcepts } from "./concepts.js";
import { byId, counted, form, make, picture } from "./elements.js";
import { showPanels } from "./panels.js";
import { askIfUnsure, insist, isAsking, openPeople, remember } from "./people.js";
import { showResults } from "./results.js";
import { call, inTurn, isBusy, offerDownload, reported, who } from "./server.js";

const KEYS = { arrowleft: "left", arrowright: "right", n: "tie" };
const tabs = new BroadcastChannel("dvae");
let state = null;
let answered = false;
let key = null; // Names this showing of a pair, which can then have only one answer.
let unsure = null; // The key of an answer whose reply was lost.

const used = () => state.rules.flatMap((rule) => rule.concepts);

async function showPair(question) {
  const generated = question?.kind === "generated";
  if (question) {
    const images = [question.left, question.right].map((item) => picture(item, { large: true }));
    await Promise.all(images.map((image) => image.decode())).catch(() => {
      throw new Error("The next images did not arrive. Your answers are saved. Reload the page.");
    });
    ["left", "right"].forEach((side, k) => {
      const mark = generated ? [make("span", { className: "mark" }, "Generated")] : [];
      byId(side).replaceChildren(images[k], ...mark, make("kbd", {}, k ? "→" : "←"));
    });
  }
  byId("pair").hidden = !question;
  byId("tie").disabled = !question;
  byId("about").textContent = !question
    ? "You have seen every pair."
    : generated
      ? "The model drew these two. They differ in a single concept."
      : "Go by your first impression. Your rule changes as you answer.";
  key = crypto.randomUUID();
}

// A hidden tab draws no frames, so it does not wait for one.
const drawn = () =>
  document.hidden || new Promise((done) => requestAnimationFrame(() => setTimeout(done)));

async function show(response) {
  const next = await response.json();
  // Only an answer or an undo takes a pair away, or a press could land on one not yet seen.
  if (state && next.last === state.last) {
    next.question = state.question;
  } else {
    await showPair(next.question);
    await drawn(); // The panels take longer to lay out, and the eye is on the pair.
  }
  state = next;
  unsure = null;
  if (who.person?.trim() || answered) remember(state);
  byId("count").textContent = `${counted(state.count, "answer")} saved`;
  byId("undo").disabled = byId("export").disabled = !state.last;
  byId("set-aside").hidden = !state.set_aside;
  byId("set-aside").textContent =
    `Kept but not used: ${counted(state.set_aside, "answer")} about images that the run has lost.`;
  byId("person").textContent = state.person;
  byId("person").ariaLabel = `Answering as ${state.person}. Change or manage people`;
  for (const place of document.querySelectorAll(".phrase")) place.hidden = !state.takes_phrases;
  showPanels(state, change);
  markUsed(used());
}

const load = () => reported(inTurn(async () => show(await call("/api/state"))));

async function refresh() {
  await load();
  if (!byId("results-view").hidden) route();
}

function peopleChanged() {
  tabs.postMessage(null);
  return refresh();
}

function change(path, body, doing) {
  return inTurn(async () => {
    const response = await call(path, body, { slow: Boolean(doing) });
    tabs.postMessage(null);
    await show(response);
    return state;
  }, doing);
}

// A press while the next pair is on its way would be about a pair not yet seen.
function answer(choice) {
  if (isBusy() || isAsking() || !state?.question) return;
  const sent = { ...state.question, choice, key };
  const notice = () =>
    state.last === sent.key &&
    state.last_choice !== choice &&
    "Your first answer to that pair had been saved after all, and it stands. Undo changes it.";
  answered = true;
  unsure = key;
  byId("undo").disabled = false;
  reported(change("/api/answer", sent).then(notice));
}

function undo() {
  const last = unsure ?? state?.last;
  // An undone key can take no answer, so the pair gets a new one.
  const renew = () => void (key = crypto.randomUUID());
  if (!isBusy() && last) reported(change("/api/undo", { key: last }).then(renew));
}

function route() {
  const [wanted, concept] = location.hash.slice(1).split("/");
  const view = ["concepts", "results"].includes(wanted) ? wanted : "choose";
  for (const name of ["choose", "concepts", "results"]) {
    byId(`${name}-view`).hidden = name !== view;
    byId(`to-${name}`).ariaCurrent = name === view ? "page" : null;
  }
  if (view === "choose" || !state) return;
  const fill = async () => {
    const content = await (await call(`/api/${view}`, null, { slow: true })).json();
    if (view === "results") return showResults(content);
    showConcepts(content, concept, used(), change);
    byId(`concept-${concept}`)?.querySelector("input").focus();
  };
  reported(inTurn(fill));
}

function phraseForm() {
  const input = make("input", {
    placeholder: "a dog, or: tidy | messy",
    autocomplete: "off",
    maxLength: 125,
  });
  const add = async () => {
    await change("/api/phrases", { phrase: input.value }, "Looking for it in the images…");
    input.value = "";
    location.hash = `concepts/${state.added[0] ?? ""}`;
  };
  const label = make("label", {}, "Is something missing? Add it in your own words.", input);
  return form(add, "Add", make("div", { className: "line" }, label));
}

function pairInSight() {
  const { top, bottom, height } = byId("pair").getBoundingClientRect();
  return height > 0 && Math.min(bottom, innerHeight) - Math.max(top, 0) > Math.min(height, innerHeight) / 2;
}

for (const choice of ["left", "right", "tie"]) {
  byId(choice).onclick = (event) => {
    if (event.detail) byId(choice).blur(); // A ring left by the mouse would suggest a side.
    if (event.detail < 2) answer(choice); // A double click would answer the next pair too.
  };
  byId(choice).onkeydown = (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault(); // And so would a held key.
  };
}
for (const place of document.querySelectorAll(".phrase")) place.append(phraseForm());
byId("undo").onclick = undo;
byId("person").onclick = () => state && reported(openPeople(peopleChanged));
offerDownload("export", "/export");
offerDownload("export-all", "/export/everyone");

addEventListener("keydown", (event) => {
  const elsewhere = isAsking() || isChecking() || byId("choose-view").hidden;
  if (elsewhere || event.target.closest?.("input")) return;
  const pressed = event.key.toLowerCase();
  const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (KEYS[pressed] && !modified && pairInSight()) {
    event.preventDefault();
    if (!event.repeat) answer(KEYS[pressed]);
  } else if (pressed === "z" && !event.repeat && (pairInSight() || !state?.question)) {
    undo();
  }
});
addEventListener("hashchange", route);
byId("check").onclose = route;
tabs.onmessage = refresh;
addEventListener("gone", () => isAsking() || reported(insist(peopleChanged)));
if (await load()) {
  route();
  reported(askIfUnsure(state, peopleChanged));
}
