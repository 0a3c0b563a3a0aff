// The pieces that the console's views are made of.

import { ago, dateTime, person, plural } from "../common/text.js";
import { badge, button, failure, fill, focusOn, form, h, loading, settle } from "../common/ui.js";
import { api } from "./session.js";

export function address(view, parameters = {}) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return `#/${view}${query && `?${query}`}`;
}

export const refresh = () => dispatchEvent(new Event("refresh"));
export const correctionLink = (id, text) => h("a", { href: address("correction", { id }), dir: "auto" }, text);

export function heading(title, explanation, ...actions) {
  const text = h("div.stack.tight", h("h1", { dir: "auto" }, title), explanation && h("p.muted", explanation));
  return h("header.heading", text, actions.some(Boolean) && h("div.row", actions));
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
const TIMINGS = { scheduled: ["info", "Scheduled"], ended: ["neutral", "Ended"] };

export const statusBadges = ({ status, timing, disputed, stale }) => [
  badge(...((status === "live" && TIMINGS[timing]) || STATUSES[status])),
  disputed && badge("bad", "Disputed"),
  stale && badge("warn", "Stale"),
];

// Lists that the API gives a page at a time.

const PAGE = 25;

/** `render(item, remove)` gives an entry's content, and `empty(query)` what to say when there is none. */
export function pagedList({ path, query = {}, render, empty, look = "rows" }) {
  const list = h(`ul.entries.${look}`);
  const foot = h("div.optional");
  const summary = h("p.unseen", { role: "status" });
  const element = h("div.stack", list, foot, summary);
  let cursor;
  let searches = 0;

  function add(item) {
    const entry = h("li.stack");
    const remove = () => {
      const neighbour = entry.nextElementSibling ?? entry.previousElementSibling ?? element;
      entry.remove();
      settle(list);
      // If the focus went with the entry, the keyboard goes on from its place.
      if (document.activeElement === document.body) focusOn(neighbour, { preventScroll: true });
      showFoot();
    };
    list.append(fill(entry, render(item, remove)));
    return entry;
  }

  function showFoot() {
    const more = cursor && h("div.center", button("Show more", () => load({ focus: true })));
    fill(foot, more || (!list.children.length && empty(query)));
    dispatchEvent(new Event("listed"));
  }

  async function load({ focus } = {}) {
    const search = searches;
    fill(foot, loading());
    try {
      const page = await api.get(path, { limit: PAGE, ...query, cursor });
      if (search !== searches) return;
      const [first] = page.items.map(add);
      cursor = page.next_cursor;
      // A long search stops now and then, even with nothing found.
      if (cursor && !first && element.isConnected) return load({ focus });
      showFoot();
      fill(summary, `${plural(list.children.length, "entry", "entries")} shown`);
      if (focus) focusOn(first ?? element);
    } catch (error) {
      if (search === searches) fill(foot, failure(error, () => load({ focus: true })));
    }
  }

  function reload(changed = query) {
    [query, cursor] = [changed, null];
    searches++;
    fill(list);
    load();
  }

  reload();
  return { element, reload };
}

/** A list under a row of filters, which are kept in the address so that Back and a reload return to them. */
export function searchableList(view, fields, { nothingYet, above, ...options }) {
  const filtered = (query) => Object.values(query).some(Boolean);
  const empty = (query) => (filtered(query) ? emptyState("Nothing matches", "Try fewer words or other filters.") : nothingYet);
  const list = pagedList({ ...options, empty });
  const submit = (values) => {
    history.replaceState(null, "", address(view, values));
    list.reload(values);
  };
  const filters = form({ fields, action: "Search", look: "plain", layout: "inline", submit });
  filters.role = "search";
  filters.addEventListener("change", (event) => event.target.matches("select") && filters.requestSubmit());
  return [filters, [above, list.element]];
}

/** A fold whose content is fetched when it is first opened. */
export function fold(label, content) {
  const element = h("details", h("summary", label));
  element.addEventListener("toggle", () => element.append(content()), { once: true });
  return element;
}

// The votes on a cached answer or a correction.

const VOTES = { up: ["good", "Correct"], down: ["bad", "Wrong"] };

export function votesOn(path) {
  return pagedList({ path: `${path}/votes`, render: voteEntry, empty: () => h("p.hint", "Nobody has voted yet."), look: "plain" }).element;
}

function voteEntry({ vote, voter, comment, cast_at }) {
  return [h("div.row", badge(...VOTES[vote]), meta(person(voter), cast_at && when(cast_at))), comment && h("q.verbatim", { dir: "auto" }, comment)];
}
