// How text is shown: numbers and dates, Markdown, sources and memos.

import { chips, copyButton, fill, h } from "./ui.js";

// Numbers, dates and names as people read them.

export const number = (value) => value.toLocaleString("en");
export const plural = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const signed = (value) => (value > 0 ? `+${value}` : String(value).replace("-", "−"));
export const date = (moment) => new Date(moment).toLocaleDateString("en", { dateStyle: "medium" });
export const dateTime = (moment) => new Date(moment).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
export const shorten = (text, length) => (text.length > length ? `${text.slice(0, length).trimEnd()}…` : text);

/** Only certainty reads as 100%. */
export const percent = (share) => `${share < 1 ? Math.min(99, Math.round(share * 100)) : 100}%`;

const UNITS = [["day", 86_400], ["hour", 3_600], ["minute", 60]];

export function ago(moment) {
  const seconds = (Date.now() - new Date(moment)) / 1000;
  if (seconds > 30 * 86_400) return date(moment);
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? [];
  return unit ? `${plural(Math.floor(seconds / size), unit)} ago` : "just now";
}

/** From a caller's id, such as "visitor:3fa9…" or "user:dana". */
export function person(id) {
  const [, role, name] = id.match(/^(\w+):([^]*)/) ?? [];
  return { visitor: "a visitor", address: "a visitor", app: "an app" }[role] ?? name ?? (id === "admin" ? "the admin" : id);
}

// Markdown. The server parses it, and answers with a tree of the few elements that an answer may hold.

const ROOM = 50_000; // the characters that the server takes at once
const BATCH = 100;
const waiting = [];
const trees = new Map(); // of the latest texts
let parse;

/** `post(path, body)` calls the API as whoever uses this page. */
export function parseMarkdownWith(post) {
  parse = async (texts) => (await post("markdown", { texts })).trees;
}

/** The text as it was typed, until it has been parsed, and for good if that fails. */
export function markdown(text) {
  const element = h("div.prose", { dir: "auto", "aria-busy": "true" }, h("p.verbatim", text));
  formatted(text).then((nodes) => (fill(element, nodes ?? element.firstChild).ariaBusy = null));
  return element;
}

/** Resolves with elements, or with null. The texts of one view share a request. */
export async function formatted(text) {
  if (text.length > ROOM) return null;
  if (!trees.has(text)) {
    if (!waiting.length) queueMicrotask(parseWaiting);
    trees.set(text, new Promise((resolve) => waiting.push({ text, resolve })));
    if (trees.size > BATCH) trees.delete(trees.keys().next().value);
  }
  const tree = await trees.get(text);
  if (!tree) trees.delete(text);
  return tree?.map(fromTree) ?? null;
}

async function parseWaiting() {
  const batch = [];
  let room = ROOM;
  while (waiting.length && batch.length < BATCH && (room -= waiting[0].text.length) >= 0) batch.push(waiting.shift());
  if (waiting.length) parseWaiting();
  const parsed = await parse(batch.map(({ text }) => text)).catch(() => []);
  batch.forEach(({ resolve }, place) => resolve(parsed[place]));
}

function fromTree(node) {
  if (typeof node === "string") return node;
  const { tag, attributes } = node;
  const children = node.children.map(fromTree);
  if (tag === "a") return safeLink(attributes.href, children) ?? children;
  if (tag === "pre") return codeBlock(children.join(""), attributes.language);
  if (tag === "table") return h("div.scrolls", { tabindex: 0 }, h(tag, children));
  return h(tag, attributes, children);
}

/** A link if `target` is on the web or a mail address; otherwise null. */
function safeLink(target, content = target) {
  if (!/^(https?:\/\/|mailto:)\S+$/i.test(target)) return null;
  return h("a", { href: target, title: target, target: "_blank", rel: "noopener noreferrer nofollow" }, content);
}

function codeBlock(code, language = "") {
  const bar = h("div.code-bar", h("span", language || "code"), copyButton(code));
  return h("div.code", bar, h("pre", { tabindex: 0, dir: "ltr" }, h("code", code)));
}

// The documents that an answer cites.

export const sourceName = (source) => safeLink(source) ?? source;

export const sourceList = (sources) =>
  sources.length > 0 && h("div.sources", h("span.muted", "Sources"), chips(sources.map(sourceName)));

// What a memo holds.

export function memoContent({ reasoning, sql, chart, python, text }) {
  const code = Object.entries({ SQL: sql, Python: python, Chart: chart });
  return h(
    "div.stack.tight",
    text && markdown(text),
    reasoning && h("div", h("p.hint", "Reasoning"), markdown(reasoning)),
    code.map(([language, source]) => source && codeBlock(source, language)),
  );
}
