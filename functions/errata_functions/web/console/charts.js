// Charts in SVG. Widths are percentages, so they fit any screen with no script and their text keeps its size.

import { h, svg } from "../common/dom.js";
import { number } from "../common/format.js";
import { fold } from "./lists.js";
import { table } from "./parts.js";

const HEIGHT = 140;

const dayName = (day) => new Date(day.date).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });
const total = (values) => values.reduce((sum, value) => sum + value, 0);

/** A column for each day, stacked from `series`: a list of {label, colour, of(day)}. Shares have a `scale` of 100. */
export function columns(title, days, series, { format = number, top, scale = 1 } = {}) {
  const values = days.map((day) => series.map(({ of }) => of(day)));
  top ??= roundUp(scale * Math.max(...values.map(total))) / scale;
  const step = 100 / days.length;

  function column(day, place) {
    let base = HEIGHT;
    const bars = series.map(({ colour }, layer) => {
      const height = (HEIGHT * values[place][layer]) / top;
      base -= height;
      return height > 0 && svg(`rect.${colour}`, { x: `${(place + 0.15) * step}%`, width: `${0.7 * step}%`, y: base, height });
    });
    const reading = series.map(({ label }, layer) => `${label}: ${format(values[place][layer])}`);
    const target = svg("rect.target", { x: `${place * step}%`, width: `${step}%`, height: HEIGHT });
    return svg("g", svg("title", [dayName(day), ...reading].join("\n")), target, bars);
  }

  const levels = [0, 0.5, 1].map((share) => [HEIGHT * (1 - share), format(top * share)]);
  const grid = levels.map(([y, label]) => [
    svg("line", { x2: "100%", y1: y, y2: y }),
    svg("text", { x: -8, y: y + 4, "text-anchor": "end" }, label),
  ]);
  const middle = days.length >> 1;
  const dates = [[0, 0, "start"], [middle, (middle + 0.5) * step, "middle"], [days.length - 1, 100, "end"]].map(([place, x, anchor]) =>
    svg("text", { x: `${x}%`, y: HEIGHT + 18, "text-anchor": anchor }, dayName(days[place])),
  );
  const legend = series.length > 1 && h("ul.legend", series.map(({ label, colour }) => h(`li.${colour}`, label)));
  const rows = () => days.map((day, place) => [dayName(day), ...values[place].map(format)]).reverse();
  return h(
    "div.chart.stack.tight",
    svg("svg", { height: HEIGHT + 24, role: "img", "aria-label": `${title}, by day` }, grid, days.map(column), dates),
    legend,
    fold("Show the numbers", () => table(title, ["Day (UTC)", ...series.map(({ label }) => `>${label}`)], rows())),
  );
}

/** A top for the axis whose half is a round number too. */
function roundUp(highest) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(highest, 1)));
  return unit * [2, 4, 6, 8, 10].find((multiple) => multiple * unit >= highest);
}

/** Bars for a list of {count}, highest first. */
export function ranking(entries, label, colour) {
  const bar = (count) => svg("rect", { class: colour, width: `${(100 * count) / entries[0].count}%`, height: 5, rx: 2.5 });
  const row = (entry) => h("li", label(entry), h("span.right", number(entry.count)), svg("svg", { height: 5, "aria-hidden": "true" }, bar(entry.count)));
  return h("ol.ranking", entries.map(row));
}
