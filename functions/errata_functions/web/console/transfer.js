// Import and export.

import { plural } from "../common/text.js";
import { field, fill, form, h, notice } from "../common/ui.js";
import { download, withProgress } from "./files.js";
import { importPanels } from "./import.js";
import { heading, panel } from "./parts.js";
import { may, space } from "./session.js";

const FORMATS = {
  xlsx: "Excel workbook",
  csv: "CSV",
  jsonl: "JSON Lines",
  finetune: "Fine-tuning data: chat",
  pairs: "Fine-tuning data: chosen and rejected",
};
const STATUSES = { "": "Any", live: "Live", pending: "Pending", flagged: "Flagged", rejected: "Rejected" };

export function view() {
  return [heading("Import and export", `Corrections in and out of the space “${space.get()}”.`), may("reviewer") && importPanels(), exportPanel()];
}

function exportPanel() {
  const result = h("div.optional", { role: "status" });
  // A long export stays with its space, whatever is picked meanwhile.
  const from = space.get();
  const submit = (values) =>
    withProgress(result, async (report) => {
      let rows = 0;
      report("Exporting…");
      const name = await download("api/export", { ...values, space: from }, (piece) => report(`Exported ${plural((rows += piece.rows), "row")}…`));
      fill(result, notice("good", `Saved ${plural(rows, "row")} as ${name}.`));
    });
  const fields = [field("Format", "format", { options: FORMATS, value: "xlsx" }), field("Status", "status", { options: STATUSES }), field("Tag", "tag", { optional: true })];
  const explanation = "Excel, CSV and JSON Lines files import back unchanged. Fine-tuning data holds live corrections only.";
  return panel("Export", explanation, form({ fields, action: "Export", look: "plain", layout: "inline", submit }), result);
}
