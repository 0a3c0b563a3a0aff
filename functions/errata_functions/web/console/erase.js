// Erasing an end user.

import { confirmed } from "../common/dialogs.js";
import { plural } from "../common/text.js";
import { field, fill, focusOn, form, h, notice } from "../common/ui.js";
import { withProgress } from "./files.js";
import { correctionLink, heading, panel } from "./parts.js";
import { api, space } from "./session.js";

const PAUSE_MS = 2000;

export function view() {
  const outcome = h("div.stack");

  async function submit({ user }) {
    const text = `All that “${user}” asked and was told in the space ${space.get()} will be erased. Not even a backup brings it back.`;
    let erasure = await confirmed("Erase this user?", text, "Erase for good", () => api.post("api/erasures", { user }));
    if (!erasure) return;
    const place = { space: space.get() };
    await withProgress(outcome, async (report) => {
      report("Erasing… It goes on if you leave.");
      while (!erasure.finished) {
        await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
        erasure = await api.get(`api/erasures/${erasure.id}`, place);
      }
    });
    focusOn(fill(outcome, result(user, erasure)));
  }
  const fields = field("User", "user", { required: true, maxlength: 200, hint: "Exactly as your app names them to Errata, such as a customer number." });
  const what = "Their questions, the answers that they got, their comments and their waiting proposals are deleted. Published corrections stay, without their name.";
  return [heading("Erase a user", "For a customer who asks to be forgotten."), panel("Who asked?", what, form({ fields, action: "Erase", look: "danger", submit })), outcome];
}

function result(user, { removed, anonymised, to_reword }) {
  if (!removed && !anonymised) return notice("warn", `Nothing is stored about “${user}” in this space. Check the spelling and the space.`);
  const links = to_reword.map((id, place) => h("li", correctionLink(id, `Correction ${place + 1}`)));
  return [
    notice("good", `“${user}” is erased: ${plural(removed, "record")} deleted, and ${plural(anonymised, "record")} kept without the name.`),
    links.length > 0 && panel("Left to do", "These corrections have no question but this user's message. Give each a public question, and then erase the user again.", h("ul", links)),
  ];
}
