// Builds elements. Strings only ever become text nodes or properties, never markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function picture(item, { large = false, lazy = false } = {}) {
  const query = new URLSearchParams({ ...item, v: document.documentElement.dataset.version });
  if (large) query.set("large", "");
  const label = item.concept ? `Generated from ${item.id}` : item.id;
  return make("img", {
    loading: lazy ? "lazy" : "eager",
    src: `/image?${query}`,
    alt: label,
    title: large ? "" : label,
    className: item.concept ? "generated" : "",
    draggable: false,
  });
}

export const percent = (share) => `${Math.round(100 * share)}%`;

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const sentence = (words) => words[0].toUpperCase() + words.slice(1);

export const button = (text, onclick, properties = {}) =>
  make("button", { type: "button", onclick, ...properties }, text);

export const nameField = (properties) =>
  make("input", {
    maxLength: document.documentElement.dataset.longest,
    autocomplete: "off",
    ...properties,
  });

// A form that is sent on every Enter, and keeps its text and its error until `send` has worked.
export function form(send, label, ...children) {
  const status = make("p", { className: "status", role: "status" });
  const element = make("form", {}, ...children);
  (element.querySelector(".line") ?? element).append(make("button", {}, label));
  element.append(status);
  element.oninput = () => {
    if (!status.classList.contains("fault")) status.textContent = "";
  };
  let sending = false;
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (sending) return;
    sending = true;
    try {
      status.textContent = (await send()) ?? "";
      status.classList.remove("fault");
    } catch (error) {
      status.textContent = error.message;
      status.classList.add("fault");
    }
    sending = false;
  };
  return element;
}
