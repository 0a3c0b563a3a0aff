// Two texts side by side, with the words that differ marked.

import { h } from "./ui.js";

// Past this many pairs of words, the changed stretch is marked as a whole.
const MAX_CELLS = 4_000_000;
// Chinese and Japanese have no spaces, so there each character counts as a word.
const WORDS = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}\p{M}])+|\s+|[^]/gu;

export const side = (label, content) => h("div.side", h("p.hint", label), h("p.verbatim", { dir: "auto" }, content));

export function comparison([beforeLabel, before], [afterLabel, after]) {
  const [old, next] = [before, after].map((text) => text.match(WORDS) ?? []);
  const [keptOld, keptNext] = common(old, next);
  return h("div.sides", side(beforeLabel, marked(old, keptOld, "del")), side(afterLabel, marked(next, keptNext, "ins")));
}

/** The places, in each list, of a longest common subsequence. */
function common(a, b) {
  const kept = [new Set(), new Set()];
  const keep = (i, j) => [i, j].forEach((place, which) => kept[which].add(place));
  let [start, endA, endB] = [0, a.length, b.length];
  for (; start < Math.min(endA, endB) && a[start] === b[start]; start++) keep(start, start);
  while (start < Math.min(endA, endB) && a[endA - 1] === b[endB - 1]) keep(--endA, --endB);
  const [rows, columns] = [endA - start, endB - start];
  if (rows * columns > MAX_CELLS) return kept;

  // A shared word outweighs a shared space.
  const best = Array.from({ length: rows + 1 }, () => new Uint16Array(columns + 1));
  const along = (i, j) => (a[start + i] === b[start + j] ? best[i + 1][j + 1] + (a[start + i] === " " ? 1 : 4) : -1);
  for (let i = rows - 1; i >= 0; i--) {
    for (let j = columns - 1; j >= 0; j--) best[i][j] = Math.max(along(i, j), best[i + 1][j], best[i][j + 1]);
  }
  for (let i = 0, j = 0; i < rows && j < columns; ) {
    if (best[i][j] === along(i, j)) keep(start + i++, start + j++);
    else if (best[i + 1][j] >= best[i][j + 1]) i++;
    else j++;
  }
  return kept;
}

function marked(words, kept, tag) {
  const runs = [];
  words.forEach((word, place) => {
    // A space between two changed words would break one mark into many.
    const between = word === " " && place > 0 && place < words.length - 1 && !kept.has(place - 1) && !kept.has(place + 1);
    const changed = between || !kept.has(place);
    if (runs.at(-1)?.changed === changed) runs.at(-1).text += word;
    else runs.push({ changed, text: word });
  });
  return runs.map(({ changed, text }) => (changed ? h(tag, text) : text));
}
