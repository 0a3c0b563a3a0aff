// Markdown to elements. HTML in the text is not markup here: it is shown as it was typed.

import { copyButton } from "./controls.js";
import { h } from "./dom.js";
import { inline } from "./inline.js";

const MAX_DEPTH = 8;
const MAX_COLUMNS = 40;
const FENCE = /^( *)(`{3,}|~{3,})(?![`~])([^`]*)$/;
const HEADING = /^ {0,3}(#{1,6}) (.+)/;
const RULE = /^ {0,3}(?:-{3,}|\*{3,}|_{3,}) *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) +/;
const WORK = /^<(sql|python|chart|dataframe|reasoning)>/;

export function markdown(text) {
  const lines = text.split(/\r\n|[\r\n]/);
  return h("div.prose", { dir: "auto" }, blocks(lines, 0));
}

export function codeBlock(code, language = "") {
  const bar = h("div.code-bar", h("span", language || "code"), copyButton(code));
  return h("div.code", bar, h("pre", { tabindex: 0, dir: "ltr" }, h("code", code)));
}

// A reader looks at lines[at], and returns nothing, or an element and the line after it.
const READERS = [fence, work, heading, rule, quote, table, list];

function blocks(lines, depth) {
  if (depth > MAX_DEPTH) return [h("p", inline(lines.join("\n")))];
  const nodes = [];
  let paragraph = [];
  const endParagraph = () => {
    if (paragraph.length) nodes.push(h("p", inline(paragraph.join("\n"))));
    paragraph = [];
  };
  for (let at = 0; at < lines.length; ) {
    const found = READERS.reduce((first, read) => first || read(lines, at, depth + 1), null);
    if (found || !lines[at].trim()) endParagraph();
    else paragraph.push(lines[at].trim());
    if (found) nodes.push(found[0]);
    at = found ? found[1] : at + 1;
  }
  endParagraph();
  return nodes;
}

function until(lines, from, ends) {
  let at = from;
  while (at < lines.length && !ends(lines[at])) at++;
  return at;
}

const indentOf = (line) => line.match(/^ */)[0].length;
const dedent = (line, width) => line.slice(Math.min(width, indentOf(line)));

function fence(lines, at) {
  const [, indent, marks, language] = lines[at].match(FENCE) ?? [];
  if (!marks) return null;
  const end = until(lines, at + 1, (line) => /^[`~]+$/.test(line.trim()) && line.trim().startsWith(marks));
  const code = lines.slice(at + 1, end).map((line) => dedent(line, indent.length));
  return [codeBlock(code.join("\n"), language.trim()), end + 1];
}

/** The elements in which a model sets out its work, and of which memos are made. */
function work(lines, at, depth) {
  const [opening, name] = lines[at].match(WORK) ?? [];
  if (!name) return null;
  const end = until(lines, at, (line) => line.includes(`</${name}>`));
  const [inside, ...after] = lines.slice(at, end + 1).join("\n").slice(opening.length).split(`</${name}>`);
  const text = inside.trim();
  const element = name === "reasoning" ? h("blockquote", blocks(text.split("\n"), depth)) : codeBlock(text, name);
  return [[element, blocks([after.join(`</${name}>`)], depth)], end + 1];
}

function heading(lines, at) {
  const [, marks, text] = lines[at].match(HEADING) ?? [];
  // The page's own headings come first in the outline.
  return marks && [h(marks.length < 3 ? "h3" : "h4", inline(text)), at + 1];
}

function rule(lines, at) {
  return RULE.test(lines[at]) && [h("hr"), at + 1];
}

function quote(lines, at, depth) {
  const end = until(lines, at, (line) => !QUOTE.test(line));
  return end > at && [h("blockquote", blocks(lines.slice(at, end).map((line) => line.replace(QUOTE, "")), depth)), end];
}

function cells(line) {
  const inner = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  return inner.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

function table(lines, at) {
  if (!lines[at].includes("|") || !lines[at + 1]?.includes("|")) return null;
  const rules = cells(lines[at + 1]);
  if (rules.length > MAX_COLUMNS || !rules.every((cell) => /^:?-+:?$/.test(cell))) return null;
  const align = rules.map((cell) => cell.endsWith(":") && (cell.startsWith(":") ? "center" : "right"));
  const row = (tag, line) => h("tr", cells(line).map((cell, column) => h(tag, { class: align[column] }, inline(cell))));
  const end = until(lines, at + 2, (line) => !line.includes("|"));
  const body = h("tbody", lines.slice(at + 2, end).map((line) => row("td", line)));
  return [h("div.scrolls", { tabindex: 0 }, h("table", h("thead", row("th", lines[at])), body)), end];
}

function list(lines, at, depth) {
  const [, indent, start] = lines[at].match(ITEM) ?? [];
  if (indent === undefined) return null;
  const items = [];
  let item;
  while ((item = lines[at]?.match(ITEM)) && !item[2] === !start) {
    const end = until(lines, at + 1, (line) => line.trim() && indentOf(line) < indent.length + 2);
    const rest = lines.slice(at + 1, end).map((line) => dedent(line, item[0].length));
    items.push(h("li", blocks([lines[at].slice(item[0].length), ...rest], depth)));
    at = end;
  }
  return [h(start ? "ol" : "ul", { start }, items), at];
}
