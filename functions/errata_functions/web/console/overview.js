// How the memory is doing, from the counters.

import { notice } from "../common/controls.js";
import { h } from "../common/dom.js";
import { number, percent, plural } from "../common/format.js";
import { columns, ranking } from "./charts.js";
import { fold } from "./lists.js";
import { address, correctionLink, heading, panel } from "./parts.js";
import { api } from "./session.js";

const PERIODS = [7, 30, 90];
const RANKED = 10;
const INDEX_TROUBLE = {
  rebuilding: "The search index is being rebuilt. Until it is done, some rewordings may miss their verified answer.",
  needs_reindex: "The search index must be rebuilt. Until then, only exact wordings find their verified answer.",
};

export async function view(parameters) {
  const days = PERIODS.find((period) => period === Number(parameters.days)) ?? 30;
  const { stats } = await api.get("api/corrections/stats", { days });
  const period = (each) => h("a", { href: address("overview", { days: each }), "aria-current": each === days && "true" }, `${each} days`);
  return [
    heading("Overview", `${plural(stats.totals.questions, "question")} in the last ${days} days.`, h("nav.tabs", { "aria-label": "Period" }, PERIODS.map(period))),
    warnings(stats),
    tiles(stats),
    h("div.grid", charts(stats.days)),
    h("div.grid.thirds", rankings(stats)),
  ];
}

function warnings({ index, configured, totals, corrections }) {
  const link = (view, text) => h("a", { href: address(view) }, text);
  return [
    !configured && notice("warn", "Corrections are turned off, so no verified answer is served."),
    INDEX_TROUBLE[index] && notice("warn", INDEX_TROUBLE[index], " ", link("upkeep", "Open upkeep")),
    totals.degraded > 0 && notice("warn", `${plural(totals.degraded, "question")} got an answer while a part of Errata was failing.`),
    !totals.questions && !corrections && notice("info", "Nothing has happened in this space yet. Start by ", link("transfer", "importing your FAQ"), " or ", link("corrections", "writing a correction"), "."),
  ];
}

function tiles(stats) {
  const tile = (label, value, detail) => h("div.card", h("dt", label), h("dd.figure", value), h("dd.hint", detail));
  return h(
    "dl.tiles",
    tile("Hit rate", percent(stats.hit_rate), "answered from memory"),
    tile("Model calls saved", number(stats.model_calls_saved), `${number(stats.totals.correction)} by corrections`),
    tile("Live corrections", number(stats.corrections), `${number(stats.totals.new_corrections)} new in this period`),
    tile("Gave feedback", percent(stats.feedback_share), "of each day's users"),
    tile("Index backlog", number(stats.index_backlog), stats.index_backlog ? "writes to index, all spaces" : "nothing waits"),
  );
}

function charts(days) {
  const chart = (title, explanation, series, options) => panel(title, explanation, columns(title, days, series, options));
  const saved = [
    { label: "Verified", colour: "verified", of: (day) => day.correction },
    { label: "Cached", colour: "cached", of: (day) => day.cache },
  ];
  const all = [...saved, { label: "Model or no answer", colour: "other", of: (day) => day.model + day.none }];
  const shares = all.map((series) => ({ ...series, of: (day) => series.of(day) / (day.questions || 1) }));
  const asShare = { format: percent, scale: 100 };
  const givers = { label: "Share", colour: "accent", of: (day) => day.feedback_users / (day.users || 1) };
  return [
    chart("Hit rate by source", "Where each day's answers came from.", shares, { ...asShare, top: 1 }),
    chart("Model calls saved", "Questions answered without the model.", saved),
    chart("New corrections", "Answers that went live.", [{ label: "Corrections", colour: "accent", of: (day) => day.new_corrections }]),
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
