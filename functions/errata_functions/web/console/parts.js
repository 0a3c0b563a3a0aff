// The pieces that the console's views are made of.

import { badge } from "../common/controls.js";
import { h } from "../common/dom.js";
import { ago, dateTime } from "../common/format.js";

export function address(view, parameters = {}) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return `#/${view}${query && `?${query}`}`;
}

export const refresh = () => dispatchEvent(new Event("refresh"));
export const correctionLink = (id, text) => h("a", { href: address("correction", { id }), dir: "auto" }, text);

export function heading(title, explanation, ...actions) {
  const text = h("div.stack.tight", h("h1", { dir: "auto" }, title), explanation && h("p.muted", explanation));
  return h("header.heading", text, actions.length > 0 && h("div.row", actions));
}

export function panel(title, explanation, ...content) {
  return h("section.card.stack", h("div", h("h2", title), explanation && h("p.hint", explanation)), content);
}

export const emptyState = (title, explanation) => h("div.empty.stack.tight", h("strong", title), h("p.muted", explanation));
export const when = (moment) => h("time", { datetime: moment, title: dateTime(moment) }, ago(moment));
export const meta = (...entries) => h("ul.meta", entries.filter(Boolean).map((entry) => h("li", entry)));
export const excerpt = (text) => h("p.excerpt", { dir: "auto" }, text.slice(0, 600).replace(/\*\*|^#+ |^```.*/gm, ""));
export const wordings = (texts) => texts.length > 0 && h("ul.wordings", texts.map((text) => h("li", { dir: "auto" }, text)));

/** From {label: value}, without the values that are empty. */
export function facts(entries) {
  const given = Object.entries(entries).filter(([, value]) => value);
  return given.length > 0 && h("dl.facts", given.map(([label, value]) => [h("dt", label), h("dd", value)]));
}

/** Columns whose title starts with ">" hold numbers. */
export function table(label, columns, rows) {
  const align = (column) => ({ class: columns[column].startsWith(">") && "right" });
  const head = h("tr", columns.map((title, column) => h("th", align(column), title.replace(">", ""))));
  const body = rows.map((cells) => h("tr", cells.map((cell, column) => h("td", align(column), cell))));
  return h("div.scrolls", { tabindex: 0, role: "group", "aria-label": label }, h("table", h("thead", head), h("tbody", body)));
}

const STATUSES = { live: ["good", "Live"], pending: ["warn", "Pending"], rejected: ["neutral", "Rejected"], flagged: ["bad", "Flagged"] };

export const statusBadges = ({ status, disputed, stale }) => [
  badge(...STATUSES[status]),
  disputed && badge("bad", "Disputed"),
  stale && badge("warn", "Stale"),
];
