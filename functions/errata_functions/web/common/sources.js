// The documents that an answer cites.

import { chips } from "./controls.js";
import { h } from "./dom.js";
import { safeLink } from "./inline.js";

export const sourceName = (source) => safeLink(source) ?? source;

export const sourceList = (sources) =>
  sources.length > 0 && h("div.sources", h("span.muted", "Sources"), chips(sources.map(sourceName)));
