// How the memory is doing, from the counters.

import { number, percent, plural } from "../common/text.js";
import { h, notice, svg } from "../common/ui.js";
import { judgePanel } from "./judge.js";
import { address, correctionLink, fold, heading, panel, table, when } from "./parts.js";
import { api, may } from "./session.js";

const PERIODS = [7, 30, 90];
const RANKED = 10;
const INDEX_TROUBLE = {
  rebuilding: "The search index is being rebuilt. Until it is done, some rewordings may miss their verified answer.",
};
const PROBLEMS = {
  disk_full: "Errata's disk is full or failing, so nothing new can be saved. Tell whoever runs it.",
  restore_unfinished: "A restore was interrupted, so some entries may be missing. Restore the same backup again.",
};

export async function view(parameters) {
  const days = PERIODS.find((period) => period === Number(parameters.days)) ?? 30;
  const [{ stats }, { problems }, judge] = await Promise.all([api.get("api/corrections/stats", { days }), api.get("health"), api.get("api/judge", { days })]);
  const period = (each) => h("a", { href: address("overview", { days: each }), "aria-current": each === days && "true" }, `${each} days`);
  return [
    heading("Overview", `${plural(stats.totals.questions, "question")} in the last ${days} days.`, h("nav.tabs", { "aria-label": "Period" }, PERIODS.map(period))),
    problems.map(({ code }) => notice("bad", PROBLEMS[code] ?? "A part of Errata is failing. Tell whoever runs it.")),
    warnings(stats),
    tiles(stats),
    h("div.grid", charts(stats.days)),
    h("div.grid.thirds", rankings(stats)),
    judgePanel(judge, days),
  ];
}

function warnings({ index, configured, totals, corrections, failed, last_failure }) {
  const link = (view, text) => h("a", { href: address(view) }, text);
  return [
    failed > 0 && notice("bad", `${plural(failed, "question")} got no answer because the model was failing, the last one `, when(last_failure), "."),
    !configured && notice("warn", "Corrections are turned off, so no verified answer is served."),
    INDEX_TROUBLE[index] && notice("warn", INDEX_TROUBLE[index], " ", link("upkeep", "Open upkeep")),
    totals.degraded > 0 && notice("warn", `${plural(totals.degraded, "question")} got an answer while a part of Errata was failing.`),
    !totals.questions && !corrections && may("reviewer") && notice("info", "Nothing has happened in this space yet. Start by ", link("transfer", "importing your FAQ"), " or ", link("corrections", "writing a correction"), "."),
  ];
}

function tiles(stats) {
  const tile = (label, value, detail) => h("div.card", h("dt", label), h("dd.figure", value), h("dd.hint", detail));
  return h(
    "dl.tiles",
    tile("Hit rate", percent(stats.hit_rate), "answered from memory"),
    tile("Model calls saved", number(stats.model_calls_saved), `${number(stats.totals.correction)} by corrections`),
    tile("Live corrections", number(stats.corrections), [`${number(stats.totals.new_corrections)} new. `, h("a", { href: address("corrections", { status: "ending" }) }, "What ends soon")]),
    tile("Gave feedback", percent(stats.feedback_share), "of each day's users"),
    tile("Waiting to be indexed", number(stats.index_backlog), stats.index_backlog ? "changes, in all spaces" : "nothing waits"),
  );
}

function charts(days) {
  const chart = (title, explanation, series, options) => panel(title, explanation, columns(title, days, series, options));
  const saved = [
    { label: "Verified", colour: "verified", of: (day) => day.correction },
    { label: "Cached", colour: "cached", of: (day) => day.cache },
  ];
  const all = [...saved, { label: "Model or no answer", colour: "other", of: (day) => day.model + day.none - day.failed }];
  if (days.some((day) => day.failed)) all.push({ label: "Model failed", colour: "blamed", of: (day) => day.failed });
  const shares = all.map((series) => ({ ...series, of: (day) => series.of(day) / (day.questions || 1) }));
  const asShare = { format: percent, scale: 100 };
  const givers = { label: "Share", colour: "accent", of: (day) => day.feedback_users / (day.users || 1) };
  return [
    chart("Hit rate by source", "Where each day's answers came from.", shares, { ...asShare, top: 1 }),
    chart("Model calls saved", "Questions answered without the model.", saved),
    chart("New corrections", "Those that went live for the first time.", [{ label: "Corrections", colour: "accent", of: (day) => day.new_corrections }]),
    chart("Users who give feedback", "The share who voted or corrected.", [givers], asShare),
  ];
}

function rankings({ most_reused, tags, wrong_sources }) {
  const ranked = (entries, label, colour, nothing) => [
    entries.length ? ranking(entries.slice(0, RANKED), label, colour) : h("p.muted", nothing),
    entries.length > RANKED && fold(`Show all ${entries.length}`, () => ranking(entries, label, colour)),
  ];
  const toTag = ({ name }) => h("a", { href: address("corrections", { tag: name }) }, name);
  const toSource = ({ name }) => h("a", { href: address("upkeep", { source: name }) }, name);
  return [
    panel("Most reused corrections", "Times served, ever.", ranked(most_reused, ({ id, name }) => correctionLink(id, name), "verified", "No correction has been served yet.")),
    panel("Coverage by tag", "Live corrections.", ranked(tags, toTag, "accent", "No correction has a tag yet.")),
    panel("Sources behind wrong answers", "Cited by corrected or down-voted answers.", ranked(wrong_sources, toSource, "blamed", "No source has been blamed yet.")),
  ];
}

// Charts in SVG. Widths are percentages, so they fit any screen with no script and their text keeps its size.

const HEIGHT = 140;

const dayName = (day) => new Date(day.date).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });
const total = (values) => values.reduce((sum, value) => sum + value, 0);

/** A column for each day, stacked from `series`: a list of {label, colour, of(day)}. Shares have a `scale` of 100. */
function columns(title, days, series, { format = number, top, scale = 1 } = {}) {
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
  return unit * [1, 2, 4, 6, 8, 10].find((multiple) => multiple * unit >= Math.max(highest, 2));
}

/** Bars for a list of {count}, highest first. */
function ranking(entries, label, colour) {
  const bar = (count) => svg("rect", { class: colour, width: `${(100 * count) / entries[0].count}%`, height: 5, rx: 2.5 });
  const row = (entry) => h("li", label(entry), h("span.right", number(entry.count)), svg("svg", { height: 5, "aria-hidden": "true" }, bar(entry.count)));
  return h("ol.ranking", entries.map(row));
}
