// Importing a file: upload it, see what would happen, and only then write.

import { number, plural } from "../common/text.js";
import { badge, button, failure, field, fill, focusOn, form, h, notice, toast } from "../common/ui.js";
import { SLICE, sliceOf, withProgress } from "./files.js";
import { address, correctionLink, panel, table } from "./parts.js";
import { api, space } from "./session.js";

const OUTCOMES = { refused: "bad", skipped: "warn", updated: "info", created: "good", unchanged: "neutral" };
const ROWS_AT_ONCE = 200;

export function importPanel() {
  // A long import stays with its space, whatever is picked meanwhile.
  const query = { space: space.get() };
  const post = (step, body) => api.post(`api/import/${step}`, body, query);
  const result = h("div.optional.stack");
  const options = readingOptions();

  async function check({ file, header, ...given }) {
    const chosen = Object.entries(given).filter(([, value]) => value);
    const [read, rows] = await withProgress(result, async (report) => {
      const upload_id = await upload(post, file, report);
      report("Reading the file…");
      const read = await post("read", { upload_id, ...Object.fromEntries(chosen), ...(header && { header: false }) }).catch((error) => {
        options.open ||= ["ambiguous_encoding", "unknown_columns"].includes(error.code);
        throw error;
      });
      return [read, await run(post, read, true, report)];
    });
    const changes = rows.filter(({ outcome }) => outcome === "created" || outcome === "updated").length;
    const next = changes ? button(`Import ${plural(changes, "row")}`, () => write(read), { look: "primary" }) : h("span.muted", "There is nothing to import.");
    show(notice("info", `This is a dry run of ${file.name}: nothing has been imported yet.`, read.notes.map((note) => h("p", note))), outcomes(rows, true), h("div.buttons", next));
  }

  async function write(read) {
    const rows = [];
    element.inert = true;
    try {
      await withProgress(result, (report) => run(post, read, false, report, rows));
      // The person may have gone on to another view.
      if (!result.isConnected) toast("The import is done.");
      show(notice("good", "The import is done. ", h("a", { href: address("corrections") }, "See the corrections")), outcomes(rows));
    } catch (error) {
      const unfinished = new Error(`${error.message} ${number(read.rows - rows.length)} of ${plural(read.rows, "row")} were not imported.`);
      if (!result.isConnected) throw unfinished;
      show(failure(unfinished, () => write(read)), rows.length > 0 && outcomes(rows));
    } finally {
      element.inert = false;
    }
  }

  const show = (...content) => focusOn(fill(result, content));
  const hint = "CSV, TSV, Excel, JSON or JSON Lines, up to 10 MB, with a question and an answer in each row. Dify and QnABot exports work as they are.";
  const file = field("File", "file", { type: "file", required: true, accept: ".csv,.tsv,.txt,.xlsx,.json,.jsonl,.ndjson", hint });
  const element = form({ fields: [file, options], action: "Check the file", submit: check });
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
      field("Sheet", "sheet", { hint: "Its name in the workbook." }),
    ),
  );
}

async function upload(post, file, report) {
  let upload_id;
  for (let part = 0; part === 0 || part * SLICE < file.size; part++) {
    report("Uploading…", (part * SLICE) / file.size);
    ({ upload_id } = await post("uploads", { data: await sliceOf(file, part * SLICE), part, size: file.size, upload_id }));
  }
  return upload_id;
}

async function run(post, read, dry_run, report, rows = []) {
  let cursor;
  do {
    report(`${dry_run ? "Checked" : "Imported"} ${number(rows.length)} of ${plural(read.rows, "row")}…`, rows.length / read.rows);
    const page = await post("run", { import_id: read.import_id, dry_run, cursor });
    rows.push(...page.rows);
    cursor = page.next_cursor;
  } while (cursor);
  return rows;
}

/** The counts, and every row, those that need attention first. */
function outcomes(rows, dryRun) {
  const groups = Object.keys(OUTCOMES).map((name) => [name, rows.filter(({ outcome }) => outcome === name)]).filter(([, group]) => group.length);
  const ordered = groups.flatMap(([, group]) => group);
  const cells = ({ line, sheet, outcome, question, reason, id }) => [
    sheet ? `${sheet}, ${line}` : line,
    badge(OUTCOMES[outcome], outcome),
    [id && !dryRun && !reason ? correctionLink(id, question) : question, reason && h("p.hint", reason)],
  ];
  const listing = h("div.report.stack.tight");
  function show(count) {
    const more = () => focusOn(show(count + ROWS_AT_ONCE).querySelectorAll("tbody tr")[count]);
    const shown = table("Rows", ["Line", "Outcome", "Question"], ordered.slice(0, count).map(cells));
    return fill(listing, shown, count < ordered.length && h("div.center", button("Show more", more, { look: "small" })));
  }
  return [h("div.row", groups.map(([name, group]) => badge(OUTCOMES[name], `${number(group.length)} ${name}`))), show(ROWS_AT_ONCE)];
}
