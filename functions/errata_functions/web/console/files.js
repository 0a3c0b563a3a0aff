// Moving files in pieces that fit a request, with a progress bar.

import { fill, h } from "../common/ui.js";
import { api } from "./session.js";

// In base64, this stays under the limit of 1 MB a request.
export const SLICE = 700_000;

export function sliceOf(file, offset) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error("The file could not be read. If it has changed, choose it again."));
    reader.readAsDataURL(file.slice(offset, offset + SLICE));
  });
}

/** Runs `work(report)`, showing in `slot` what it reports: a text and, if known, the share done. */
export async function withProgress(slot, work) {
  const [label, bar] = [h("span.hint"), h("progress")];
  const report = (text, share) => {
    fill(label, text);
    if (share === undefined) bar.removeAttribute("value");
    else bar.value = share || 0;
  };
  const warn = (event) => event.preventDefault();
  const element = h("label.stack.tight", label, bar);
  fill(slot, element);
  addEventListener("beforeunload", warn);
  try {
    return await work(report);
  } finally {
    removeEventListener("beforeunload", warn);
    element.remove();
  }
}

/** Fetches every piece of a file and then saves it, so that a failure leaves no half of one. */
export async function download(path, query, received) {
  const files = new Map();
  let cursor;
  do {
    const piece = await api.get(path, { ...query, cursor });
    const bytes = Uint8Array.from(atob(piece.data), (character) => character.charCodeAt(0));
    files.set(piece.file_name, [...(files.get(piece.file_name) ?? []), bytes]);
    received(piece);
    cursor = piece.next_cursor;
  } while (cursor);
  for (const [name, parts] of files) save(name, parts);
  return [...files.keys()].join(", ");
}

export function save(name, parts) {
  const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
