// Line icons on a grid of 20.

import { svg } from "./dom.js";

const PATHS = {
  check: "M4 10.5l4 4 8-9",
  cross: "M5 5l10 10M15 5L5 15",
  pencil: "M3.5 16.5l1-4 9-9 3 3-9 9zM11.5 5.5l3 3",
  shield: "M10 2.5l6 2v5c0 4-2.5 6.5-6 8-3.5-1.5-6-4-6-8v-5zM7.3 9.8l2 2 3.5-4",
  clock: "M10 3a7 7 0 100 14 7 7 0 000-14zM10 6v4l2.5 2",
  spark: "M10 3l1.8 5.2L17 10l-5.2 1.8L10 17l-1.8-5.2L3 10l5.2-1.8z",
  chart: "M4 16.5v-6M10 16.5v-13M16 16.5v-9",
  inbox: "M3 11l2-7h10l2 7v5H3zM3 11h4l1 2h4l1-2h4",
  down: "M10 4v12M5 11l5 5 5-5",
  note: "M5 3h7l3 3v11H5zM8 10h4M8 13h4",
  search: "M9 3.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM13 13l4 4",
  swap: "M4 7h12l-3-3M16 13H4l3 3",
  key: "M6.5 10a3.5 3.5 0 100 7 3.5 3.5 0 000-7zM9 11l7.5-7.5M13.5 6.5l2.5 2.5",
  sliders: "M3 6h14M3 14h14M7 3.5v5M13 11.5v5",
  plus: "M10 4v12M4 10h12",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
