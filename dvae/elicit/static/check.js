// The dialog that asks for ratings of one quality, and says how well its concept follows them.

import { button, byId, make, picture, sentence } from "./elements.js";
import { call, inTurn, reported } from "./server.js";

const POINTS = [1, 2, 3, 4, 5];
const dialog = byId("check");
// By concept, so that closing the dialog halfway loses no rating.
const unfinished = new Map();
let rate = () => {};

async function start(id, change) {
  const path = `/api/check/${id}`;
  if (!unfinished.has(id)) {
    unfinished.set(id, { ...(await inTurn(async () => (await call(path)).json())), given: [] });
  }
  const { low, high, items, given } = unfinished.get(id);
  let waiting = false;

  async function showImage() {
    const image = picture(items[given.length], { large: true });
    image.alt = `Image ${given.length + 1}`; // A file's name could give the answer away.
    await image.decode();
    byId("check-image").replaceChildren(image);
    byId("check-count").textContent = `${given.length + 1} of ${items.length}`;
  }

  async function finish() {
    const ratings = Object.fromEntries(items.map((item, k) => [item.id, given[k]]));
    const state = await change(path, { ratings }, "Checking the name…");
    unfinished.delete(id);
    rate = () => {};
    byId("check-asking").hidden = true;
    byId("check-result").textContent = state.check;
    byId("check-close").focus();
  }

  // A rating of null takes back the last one.
  rate = async (rating) => {
    if (waiting || (rating === null && !given.length)) return;
    waiting = true;
    const before = [...given];
    rating === null ? given.pop() : given.push(rating);
    byId("check-result").textContent = "";
    try {
      await (given.length < items.length ? showImage() : finish());
    } catch (error) {
      given.splice(0, Infinity, ...before);
      byId("check-result").textContent = error.message;
    }
    waiting = false;
  };

  await showImage();
  byId("check-question").textContent = `How well does “${high}” fit this image?`;
  byId("check-low").textContent = `1: ${low}`;
  byId("check-high").textContent = `5: ${high}`;
  byId("check-result").textContent = "";
  byId("check-asking").hidden = false;
  dialog.showModal();
  byId("check-scale").children[2].focus();
}

// Whether people have checked a name, and a button for each of its concepts that can be checked.
export function standing(text, concepts, change) {
  const buttons = concepts.map(([id, title]) =>
    button(
      concepts.length > 1 ? `Check ${title}` : "Check this name",
      () => reported(start(id, change)),
      { className: "quiet", ariaLabel: `Check this name: ${title}` },
    ),
  );
  const note = text ? [make("small", {}, `${sentence(text)}.`)] : [];
  return make("div", { className: "standing" }, ...note, ...buttons);
}

export const isChecking = () => dialog.open;

byId("check-scale").append(
  ...POINTS.map((point) => button(point, (event) => event.detail < 2 && rate(point))),
);
byId("check-back").onclick = () => rate(null);
byId("check-close").onclick = () => dialog.close();
dialog.onkeydown = (event) => {
  if (event.repeat) event.preventDefault();
  else if (POINTS.includes(Number(event.key))) rate(Number(event.key));
};
