// The dialog that asks who is answering, and renames or removes people.

import { button, byId, counted, form, make, nameField } from "./elements.js";
import { call, inTurn, person } from "./server.js";

const dialog = byId("people");
const cleaned = (name) => name.normalize("NFC").trim().replace(/\s+/g, " ");
const become = (name) =>
  location.assign(name === null ? "/" : `/?${new URLSearchParams({ person: name })}`);
let insisting = false;

function ask(question, ...choices) {
  byId("question").replaceChildren(make("p", {}, question), ...choices);
  choices[0]?.focus();
}

function isThatYou(name, count) {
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

function entry([name, count], state, changed) {
  const own = name === state.person;
  const send = (path, body) => inTurn(async () => (await call(path, body)).json());
  const item = make("li");
  const edit = (...parts) => {
    item.replaceChildren(...parts);
    item.querySelector("input, button").focus();
  };
  const back = () => button("Cancel", () => edit(...usual));
  const rename = () => {
    const input = nameField({ value: name, ariaLabel: `New name for ${name}` });
    const save = async () => {
      const reply = await send("/api/people/rename", { person: name, name: input.value });
      await (own ? become(reply.person) : changed());
    };
    edit(form(save, "Save", make("div", { className: "line" }, input, back())));
  };
  const remove = () => {
    const confirm = async () => {
      await send("/api/people/remove", { person: name });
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

export function openPeople(current, refresh) {
  const state = current();
  const known = state.people.filter(([, count]) => count);
  const changed = async () => {
    await refresh();
    openPeople(current, refresh);
  };
  const input = nameField({ id: "name", ariaLabel: "Your name", placeholder: "Your name" });
  const start = () => {
    const name = cleaned(input.value);
    const same = known.find(([other]) => other.toLowerCase() === name.toLowerCase());
    if (!name) ask("What is your name? It keeps your answers apart from other people's.");
    else if (same) isThatYou(...same);
    else become(name);
  };
  byId("known").replaceChildren(...known.map((one) => entry(one, state, changed)));
  byId("newcomer").replaceChildren(form(start, "Start", make("div", { className: "line" }, input)));
  byId("question").replaceChildren();
  byId("close").hidden = insisting;
  if (!dialog.open) dialog.showModal();
  input.focus();
}

// Asks before the first answer, unless it is plain whose answers these will be.
export function askIfUnsure(current, refresh) {
  const { people, namesake, person: name } = current();
  insisting = Boolean(namesake) || (person !== null && !cleaned(person));
  const crowded = person === null && people.some(([other, count]) => count && other !== name);
  const open = () => {
    openPeople(current, refresh);
    if (namesake) isThatYou(...people.find(([other]) => other === namesake));
  };
  dialog.onclose = () => insisting && open();
  if (insisting || crowded) open();
}

export const isAsking = () => insisting || dialog.open;

byId("close").onclick = () => dialog.close();
