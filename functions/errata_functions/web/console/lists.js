// Lists that the API gives a page at a time.

import { button, failure, loading } from "../common/controls.js";
import { fill, focusOn, h } from "../common/dom.js";
import { plural } from "../common/format.js";
import { form } from "../common/forms.js";
import { address, emptyState } from "./parts.js";
import { api } from "./session.js";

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
  }

  async function load({ focus } = {}) {
    const search = searches;
    fill(foot, loading());
    try {
      const page = await api.get(path, { limit: PAGE, ...query, cursor });
      if (search !== searches) return;
      const [first] = page.items.map(add);
      cursor = page.next_cursor;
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
export function searchableList(view, fields, { nothingYet, ...options }) {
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
  return [filters, list.element];
}

/** A fold whose content is fetched when it is first opened. */
export function fold(label, content) {
  const element = h("details", h("summary", label));
  element.addEventListener("toggle", () => element.append(content()), { once: true });
  return element;
}
