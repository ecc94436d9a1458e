// Shows one trial after another. The server holds all state, and the browser only a token.

const byId = (id) => document.getElementById(id);
const { length, ids, design } = document.documentElement.dataset;
const address = new URLSearchParams(location.search);
const recruited = Object.fromEntries(
  ids.split(" ").flatMap((name) => (address.has(name) ? [[name, address.get(name)]] : [])),
);
const dialog = document.querySelector("dialog");
const buttons = [...document.querySelectorAll("[data-answer]")];
const TIMEOUT = 20_000;
let state = { stage: "" };
let shownAt = 0;

function ownToken() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  const fresh = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  const who = recruited.PROLIFIC_PID || recruited.workerId || recruited.participant || location.search;
  const key = `dvae ${location.pathname} ${who}`;
  try {
    localStorage[key] ??= fresh;
    return localStorage[key];
  } catch {
    // Where storage is blocked, the history keeps it for a reload.
    history.replaceState(history.state ?? fresh, "");
    return history.state;
  }
}
const token = ownToken();

async function show(next) {
  if (next.stage === "asking") {
    const images = [...document.querySelectorAll("#asking img")];
    images.forEach((image, k) => (image.src = `data:image/jpeg;base64,${next.images[k]}`));
    await Promise.allSettled(images.map((image) => image.decode()));
    document.querySelector("progress").value = next.number;
    byId("count").textContent = `${next.number + 1} of ${length}`;
    if (next.number !== state.number) shownAt = performance.now();
  } else if (next.stage === "done") {
    byId("code").textContent = next.code;
    Object.assign(byId("back"), { hidden: !next.return_url, href: next.return_url ?? "" });
  }
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== next.stage;
  byId("withdraw").hidden = !["asking", "done"].includes(next.stage);
  if (next.stage !== state.stage) byId(next.stage).querySelector("h1").focus();
  state = next;
}

// Nothing is sent while a reply is awaited, so a press is always about what is showing.
async function send(path, body) {
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = true;
  let fault = "The study does not answer. Your earlier answers are saved. Try again in a moment.";
  try {
    const response = await fetch(path, {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", "X-Participant": token, "X-Design": design },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT),
    });
    const reply = await response.json();
    if (response.ok) await show(reply);
    fault = reply.error ?? "";
  } catch {
    // The message stands.
  }
  byId("error").textContent = fault;
  document.body.ariaBusy = false;
}

function answer({ dataset }) {
  if (state.stage !== "asking" || dialog.open) return;
  const milliseconds = Math.round(performance.now() - shownAt);
  send("answer", { number: state.number, answer: Number(dataset.answer) || dataset.answer, milliseconds });
}

for (const button of buttons) {
  button.onclick = (event) => {
    if (event.detail) button.blur(); // A ring left by the mouse would suggest a side.
    if (event.detail < 2) answer(button); // A double click would answer the next trial too.
  };
}
addEventListener("keydown", (event) => {
  const button = buttons.find(({ dataset }) => dataset.keys.split(" ").includes(event.key));
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.repeat && (button || event.key === "Enter")) event.preventDefault();
  else if (button) answer(button);
});
byId("join").onclick = () => send("join", { ...recruited, consents: true });
byId("withdraw").onclick = () => dialog.showModal();
byId("stay").onclick = () => dialog.close();
byId("leave").onclick = () => {
  dialog.close();
  send("withdraw", {});
};

if (recruited.assignmentId === "ASSIGNMENT_ID_NOT_AVAILABLE") show({ stage: "preview" });
else send("state");
