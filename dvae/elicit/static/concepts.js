// The concepts view: traversals, examples, names and hiding.

import { byId, make, percent, picture } from "./elements.js";

// A name that is refused stays in its field, marked, so that it can be mended.
function field(value, id, label, save) {
  const input = make("input", {
    value: value === id ? "" : value,
    placeholder: `${id} · name it`,
    maxLength: document.documentElement.dataset.longest,
    ariaLabel: label,
    autocomplete: "off",
  });
  input.onchange = async () => {
    input.ariaInvalid = !(await save(input.value));
  };
  return input;
}

function card({ id, name, values, hidden, pictures }, save) {
  const tiles = (items) =>
    make("div", { className: "tiles" }, ...items.map((item) => picture(item, { lazy: true })));
  const box = make("input", { type: "checkbox", checked: hidden, ariaLabel: `Hide ${id}` });
  box.onchange = async () => {
    if (!(await save({ id, hidden: box.checked }))) box.checked = !box.checked;
  };
  const rows = pictures.map(({ share, redrawn, examples }, k) => {
    const rename = (word) => save({ id, values: { [k]: word } });
    const input = field(values[k], String(k), `Name of value ${k} of ${id}`, rename);
    const label = make("div", {}, input, make("small", {}, `${percent(share)} of images`));
    return make("div", { className: "value" }, label, tiles(redrawn), tiles(examples));
  });
  const captions = ["", pictures[0].redrawn.length ? "Generated" : "", "Real examples"];
  return make(
    "section",
    { className: "card concept", id: `concept-${id}` },
    make(
      "div",
      { className: "heading" },
      field(name, id, `Name of ${id}`, (word) => save({ id, name: word })),
      make("span", { className: "badge" }, "In your rule"),
      make("label", { className: "note" }, box, " Hide"),
    ),
    make("div", { className: "value" }, ...captions.map((text) => make("small", {}, text))),
    ...rows,
  );
}

export function markUsed(used) {
  for (const card of byId("cards").children) {
    card.classList.toggle("used", used.includes(card.id.replace("concept-", "")));
  }
}

// The concepts of the rule come first.
export function showConcepts(concepts, used, save) {
  const place = ({ id }) => (used.includes(id) ? used.indexOf(id) : used.length);
  const sorted = [...concepts].sort((a, b) => place(a) - place(b));
  byId("cards").replaceChildren(...sorted.map((concept) => card(concept, save)));
  markUsed(used);
}
