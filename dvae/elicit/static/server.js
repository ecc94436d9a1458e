// Talks to the server, one task after another, and shows when it is busy or has failed.

import { byId, make } from "./elements.js";

const PATIENCE = 400; // Milliseconds before the busy sign.
const TIMEOUT = 30_000;
const SILENT =
  "The server does not answer. Earlier answers are saved. Check that it is running, and try again.";

// Who is answering: a name from the address, and the id once the server has given one.
export const who = { person: new URLSearchParams(location.search).get("person"), id: null };
let queue = Promise.resolve();
let waiting = 0;

export const isBusy = () => waiting > 0;

// A `slow` request may take as long as it likes.
export async function call(path, body, { slow = false } = {}) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  let response;
  try {
    response = await fetch(`${path}?${new URLSearchParams({ person: who.person ?? "", id: who.id ?? "" })}`, {
      signal: slow ? null : AbortSignal.timeout(TIMEOUT),
      ...(body && { ...post, body: JSON.stringify(body) }),
    });
  } catch {
    throw new Error(SILENT);
  }
  if (response.ok) return response;
  const { error, gone } = await response.json();
  if (gone) dispatchEvent(new Event("gone"));
  throw new Error(error);
}

// Gives the task's result, or throws its error.
export function inTurn(task, doing = "Waiting for the server…") {
  waiting += 1;
  document.body.ariaBusy = true;
  const result = queue.then(async () => {
    const sign = setTimeout(() => (byId("busy").textContent = doing), PATIENCE);
    try {
      return await task();
    } finally {
      clearTimeout(sign);
      byId("busy").textContent = "";
      waiting -= 1;
      document.body.ariaBusy = waiting > 0;
    }
  });
  queue = result.catch(() => {});
  return result;
}

export const tell = (text) => Object.assign(byId("error"), { hidden: !text, textContent: text });

// For a task with no form of its own to show an error in. A task may give a notice to show.
export const reported = (promise) =>
  promise.then(
    (notice) => (tell(typeof notice === "string" ? notice : ""), true),
    (error) => (tell(error.message), false),
  );

// The button does nothing more until the file has come, or on the second click of a double one.
export function offerDownload(id, path) {
  let running = false;
  byId(id).onclick = async (event) => {
    if (running || event.detail > 1) return;
    running = true;
    const download = async () => {
      const response = await call(path, null, { slow: true });
      const href = URL.createObjectURL(await response.blob());
      const name = response.headers.get("Content-Disposition").split("filename=")[1];
      make("a", { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    };
    await reported(inTurn(download, "Preparing the files…"));
    running = false;
  };
}
