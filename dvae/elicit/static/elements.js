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
