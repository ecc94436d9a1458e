// The dialog that asks who is answering, and renames, removes or restores people.

import { button, byId, counted, form, make, nameField } from "./elements.js";
import { call, inTurn, reported, who } from "./server.js";

const dialog = byId("people");
const cleaned = (name) => name.normalize("NFC").trim().replace(/\s+/g, " ");
function become(name) {
  history.replaceState(null, "", name === null ? "/" : `/?${new URLSearchParams({ person: name })}`);
  location.reload();
}
let insisting = false;
let opening = false;

function ask(question, ...choices) {
  byId("question").replaceChildren(make("p", {}, question), ...choices);
  choices[0]?.focus();
}

function isThatYou({ name, count }) {
  const other = () => {
    ask("Add something to your name, such as an initial.");
    byId("name").focus();
  };
  ask(
    `${name} has already given ${counted(count, "answer")}. Is that you?`,
    button("No, I am someone else", other),
    button(`Yes, I am ${name}`, () => become(name)),
  );
}

const send = (path, body) => inTurn(async () => (await call(path, body)).json());

function entry({ id, name, count, removed }, changed) {
  const own = id === who.id;
  const item = make("li");
  if (removed) {
    const restore = () => reported(send("/api/people/restore", { id }).then(changed));
    const words = make("span", { className: "who note" }, `${name} (${count}), removed`);
    item.append(words, button("Restore", restore, { className: "quiet", ariaLabel: `Restore ${name}` }));
    return item;
  }
  const edit = (...parts) => {
    item.replaceChildren(...parts);
    item.querySelector("input, button").focus();
  };
  const back = () => button("Cancel", () => edit(...usual));
  const rename = () => {
    const input = nameField({ value: name, ariaLabel: `New name for ${name}` });
    const save = async () => {
      const reply = await send("/api/people/rename", { id, name: input.value });
      await (own && !insisting ? become(reply.person) : changed());
    };
    edit(form(save, "Save", make("div", { className: "line" }, input, back())));
  };
  const remove = () => {
    const confirm = async () => {
      await send("/api/people/remove", { id });
      await (own ? become(null) : changed());
    };
    const words = make("span", {}, `Remove ${name} and ${counted(count, "answer")}?`);
    edit(form(confirm, "Remove", make("div", { className: "line" }, words, back())));
  };
  const usual = [
    button(`${name} (${count})`, () => become(name), { className: "who", ariaCurrent: own && !insisting }),
    button("Rename", rename, { className: "quiet", ariaLabel: `Rename ${name}` }),
    button("Remove", remove, { className: "quiet", ariaLabel: `Remove ${name}` }),
  ];
  item.append(...usual);
  return item;
}

// `refresh` is called when a person has been changed.
export async function openPeople(refresh) {
  opening = true;
  const everyone = await send("/api/people").finally(() => (opening = false));
  const known = everyone.filter(({ removed }) => !removed);
  const changed = async () => {
    await refresh();
    await openPeople(refresh);
  };
  const input = nameField({ id: "name", ariaLabel: "Your name", placeholder: "Your name" });
  const start = () => {
    const name = cleaned(input.value);
    const same = known.find((other) => other.name.toLowerCase() === name.toLowerCase());
    if (!name) ask("What is your name? It keeps your answers apart from other people's.");
    else if (same) isThatYou(same);
    else become(name);
  };
  byId("known").replaceChildren(...everyone.map((one) => entry(one, changed)));
  byId("newcomer").replaceChildren(form(start, "Start", make("div", { className: "line" }, input)));
  byId("question").replaceChildren();
  byId("close").hidden = insisting;
  if (!dialog.open) dialog.showModal();
  input.focus();
  return known;
}

// Nothing can be answered until the visitor has said who they are.
export async function insist(refresh, namesake = null) {
  insisting = true;
  dialog.onclose = () => reported(insist(refresh, namesake));
  const same = (await openPeople(refresh)).find(({ name }) => name === namesake);
  if (same) isThatYou(same);
}

// Asks before the first answer, unless it is plain whose answers these will be.
export async function askIfUnsure({ namesake }, refresh) {
  opening = who.person === null;
  const taken = opening && (await send("/api/people").finally(() => (opening = false))).length > 0;
  if (namesake || taken || (who.person !== null && !cleaned(who.person))) await insist(refresh, namesake);
}

// A reload goes on as this person, and a second visitor to the bare address is asked.
export function remember({ id, person }) {
  if (!id || insisting) return;
  Object.assign(who, { id, person });
  history.replaceState({ id }, "", `/?${new URLSearchParams({ person })}${location.hash}`);
}

export const isAsking = () => insisting || opening || dialog.open;

who.id = history.state?.id ?? null;
byId("close").onclick = () => dialog.close();
