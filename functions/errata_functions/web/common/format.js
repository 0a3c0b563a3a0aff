// Numbers, dates and names as people read them.

export const number = (value) => value.toLocaleString("en");
export const plural = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const signed = (value) => (value > 0 ? `+${value}` : String(value).replace("-", "−"));
export const date = (moment) => new Date(moment).toLocaleDateString("en", { dateStyle: "medium" });
export const dateTime = (moment) => new Date(moment).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
export const shorten = (text, length) => (text.length > length ? `${text.slice(0, length).trimEnd()}…` : text);

/** Only certainty reads as 100%. */
export const percent = (share) => `${share < 1 ? Math.min(99, Math.round(share * 100)) : 100}%`;

const UNITS = [["day", 86_400], ["hour", 3_600], ["minute", 60]];

export function ago(moment) {
  const seconds = (Date.now() - new Date(moment)) / 1000;
  if (seconds > 30 * 86_400) return date(moment);
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? [];
  return unit ? `${plural(Math.floor(seconds / size), unit)} ago` : "just now";
}

/** From a caller's id, such as "visitor:3fa9…" or "user:dana". */
export function person(id) {
  const [, role, name] = id.match(/^(visitor|app|user):([^]*)/) ?? [];
  if (role === "user") return name;
  return role ? `${role} ${name.slice(0, 6)}` : id;
}
