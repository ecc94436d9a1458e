// The concepts view: examples, redrawings, names and hiding.

import { standing } from "./check.js";
import { byId, form, make, nameField, percent, picture } from "./elements.js";
import { reported } from "./server.js";

function card(concept, change) {
  const { id, title, name, values, hidden, doubtful, checkable, pictures } = concept;
  const save = (edit) => change("/api/concepts", edit);
  const tiles = (items, className) =>
    make("div", { className }, ...items.map((item) => picture(item, { lazy: true })));
  const field = (value, unnamed, placeholder, ariaLabel) =>
    nameField({ defaultValue: value === unnamed ? "" : value, placeholder, ariaLabel });
  const box = make("input", { type: "checkbox", checked: hidden, ariaLabel: `Hide ${id}` });
  box.onchange = async () => {
    if (!(await reported(save({ id, hidden: box.checked })))) box.checked = !box.checked;
  };
  const own = field(name, id, `${title}: name it`, `Name of ${id}`);
  const heading = make("h2", {}, title); // A narrow field shows only the start of a long name.
  const fields = new Map();
  const rows = pictures.map(({ value, end, share, redrawn, examples }) => {
    const input = field(values[value], String(value), "Name these", `Name of value ${value} of ${id}`);
    if (!end) fields.set(value, input);
    const note = end ? [] : [make("small", {}, `${percent(share)} of images`)];
    const label = make("div", {}, end ?? input, ...note);
    const drawn = redrawn.length ? [tiles(redrawn, "tiles redrawn")] : [];
    return make("div", { className: "value" }, label, tiles(examples, "tiles"), ...drawn);
  });
  // All that has changed goes together, so that two values can swap their names.
  const send = async () => {
    const edited = (input) => input.value !== input.defaultValue;
    const sent = [own, ...fields.values()].map((input) => [input, input.value]);
    const changed = [...fields].filter(([, input]) => edited(input));
    const words = Object.fromEntries(changed.map(([value, input]) => [value, input.value]));
    await save({ id, values: words, ...(edited(own) && { name: own.value }) });
    for (const [input, value] of sent) input.defaultValue = value;
    heading.textContent = own.value.trim() || id;
    return "Saved.";
  };
  const warning = "This phrase may not be true of these images. Check it against the pictures.";
  const marks = [
    make("span", { className: "badge" }, "In your rule"),
    make("label", { className: "note" }, box, " Hide"),
  ];
  return make(
    "section",
    { className: "card concept", id: `concept-${id}` },
    form(
      send,
      "Save",
      heading,
      make("div", { className: "line" }, own, ...marks),
      standing(concept.standing, checkable ? [[id, title]] : [], change),
      ...(doubtful ? [make("p", { className: "fault" }, warning)] : []),
      ...rows,
    ),
  );
}

export function markUsed(used) {
  for (const card of byId("cards").children) {
    card.classList.toggle("used", used.includes(card.id.replace("concept-", "")));
  }
}

// The concept that was asked for comes first, and then those of the rule.
export function showConcepts(concepts, wanted, used, change) {
  const first = [wanted, ...used];
  const place = ({ id }) => (first.includes(id) ? first.indexOf(id) : first.length);
  const sorted = [...concepts].sort((a, b) => place(a) - place(b));
  byId("cards").replaceChildren(...sorted.map((concept) => card(concept, change)));
  byId("dashed").hidden = !concepts.some(({ pictures }) => pictures[0].redrawn.length);
  markUsed(used);
}
