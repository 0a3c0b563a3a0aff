// Markdown inside a line: code, links and emphasis. Every repeat is bounded, so no text can stall the page.

import { h } from "./dom.js";

const MAX_DEPTH = 5;
const WORD = String.raw`\p{L}\p{N}`;
const MARKUP = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/.source,
    /(?<!`)(?<ticks>`{1,3})(?!`)(?<code>[^]{1,1000}?)(?<!`)\k<ticks>(?!`)/.source,
    /(?<image>!)?\[(?<label>[^[\]]{0,500})\]\((?<target>(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})(?: "[^"]{0,200}")?\)/.source,
    /<(?<wrapped>https?:\/\/[^\s<>]{1,2000})>/.source,
    /\b(?<bare>https?:\/\/(?:[^\s<>()]|\([^\s<>()]{0,200}\)){1,2000})(?<![.,;:!?'"*_])/.source,
    /\*\*(?!\s)(?<strong>[^]{1,1000}?)(?<!\s)\*\*(?!\*)/.source,
    // Stricter than CommonMark, so that 2*3*4, COUNT(*), *.txt and __init__ keep their characters.
    String.raw`(?<![${WORD}*_])(?<mark>[*_])(?![\s*_).,])(?<em>[^]{1,500}?)(?<![\s*_])\k<mark>(?![${WORD}*_])`,
    /~~(?!\s)(?<del>[^]{1,500}?)(?<!\s)~~/.source,
    /\n/.source,
  ].join("|"),
  "gu",
);

export function inline(text, depth = 0) {
  if (depth > MAX_DEPTH) return [text];
  const nodes = [];
  let end = 0;
  for (const match of text.matchAll(MARKUP)) {
    nodes.push(text.slice(end, match.index), render(match, depth + 1));
    end = match.index + match[0].length;
  }
  return [...nodes, text.slice(end)];
}

/** A link if `target` is on the web or a mail address; otherwise null. */
export function safeLink(target, content = target) {
  if (!/^(https?:\/\/|mailto:)\S+$/i.test(target)) return null;
  return h("a", { href: target, title: target, target: "_blank", rel: "noopener noreferrer nofollow" }, content);
}

function render(match, depth) {
  const { escaped, code, image, label, target, wrapped, bare, strong, em, del } = match.groups;
  if (escaped) return escaped;
  if (code) return h("code", code);
  // Loading an image would tell its host who read the answer, so it becomes a link.
  if (image) return safeLink(target, `Image: ${label || target}`) ?? match[0];
  if (target) return safeLink(target, label && !label.includes("://") ? inline(label, depth) : target) ?? match[0];
  if (wrapped || bare) return safeLink(wrapped || bare);
  if (strong || em || del) return h(strong ? "strong" : em ? "em" : "s", inline(strong || em || del, depth));
  return h("br");
}
