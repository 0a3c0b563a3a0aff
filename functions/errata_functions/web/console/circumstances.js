// Whom a correction is for, and when: its context and its dates.

import { dateTime } from "../common/text.js";
import { badge, field, h, lines } from "../common/ui.js";

const pairs = (context = {}) => Object.entries(context).map(([name, value]) => `${name}: ${value}`);

export const contextField = (context, attributes) =>
  field("Context", "context", { value: pairs(context).join("\n"), rows: 2, optional: true, placeholder: "plan: pro", ...attributes });

export function contextOf(typed) {
  const read = (line) => {
    const [, name, value] = line.match(/^([^:=：]+)[:=：](.+)$/) ?? [];
    if (!name) throw new Error(`Context: write “${line}” as a name and a value, such as plan: pro.`);
    return [name.trim(), value.trim()];
  };
  const entries = lines(typed).map(read);
  if (new Set(entries.map(([name]) => name.toLowerCase())).size < entries.length) throw new Error("Context: give each name only one value.");
  return Object.fromEntries(entries);
}

// The boxes hold days in the browser's time zone, the last one included. Swedish dates are written as a box needs them.
const dayOf = (moment, offset = 0) => (moment ? new Date(new Date(moment).getTime() + offset).toLocaleDateString("sv") : "");
const boxesOf = (content) => ({ context: pairs(content.context).join("\n"), valid_from: dayOf(content.valid_from), valid_until: dayOf(content.valid_until, -1) });

function midnight(day, daysLater = 0) {
  const moment = new Date(`${day}T00:00`);
  moment.setDate(moment.getDate() + daysLater);
  return day ? moment.toISOString() : null;
}

export const isGeneral = ({ context, valid_from }) => !pairs(context).length && !valid_from;

export function circumstanceFields(content, open = !isGeneral(content) || Boolean(content.valid_until)) {
  const { valid_from, valid_until } = boxesOf(content);
  const day = (label, name, value) => field(label, name, { type: "date", value, max: "8999-12-31", optional: true });
  return h(
    "details",
    { open },
    h("summary", "Only for some customers, or only for a time"),
    h(
      "div.stack",
      contextField(content.context, { hint: "What your app tells Errata about the customer, one on each line. All of it must fit." }),
      h("div.sides", day("First day", "valid_from", valid_from), day("Last day", "valid_until", valid_until)),
    ),
  );
}

/** What was not touched stays as it is, to the second. */
export function circumstancesOf(values, before = {}) {
  if (values.valid_until && values.valid_until < values.valid_from) throw new Error("The last day cannot be before the first day.");
  const shown = boxesOf(before);
  const typed = { context: () => contextOf(values.context), valid_from: () => midnight(values.valid_from), valid_until: () => midnight(values.valid_until, 1) };
  return Object.fromEntries(Object.entries(typed).map(([name, read]) => [name, values[name] === shown[name] ? before[name] : read()]));
}

export const contextBadges = ({ context }) => pairs(context).map((pair) => badge("info", pair));

export const period = ({ valid_from, valid_until }) =>
  [valid_from && `from ${dateTime(valid_from)}`, valid_until && `until ${dateTime(valid_until)}`].filter(Boolean).join(" ");

export const circumstancesText = (content) => [...pairs(content.context), period(content)].filter(Boolean).join("\n");
