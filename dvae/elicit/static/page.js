// Asks, saves and shows. The server holds all state; the page moves on only once it has replied.

import { markUsed, showConcepts } from "./concepts.js";
import { byId, counted, make, picture } from "./elements.js";
import { showPanels } from "./panels.js";

const person = new URLSearchParams(location.search).get("person") ?? "";
const tabs = new BroadcastChannel("dvae");
let state = null;
let nonce = null; // Names this showing of a pair, so that an answer sent again is kept once.
let queue = Promise.resolve();
let waiting = 0;

const used = () => state.rules.flatMap((rule) => rule.concepts);

async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  let response;
  try {
    const address = `${path}?${new URLSearchParams({ person })}`;
    response = await fetch(address, body && { ...post, body: JSON.stringify(body) });
  } catch {
    throw new Error(
      "The server does not answer. Earlier answers are saved. Start it again, then repeat this.",
    );
  }
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

// Runs one task after another, and tells whether this one worked.
function inTurn(task) {
  waiting += 1;
  document.body.ariaBusy = true;
  queue = queue.then(async () => {
    try {
      await task();
      byId("error").hidden = true;
      return true;
    } catch (error) {
      Object.assign(byId("error"), { hidden: false, textContent: error.message });
      return false;
    } finally {
      waiting -= 1;
      document.body.ariaBusy = waiting > 0;
    }
  });
  return queue;
}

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
      : "Pick one, or say that you have no preference.";
  nonce = crypto.randomUUID();
}

// A hidden tab draws no frames, so it does not wait for one.
const drawn = () =>
  document.hidden || new Promise((done) => requestAnimationFrame(() => setTimeout(done)));

async function show(response) {
  const next = await response.json();
  const place = (of) => JSON.stringify([of?.question, of?.last]);
  if (place(next) !== place(state)) {
    await showPair(next.question);
    await drawn(); // The panels take longer to lay out, and the eye is on the pair.
  }
  state = next;
  byId("count").textContent = `${counted(state.count, "answer")} saved`;
  byId("undo").disabled = byId("export").disabled = !state.last;
  byId("set-aside").hidden = !state.set_aside;
  byId("set-aside").textContent =
    `Kept but not used: ${counted(state.set_aside, "answer")} about images that the run has lost.`;
  byId("person").replaceChildren(
    ...state.people.map(([name, count]) => new Option(`${name} (${count})`, name)),
    new Option("Someone else…", ""),
  );
  byId("person").value = state.person;
  showPanels(state);
  markUsed(used());
}

const refresh = () => inTurn(async () => show(await call("/api/state")));

function change(path, body) {
  return inTurn(async () => {
    const response = await call(path, body);
    tabs.postMessage(null);
    await show(response);
  });
}

// A press while the next pair is on its way would be about a pair not yet seen.
function answer(choice) {
  if (waiting || !state?.question) return;
  change("/api/answer", { ...state.question, choice, key: `${nonce}-${choice}` });
}

function undo() {
  if (!waiting && state?.last) change("/api/undo", { key: state.last });
}

async function download() {
  const response = await call("/export");
  const href = URL.createObjectURL(await response.blob());
  const name = response.headers.get("Content-Disposition").split("filename=")[1];
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function route() {
  const [view, concept] = location.hash.slice(1).split("/");
  for (const name of ["choose", "concepts"]) {
    const current = (name === "concepts") === (view === "concepts");
    byId(`${name}-view`).hidden = !current;
    byId(`to-${name}`).ariaCurrent = current ? "page" : null;
  }
  if (view !== "concepts" || !state) return;
  inTurn(async () => {
    const concepts = await (await call("/api/concepts")).json();
    showConcepts(concepts, used(), (edit) => change("/api/concepts", edit));
    byId(`concept-${concept}`)?.querySelector("input").focus();
  });
}

const become = (name) => location.assign(`/?${new URLSearchParams({ person: name })}`);

for (const choice of ["left", "right", "tie"]) {
  byId(choice).onclick = (event) => {
    if (event.detail) byId(choice).blur(); // A ring left by the mouse would suggest a side.
    if (event.detail < 2) answer(choice); // A double click would answer the next pair too.
  };
}
byId("undo").onclick = undo;
byId("export").onclick = () => inTurn(download);
byId("person").onchange = ({ target }) => {
  if (target.value) return become(target.value);
  target.value = state.person;
  byId("newcomer").returnValue = "";
  byId("newcomer").showModal();
};
byId("cancel").onclick = () => byId("newcomer").close();
byId("newcomer").onclose = ({ target }) => {
  if (target.returnValue) become(byId("name").value);
};

addEventListener("keydown", (event) => {
  const typing = event.target.closest?.("input, select, dialog");
  const inSight = byId("about").getBoundingClientRect().top > 0;
  if (typing || !inSight) return;
  const choice = { ArrowLeft: "left", ArrowRight: "right", ArrowDown: "tie" }[event.key];
  const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (choice && !modified) {
    event.preventDefault();
    if (!event.repeat) answer(choice);
  } else if (event.key.toLowerCase() === "z" && !event.repeat) {
    undo();
  }
});
addEventListener("hashchange", route);
tabs.onmessage = refresh;
if (await refresh()) route();
