"""The console."""

from playwright.sync_api import expect

from tests.browser import tour
from tests.browser.people import (
    PARAPHRASE,
    QUESTION,
    RIGHT,
    WRONG,
    choose_file,
    correct,
    dialog,
    entries,
    entry,
    fact,
    go,
    open_console,
    press,
    served,
    submit_dialog,
    vote,
)
from tests.support.app import ADMIN_TOKEN


def test_signing_in_picking_a_space_and_its_keys(serve, new_page):
    server = serve()
    correct(server)
    page = open_console(new_page(), server, "keys")
    press(page, "New key")
    dialog(page).get_by_label("Name").fill("Shop")
    dialog(page).get_by_label("Space").fill("shop")
    press(page, "Create key")
    key = dialog(page).get_by_role("textbox", name="Key").input_value()
    press(page, "Done")
    assert server.send("GET", "/v1/models", token=key).status == 200

    page.reload()
    go(page, "Corrections")
    expect(entries(page)).to_have_count(1)
    page.get_by_label("Space", exact=True).select_option("shop")
    expect(page.get_by_text("No corrections yet")).to_be_visible()
    press(page, "New correction")
    submit_dialog(page, "Publish", {"Question": "Do you ship abroad?", "Right answer": "Yes."})
    assert server.call("POST", "/lookup", {"question": "Do you ship abroad?"}, token=key)["answer"] == "Yes."
    assert served(server, "Do you ship abroad?") is None
    expect(page.get_by_role("heading", name="Version 1")).to_be_visible()

    press(page, "Sign out")
    assert ADMIN_TOKEN not in page.evaluate("JSON.stringify([sessionStorage, localStorage, document.cookie])")
    page.get_by_label("Admin token").fill(key)
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_have_text("That is neither a current personal token nor the admin token.")

    open_console(page, server, "keys")
    press(entry(page, "Shop"), "Revoke")
    submit_dialog(page, "Revoke")
    assert server.send("GET", "/v1/models", token=key).status == 401

    page.context.set_offline(True)
    page.get_by_role("link", name="Corrections").click()
    expect(page.get_by_role("alert")).to_contain_text("could not be reached")
    page.context.set_offline(False)
    press(page, "Try again")
    expect(entries(page)).to_contain_text(["Do you ship abroad?"])

    page.evaluate("""sessionStorage.setItem("errata.console.token", '"rotated away"')""")
    page.reload()
    expect(page.get_by_text("Your token is no longer accepted.")).to_be_visible()


def test_every_kind_of_item_in_the_review_queue_is_decided(serve, upstream, new_page):
    server = serve(**tour.SETTINGS)
    tour.stock(server, upstream)
    page = open_console(new_page(), server, "review")
    count = page.get_by_role("link", name="Review queue").locator(".count")
    expect(count).to_have_text("7")
    expect(entry(page, "three years").locator("ins")).to_have_text(["three", " in the EU"])
    expect(entry(page, "Disputed")).to_contain_text("Mine was refused after a year.")

    for text, decision in [("Am I still covered?", "Approve"), ("Counter-example", "Reject"), ("IP67", "Approve")]:
        press(entry(page, text), decision)
    press(entry(page, "Stale"), "Keep it")
    press(entry(page, "Can I return it?"), "Edit and approve")
    submit_dialog(page, "Publish", {"Right answer": "Yes, within 60 days."})
    expect(count).to_have_text("2")
    assert [served(server, question) for question in ("Am I still covered?", "Warranty length?")] == [RIGHT, RIGHT]
    assert served(server, "Can I return it?") == "Yes, within 60 days."

    press(entry(page, "Disputed"), "Withdraw it")
    submit_dialog(page, "Withdraw")
    assert served(server, QUESTION) is None
    expect(entry(page, "three years")).to_contain_text("Stored answer (rejected, not served)")
    press(entry(page, "three years"), "Reject")
    expect(count).to_be_empty()
    assert server.call("GET", "/api/review")["items"] == []

    # A new answer settles the dispute about the old one, and another admin may be quicker.
    correct(server, "Can I return it?", "Yes, within 90 days.", user="lee")
    vote(server, "Can I return it?", "down", "kim")
    other = correct(server, "Does it float?", "Yes.", user="lee")
    page.reload()
    expect(entries(page)).to_have_count(3)
    press(entry(page, "90 days"), "Approve")
    expect(entries(page)).to_have_count(1)
    server.call("POST", f"/api/corrections/{other}/approve")
    press(entry(page, "Does it float?"), "Reject")
    expect(page.get_by_text("This had been decided already.")).to_be_visible()
    assert served(server, "Does it float?") == "Yes."


def test_the_overview_and_the_lists_show_what_happened_and_act_on_it(serve, upstream, new_page):
    server = serve(**tour.SETTINGS)
    tour.stock(server, upstream)
    served(server, "Does it come in red?")
    page = open_console(new_page(), server)
    for label, value in (("Hit rate", "67%"), ("Model calls saved", "2"), ("Live corrections", "1")):
        expect(fact(page, label)).to_have_text(value)
    page.get_by_role("link", name="7 days").click()
    expect(page.get_by_role("img", name="Model calls saved").locator("g")).to_have_count(7)

    page.get_by_role("link", name="old-terms.md").click()
    expect(page.get_by_role("textbox", name="Source")).to_have_value("old-terms.md")
    page.get_by_role("textbox", name="Source").fill("faq.md")
    press(page, "Invalidate")
    expect(page.get_by_text("and marked 0 corrections as stale.")).to_be_visible()

    go(page, "Cached answers")
    entry(page, tour.BATTERY).get_by_text("Full answer and votes").click()
    expect(entry(page, tour.BATTERY)).to_contain_text("Nearer 8.")
    press(entry(page, tour.BATTERY), "Delete")
    submit_dialog(page, "Delete")
    assert served(server, tour.BATTERY) is None

    go(page, "Down-voted")
    press(entry(page, tour.BATTERY), "Write the correction")
    submit_dialog(page, "Publish", {"Right answer": "About 8 hours."})
    expect(page.get_by_text("No down-voted answers")).to_be_visible()
    assert served(server, tour.BATTERY) == "About 8 hours."

    go(page, "Memos")
    press(entry(page, tour.REVENUE), "Edit")
    submit_dialog(page, "Save", {"Content": "<sql>SELECT 1</sql>", "Search phrases": "a\n\nb", "Tags": "finance, sql"})
    [memo] = server.call("GET", "/api/memos?tag=finance")["items"]
    assert (memo["sql"], memo["phrases"], memo["tags"]) == ("SELECT 1", ["a", "b"], ["finance", "sql"])
    press(entry(page, tour.REVENUE), "Delete")
    submit_dialog(page, "Delete")
    assert server.call("GET", "/api/memos?tag=finance")["items"] == []

    go(page, "Try a question")
    page.get_by_label("Question").fill(PARAPHRASE)
    press(page, "Explain")
    expect(page.get_by_role("heading", name="related verified questions are offered")).to_be_visible()
    press(entry(page, QUESTION), "Same question")
    expect(page.get_by_role("heading", name="It is answered from memory.")).to_be_visible()


def test_an_edit_keeps_what_it_did_not_touch_and_warns_of_another_admins_change(serve, new_page):
    server = serve()
    awkward = {"tags": ["terms, legal"], "question_variants": ["Warranty:\nhow long?"]}
    correction = correct(server, answer=WRONG, **awkward)
    path = f"/api/corrections/{correction}"
    page = open_console(new_page(), server, f"correction?id={correction}")
    press(page, "Edit")
    server.call("PATCH", path, {"correct_answer": "Changed meanwhile."})
    dialog(page).get_by_label("Right answer").fill(RIGHT)
    press(page, "Save")
    expect(dialog(page).get_by_role("alert")).to_contain_text("Someone else changed this correction")
    assert served(server, QUESTION) == "Changed meanwhile."
    submit_dialog(page, "Save")
    assert (awkward | {"correct_answer": RIGHT}).items() <= server.call("GET", path).items()

    expect(page.get_by_role("heading", name="Version 3")).to_be_visible()
    press(page, "Delete")
    submit_dialog(page, "Delete")
    expect(page.get_by_text("No corrections yet")).to_be_visible()


def downloaded(page, action):
    with page.expect_download() as download:
        press(page, action)
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_files_larger_than_one_request_are_exported_imported_backed_up_and_restored(serve, new_page):
    server = serve()
    answers = {f"What is in chapter {n}?": f"Chapter {n}: " + "é" * 45_000 for n in range(9)}
    for question, answer in answers.items():
        correct(server, question, answer)
    page = open_console(new_page(), server, "transfer")
    for label in ("Excel workbook", "CSV"):
        page.get_by_label("Format").select_option(label=label)
        name, content = downloaded(page, "Export")
        choose_file(page, "File", name, content)
        press(page, "Check the file")
        expect(page.get_by_text(f"dry run of {name}")).to_be_visible()
        expect(page.get_by_text("9 unchanged")).to_be_visible()
    assert len(content) > 700_000

    choose_file(page, "File", "odd.csv", b"Id,Alpha,Beta\n1,Does it float?,Yes.\n")
    press(page, "Check the file")
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_label("Question column").fill("Alpha")
    page.get_by_label("Answer column").fill("3")
    press(page, "Check the file")
    expect(page.get_by_text("1 created")).to_be_visible()

    go(page, "Upkeep")
    name, backup = downloaded(page, "Download a backup")
    correct(server)
    choose_file(page, "Backup file", name, backup[:-100])
    press(page, "Check the backup")
    expect(page.get_by_role("alert")).to_be_visible()
    choose_file(page, "Backup file", name, backup)
    page.get_by_label("Delete it first").check()
    press(page, "Check the backup")
    expect(dialog(page)).to_contain_text("Everything in every space is deleted first.")
    assert served(server, QUESTION) == RIGHT
    submit_dialog(page, "Restore")
    expect(page.get_by_text("Restored:")).to_be_visible()
    assert served(server, QUESTION) is None
    assert {question: served(server, question) for question in answers} == answers
