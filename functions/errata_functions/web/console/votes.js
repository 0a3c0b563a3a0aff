// The votes on a cached answer or a correction.

import { badge } from "../common/controls.js";
import { h } from "../common/dom.js";
import { person } from "../common/format.js";
import { pagedList } from "./lists.js";
import { meta, when } from "./parts.js";

const VOTES = { up: ["good", "Correct"], down: ["bad", "Wrong"], none: ["neutral", "Withdrawn"] };

export function votesOn(path) {
  return pagedList({ path: `${path}/feedback`, render: entry, empty: () => h("p.hint", "Nobody has voted yet."), look: "plain" }).element;
}

function entry({ vote, reason, voter, comment, created_at }) {
  const label = reason === "wrong_match" ? badge("warn", "Not my question") : badge(...VOTES[vote]);
  return [h("div.row", label, meta(person(voter), when(created_at))), comment && h("q.verbatim", { dir: "auto" }, comment)];
}
