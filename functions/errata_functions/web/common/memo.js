// What a memo holds.

import { h } from "./dom.js";
import { codeBlock, markdown } from "./markdown.js";

export function memoContent({ reasoning, sql, chart, python, text }) {
  const code = Object.entries({ SQL: sql, Python: python, Chart: chart });
  return h(
    "div.stack.tight",
    text && markdown(text),
    reasoning && h("div", h("p.hint", "Reasoning"), markdown(reasoning)),
    code.map(([language, source]) => source && codeBlock(source, language)),
  );
}
