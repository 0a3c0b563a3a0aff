// The review queue.

import { h } from "../common/dom.js";
import { pagedList } from "./lists.js";
import { address, emptyState, heading } from "./parts.js";
import { KINDS, reviewItem } from "./review-item.js";

export function view({ kind }) {
  const tab = (name, label) => h("a", { href: address("review", { kind: name }), "aria-current": name === kind && "true" }, label);
  const tabs = [tab(undefined, "All"), Object.entries(KINDS).map(([name, { tab: label }]) => tab(name, label))];
  const empty = () => emptyState("Nothing waits for review", "Proposals, disputes and corrections whose source changed appear here.");
  return [
    heading("Review queue", "Nothing that is proposed here is served until you approve it."),
    h("nav.tabs", { "aria-label": "Kind" }, tabs),
    pagedList({ path: "api/review", query: { kind }, render: reviewItem, empty, look: "cards" }).element,
  ];
}
