"""The two journeys that the product exists for."""

from playwright.sync_api import expect

from tests.browser.people import (
    PARAPHRASE,
    QUESTION,
    RIGHT,
    WRONG,
    answer_of_turn,
    ask,
    choose_file,
    correct,
    dialog,
    entries,
    entry,
    go,
    open_chat,
    open_console,
    press,
    served,
    submit_dialog,
)


def test_ask_fix_review_verified_paraphrase_not_my_question(serve, upstream, new_page):
    server = serve(moderation="review", matcher="verified")
    upstream.script(WRONG, "An answer to what was really asked.")

    first = open_chat(new_page(), server)
    answer = ask(first, QUESTION)
    expect(answer).to_contain_text(WRONG)
    press(answer, "Let me fix it")
    for label, text in (("Question", QUESTION), ("Wrong answer", WRONG)):
        expect(dialog(first).get_by_label(label)).to_have_value(text)
        expect(dialog(first).get_by_label(label)).not_to_be_editable()
    typed = {"Right answer": RIGHT, "Other ways to ask": "Warranty length?\n\n", "Source": "warranty.md"}
    submit_dialog(first, "Save correction", typed)
    expect(answer).to_contain_text("Your correction is waiting for review.")
    assert served(server, QUESTION) != RIGHT

    console = open_console(new_page(), server, "review")
    proposal = entry(console, QUESTION)
    for text in (WRONG, RIGHT, "Warranty length?", "warranty.md", "1 person proposed this"):
        expect(proposal).to_contain_text(text)
    press(proposal, "Approve")
    expect(console.get_by_text("Nothing waits for review")).to_be_visible()
    server.wait_for_index()

    second = open_chat(new_page(), server)
    verified = ask(second, PARAPHRASE)
    expect(verified.locator(".badge.good")).to_have_text("Verified")
    for text in (RIGHT, "Warranty length?", "% confidence", "warranty.md"):
        expect(verified).to_contain_text(text)
    expect(verified).not_to_contain_text(QUESTION)  # another asker typed it
    press(verified, "That's not my question")
    expect(answer_of_turn(second, 1)).to_contain_text("An answer to what was really asked.")
    expect(second.get_by_text("A reviewer will look at the match.")).to_be_visible()

    console.reload()
    press(entry(console, PARAPHRASE), "Approve")
    expect(entries(console)).to_have_count(0)
    assert served(server, PARAPHRASE) != RIGHT
    assert served(server, QUESTION) == RIGHT


def test_import_search_revert(serve, new_page):
    server = serve()
    correct(server)
    rows = ["Question;Answer", f"{QUESTION};{WRONG}", "Où est le café ?;À côté.", "Has it a question only?;"]
    rows += [f"What is part number {n}?;Part {n}." for n in range(30)]
    page = open_console(new_page(), server, "transfer")

    choose_file(page, "File", "faq.csv", "\r\n".join(rows).encode("utf-16"))
    press(page, "Check the file")
    for count in ("31 created", "1 updated", "1 refused"):
        expect(page.get_by_text(count, exact=True)).to_be_visible()
    expect(page.locator("tbody tr").first.get_by_role("cell").first).to_have_text("4")
    assert served(server, QUESTION) == RIGHT
    press(page, "Import 32 rows")
    expect(page.get_by_text("The import is done.")).to_be_visible()
    assert (served(server, QUESTION), served(server, "Où est le café ?")) == (WRONG, "À côté.")

    go(page, "Corrections")
    expect(entries(page)).to_have_count(25)
    press(page, "Show more")
    expect(entries(page)).to_have_count(32)
    page.get_by_role("searchbox").fill("speaker warranty")
    press(page, "Search")
    expect(entries(page)).to_have_count(1)
    page.get_by_role("link", name=QUESTION).click()

    expect(page.locator("del")).to_have_text(["two years"])
    expect(page.locator("ins")).to_have_text(["one year"])
    press(page, "Revert to version 1")
    submit_dialog(page, "Revert")
    expect(page.get_by_role("heading", name="Version 3")).to_be_visible()
    assert served(server, QUESTION) == RIGHT

    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("speaker warranty")
    expect(entries(page)).to_contain_text([RIGHT])
