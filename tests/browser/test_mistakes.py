"""A slip on the pages is prevented, pointed out or can be undone, and typed text is never lost."""

import re

from playwright.sync_api import expect

from tests.browser.people import (
    PARAPHRASE,
    QUESTION,
    RIGHT,
    WRONG,
    ask,
    button,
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
    vote,
)


def double_click(target):
    """As slowly as a person does, so that the page has changed by the second click."""
    target.hover()
    element, mouse = target.element_handle(), target.page.mouse
    mouse.down()
    mouse.up()
    element.wait_for_element_state("hidden")
    mouse.down()
    mouse.up()


def test_a_decision_is_made_once_on_what_was_shown_and_can_be_undone(serve, new_page):
    server = serve(moderation="review")
    correct(server, answer=WRONG, correct_answer_source="terms.md")
    correct(server, user="lee")
    for question in ("Does it float?", "Does it fly?"):
        correct(server, question, "No.", user="lee")
    page = open_console(new_page(), server, "review")

    double_click(button(entry(page, "Does it fly?"), "Approve"))
    expect(page.locator(".settling")).to_have_count(0)
    assert [served(server, question) for question in ("Does it fly?", "Does it float?")] == ["No.", None]
    page.keyboard.press("ControlOrMeta+z")
    expect(entries(page)).to_have_count(3)
    assert served(server, "Does it fly?") is None

    stored = correct(server, answer="Changed meanwhile.", correct_answer_source="terms.md")
    press(entry(page, QUESTION), "Approve")
    expect(entry(page, QUESTION)).to_contain_text("Changed meanwhile.")
    assert served(server, QUESTION) == "Changed meanwhile."
    press(entry(page, QUESTION), "Approve")
    expect(entries(page)).to_have_count(2)
    approved = server.call("GET", f"/api/corrections/{stored}")
    assert (approved["correct_answer"], approved["correct_answer_source"]) == (RIGHT, "terms.md")

    go(page, "Try a question")
    expect(page.locator(".toast")).to_have_count(0)
    page.get_by_label("Question").fill(PARAPHRASE)
    server.wait_for_index()
    press(page, "Explain")
    double_click(button(page, "Not the same question"))
    expect(page.locator(".settling")).to_have_count(0)
    assert server.call("GET", f"/api/corrections/{stored}")["counter_examples"] == [PARAPHRASE]
    press(page, "Undo")
    expect(page.get_by_text("Undone.")).to_be_visible()
    assert served(server, PARAPHRASE) == RIGHT


def test_the_editor_says_what_it_will_do_and_keeps_what_was_typed(serve, new_page):
    server = serve(moderation="review")
    stored = correct(server, question_variants=[PARAPHRASE, "Guarantee period?"])
    path = f"/api/corrections/{stored}"
    server.wait_for_index()
    page = open_console(new_page(), server, f"correction?id={stored}")

    press(page, "Edit")
    dialog(page).get_by_label("Not the same question").fill("GUARANTEE PERIOD")
    page.keyboard.press("Escape")
    page.reload()
    press(page, "Edit")
    expect(dialog(page).get_by_label("Not the same question")).to_have_value("GUARANTEE PERIOD")
    dialog(page).get_by_label("Tags").fill("x" * 101)
    press(dialog(page), "Save")
    expect(dialog(page).get_by_role("alert")).to_have_text("Tags: Must be at most 100 characters long.")
    dialog(page).get_by_label("Tags").fill("")
    press(dialog(page), "Save")
    expect(dialog(page).get_by_role("alert")).to_contain_text("is also a way to ask this question")
    submit_dialog(page, "Save", {"Not the same question": "", "Other ways to ask": "Guarantee period?"})
    assert served(server, PARAPHRASE) is None

    vote(server, QUESTION, "down", "kim")
    server.call("POST", f"{path}/reject")
    correct(server, answer="Three years.", user="lee")
    page.reload()
    press(page, "Edit")
    expect(dialog(page)).to_contain_text("saving does not change that")
    submit_dialog(page, "Save", {"Right answer": "Four years."})
    assert (served(server, QUESTION), server.call("GET", path)["correct_answer"]) == (None, "Four years.")
    expect(page.get_by_role("heading", name="Version 3")).to_be_visible()
    press(page, "Delete")
    expect(dialog(page)).to_contain_text("So does 1 proposal waiting for review.")
    press(dialog(page), "Cancel")
    assert not re.search(r"[0-9a-f]{12}|ERRATA_", page.locator("body").inner_text())


def test_a_fix_reached_through_a_variant_says_which_question_it_changes(serve, new_page):
    server = serve()
    other = "Is the cable covered?"
    correct(server, other, WRONG, question_variants=[QUESTION])
    page = open_chat(new_page(), server)
    press(ask(page, QUESTION), "Let me fix it")
    dialog(page).get_by_label("Right answer").fill(RIGHT)
    press(dialog(page), "Save correction")
    expect(dialog(page).locator("input:invalid")).to_have_count(2)

    dialog(page).get_by_label("replace it").check()
    expect(dialog(page)).to_contain_text(f"This changes the answer for everyone who asks {other}")
    expect(dialog(page).locator("ins")).to_have_text(["two years"])
    dialog(page).get_by_label("an answer of its own").check()
    expect(dialog(page)).to_contain_text("two different verified answers")
    submit_dialog(page, "Save correction")
    assert served(server, QUESTION) == WRONG

    console = open_console(new_page(), server, "review")
    expect(entry(console, QUESTION)).to_contain_text("Approving takes it from there.")
    press(entry(console, QUESTION), "Approve")
    expect(entries(console)).to_have_count(0)
    assert (served(server, other), served(server, QUESTION)) == (WRONG, RIGHT)


def test_adding_a_wording_leaves_a_customers_letter_whole_and_private(serve, new_page):
    server, letter = serve(moderation="review"), "Hello,\nhow long is my kettle covered?\nPat Quill"
    stored, asked = correct(server), server.call("POST", "/lookup", {"question": letter})
    server.call("POST", "/api/feedback/same", {"answer_id": asked["answer_id"], "correction_id": stored})
    page = open_console(new_page(), server, f"correction?id={stored}")
    press(page, "Edit")
    shown = dialog(page).get_by_label("Other ways to ask").input_value()
    submit_dialog(page, "Save", {"Other ways to ask": f"{shown}\n{PARAPHRASE}"})
    saved = server.call("GET", f"/api/corrections/{stored}")
    assert (saved["question_variants"], saved["private_wordings"]) == ([letter, PARAPHRASE], [letter])
