// Importing a file: upload it, see what would happen, and only then write. An import can be undone.

import { confirmed } from "../common/dialogs.js";
import { comparison } from "../common/diff.js";
import { number, person, plural, shorten } from "../common/text.js";
import { badge, button, checkbox, failure, field, fill, focusOn, form, h, notice, toast } from "../common/ui.js";
import { save, SLICE, sliceOf, withProgress } from "./files.js";
import { address, correctionLink, meta, pagedList, panel, table, when } from "./parts.js";
import { api, space } from "./session.js";

const OUTCOMES = { refused: "bad", skipped: "warn", updated: "info", created: "good", unchanged: "neutral" };
const ROWS_AT_ONCE = 200;
const FIELDS = {
  original_question: "Question",
  correct_answer: "Answer",
  question_variants: "Other wordings",
  counter_examples: "Not this question",
  tags: "Tags",
  correct_answer_source: "Source",
  wrong_answer: "Wrong answer",
  wrong_answer_sources: "Sources of the wrong answer",
  status: "Status",
  context: "Context",
  valid_from: "Valid from",
  valid_until: "Valid until",
  private_wordings: "Private wordings",
};
// The server names the command's flags and the API's fields. Here they have labels.
const WORDS = [
  [/Name them with --question-column and --answer-column/, "Say under Columns what each holds"],
  [/with --(question|answer)-column/, "under Options"],
  [/with --column "[^"]*"/, "under Columns"],
  [/with --(encoding|delimiter|sheet)/, "under Options"],
  [/(g)ive --no-header/i, "$1ive Header row as “There is none”"],
  [/(g)ive --no-quotes/i, "$1ive Quotes as “Are plain text”"],
  [/--quotes/, "“Enclose cells”"],
  [/give --keep-html/, "tick that under Options"],
  [/, or use `errata import`/, ""],
  [/ instead, with `errata restore`/, " under Upkeep instead"],
  [/correction [0-9a-f]{64}/, "another correction"],
  [new RegExp(`^(${Object.keys(FIELDS).join("|")})(?=:)|\\b(${Object.keys(FIELDS).filter((name) => name.includes("_")).join("|")})\\b`, "g"), (name) => FIELDS[name]],
];
const inWords = (text) => WORDS.reduce((result, [pattern, words]) => result.replace(pattern, words), text);

export function importPanels() {
  // A long import stays with its space, whatever is picked meanwhile.
  const query = { space: space.get() };
  const past = pastImports(query);
  return [importPanel(query, past.reload), panel("Past imports", "An import can be undone for 30 days.", past.element)];
}

function importPanel(query, imported) {
  const post = (step, body) => api.post(`api/import/${step}`, body, query);
  const result = h("div.optional.stack");
  const options = readingOptions();
  const columns = columnPicker();

  async function check({ file, header, quotes, keep_html, ...typed }) {
    const given = {
      ...Object.fromEntries(Object.entries(typed).filter(([, value]) => value)),
      header: !header,
      quotes: quotes ? quotes === "enclose" : null,
      keep_html: Boolean(keep_html),
      columns: columns.chosen(),
      file_name: shorten(file.name, 200),
    };
    const [read, outcome] = await withProgress(result, async (report) => {
      const upload_id = await upload(post, file, report);
      report("Reading the file…");
      try {
        columns.show((await post("columns", { upload_id, ...given })).columns);
        const read = await post("read", { upload_id, ...given });
        return [read, await run(post, read, true, report)];
      } catch (error) {
        if (![413, 422].includes(error.status)) throw error;
        options.open ||= error.original.includes("--");
        columns.element.open ||= error.code === "unknown_columns";
        throw new Error(inWords(error.original));
      }
    });
    const changes = outcome.rows.filter((row) => row.changes).length;
    const next = changes ? button(`Import ${plural(changes, "row")}`, () => write(read, file), { look: "primary" }) : h("span.muted", "There is nothing to import.");
    const notes = read.notes.map((note) => h("p", inWords(note)));
    show(notice("info", `This is a dry run of ${file.name}: nothing has been imported yet.`, notes), outcomes(outcome.rows, true), h("div.buttons", refusedRows(outcome, file), next));
  }

  async function write(read, file) {
    const outcome = { rows: [], refused: [] };
    element.inert = true;
    try {
      await withProgress(result, (report) => run(post, read, false, report, outcome));
      // The person may have gone on to another view.
      if (!result.isConnected) toast("The import is done.");
      const done = notice("good", "The import is done. ", h("a", { href: address("corrections") }, "See the corrections"));
      show(done, outcomes(outcome.rows), h("div.buttons", refusedRows(outcome, file)));
    } catch (error) {
      const unfinished = new Error(`${error.message} ${number(read.rows - outcome.rows.length)} of ${plural(read.rows, "row")} were not imported.`);
      if (!result.isConnected) throw unfinished;
      show(failure(unfinished, () => write(read, file)), outcome.rows.length > 0 && outcomes(outcome.rows));
    } finally {
      element.inert = false;
      imported();
    }
  }

  const show = (...content) => focusOn(fill(result, content));
  const hint = "CSV, TSV, Excel, JSON or a Markdown page, up to 10 MB. Files of Azure question answering, Dify, MaxKB, QnABot and WeKnora work as they are.";
  const file = field("File", "file", { type: "file", required: true, accept: ".csv,.tsv,.txt,.xlsx,.json,.jsonl,.ndjson,.md,.markdown,.qna", hint, onchange: columns.forget });
  const element = form({ fields: [file, columns.element, options], action: "Check the file", submit: check });
  // A dry run speaks only for the file and the options that it was made with.
  element.addEventListener("input", () => result.querySelector("progress") || fill(result));
  return panel("Import", "You see what each row would do before anything is written.", element, result);
}

function readingOptions() {
  const column = { placeholder: "Found by its title", hint: "Its title or its number." };
  return h(
    "details",
    h("summary", "Options"),
    h(
      "div.grid.thirds",
      field("Question column", "question_column", column),
      field("Answer column", "answer_column", column),
      field("Header row", "header", { options: { "": "The file has one", none: "There is none" } }),
      field("Encoding", "encoding", { placeholder: "Detected", hint: "Such as windows-1252 or shift_jis." }),
      field("Separator", "delimiter", { options: { "": "Detected", ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar" } }),
      field("Quotes", "quotes", { options: { "": "Detected", enclose: "Enclose cells", text: "Are plain text" } }),
      field("Sheet", "sheet", { hint: "Its name in the workbook." }),
    ),
    checkbox("keep_html", "Keep HTML tags in answers as text"),
  );
}

/** What each of the file's columns holds. Only what the person has changed is sent. */
function columnPicker() {
  const chosen = new Map();
  const grid = h("div.grid.thirds");
  const element = h("details", { hidden: true }, h("summary", "Columns"), grid);

  function picker({ name, field: found, sample }) {
    const key = `context.${name.toLowerCase().replace(/^context\./, "").replace(/[^\p{L}\p{N}_-]+/gu, "_")}`;
    const options = { ignore: "Leave it out", ...FIELDS, [key]: "Tells answers apart, as context" };
    const value = chosen.get(name) ?? found ?? "ignore";
    const onchange = (event) => chosen.set(name, event.target.value);
    // Without a name, the choice is not among the form's values.
    return field(`“${name}” holds`, null, { options: { [value]: "What this kind of file keeps there", ...options }, value, hint: sample && `Such as: ${sample}`, onchange });
  }

  function show(columns) {
    element.hidden = !columns.length;
    fill(grid, columns.map(picker));
  }

  function forget() {
    chosen.clear();
    show([]);
  }
  return { element, show, forget, chosen: () => Object.fromEntries(chosen) };
}

async function upload(post, file, report) {
  let upload_id;
  for (let part = 0; part === 0 || part * SLICE < file.size; part++) {
    report("Uploading…", (part * SLICE) / file.size);
    ({ upload_id } = await post("uploads", { data: await sliceOf(file, part * SLICE), part, size: file.size, upload_id }));
  }
  return upload_id;
}

async function run(post, read, dry_run, report, outcome = { rows: [], refused: [] }) {
  let cursor;
  do {
    report(`${dry_run ? "Checked" : "Imported"} ${number(outcome.rows.length)} of ${plural(read.rows, "row")}…`, outcome.rows.length / read.rows);
    const page = await post("run", { import_id: read.import_id, dry_run, cursor });
    outcome.rows.push(...page.rows);
    outcome.refused.push(page.refused_csv);
    cursor = page.next_cursor;
  } while (cursor);
  return outcome;
}

function refusedRows({ rows, refused }, file) {
  const name = `${file.name.replace(/\.\w+$/, "")}-refused.csv`;
  return rows.some(({ outcome }) => outcome === "refused") && button("Download the refused rows", () => save(name, refused));
}

/** The counts, and every row, those that need attention first. */
function outcomes(rows, dryRun) {
  const groups = Object.keys(OUTCOMES).map((name) => [name, rows.filter(({ outcome }) => outcome === name)]).filter(([, group]) => group.length);
  const ordered = groups.flatMap(([, group]) => group);
  const cells = ({ line, sheet, outcome, question, reason, id, changes }) => [
    sheet ? `${sheet}, ${line}` : line,
    badge(OUTCOMES[outcome], outcome),
    h("div.stack.tight", h("p", { dir: "auto" }, id && !dryRun ? correctionLink(id, question) : question), reason && h("p.hint", inWords(reason)), Object.entries(changes ?? {}).map(change)),
  ];
  const listing = h("div.report.stack.tight");
  function show(count) {
    const more = () => focusOn(show(count + ROWS_AT_ONCE).querySelectorAll("tbody tr")[count]);
    const shown = table("Rows", ["Line", "Outcome", "Question"], ordered.slice(0, count).map(cells));
    return fill(listing, shown, count < ordered.length && h("div.center", button("Show more", more, { look: "small" })));
  }
  return [h("div.row", groups.map(([name, group]) => badge(OUTCOMES[name], `${number(group.length)} ${name}`))), show(ROWS_AT_ONCE)];
}

function change([name, { before, after }]) {
  if (before) return comparison([`${FIELDS[name]} now`, before], ["After the import", after]);
  return h("p.verbatim", { dir: "auto" }, h("span.muted", `${FIELDS[name]}: `), after);
}

function pastImports(query) {
  const list = pagedList({ path: "api/imports", query, render: entry, empty: () => h("p.hint", "Nothing has been imported lately."), look: "plain" });

  function entry({ id, file_name, imported_by, imported_at, created, updated, undone }) {
    const name = file_name || "Sent by a program";
    const result = h("div.optional", { role: "status" });
    const state = h("div", undone >= created + updated ? badge("neutral", "Undone") : button("Undo", undo, { look: "small risky", "aria-description": name }));

    async function undo() {
      const text = `This removes the ${plural(created, "correction")} that it created, with their votes, and gives ${number(updated)} their earlier version back. What someone has changed since stays.`;
      if (!(await confirmed("Undo this import?", text, "Undo the import", () => {}))) return;
      const { removed, restored, left } = await withProgress(result, (report) => undoAll(id, query, created + updated - undone, report));
      const stays = left.map(({ id, question, reason }) => h("p", question && [correctionLink(id, question), ": "], inWords(reason)));
      if (!left.length) fill(state, badge("neutral", "Undone"));
      focusOn(fill(result, notice(left.length ? "warn" : "good", `${number(removed)} removed, ${number(restored)} restored, ${number(left.length)} left.`, stays)));
    }
    const about = h("div", h("h3", { dir: "auto" }, name), meta(`Created ${number(created)}, updated ${number(updated)}`, person(imported_by), when(imported_at)));
    return [h("div.titled", about, state), result];
  }
  return list;
}

async function undoAll(id, query, count, report) {
  const total = { removed: 0, restored: 0, left: [] };
  let cursor;
  do {
    report("Undoing…", (total.removed + total.restored + total.left.length) / count);
    const step = await api.post(`api/imports/${id}/undo`, { cursor }, query);
    total.removed += step.removed;
    total.restored += step.restored;
    total.left.push(...step.left);
    cursor = step.next_cursor;
  } while (cursor);
  return total;
}
