"""An admin's pages for the team, and the company's sign-in."""

from pathlib import Path

from playwright.sync_api import expect

from tests.browser.people import (
    QUESTION,
    RIGHT,
    button,
    correct,
    dialog,
    entries,
    entry,
    go,
    open_console,
    press,
    submit_dialog,
)


def shown_once(page, label):
    secret = dialog(page).get_by_label(label, exact=True).input_value()
    press(dialog(page), "Done")
    return secret


def test_an_admin_adds_a_person_sees_their_change_and_removes_them(serve, new_page):
    server = serve()
    page = open_console(new_page(), server, "people")
    press(page, "Add a person")
    dialog(page).get_by_label("Name").fill("Dana")
    dialog(page).get_by_label("Spaces", exact=True).fill("shop, docs")
    press(dialog(page), "Make their token")
    token = shown_once(page, "Token")
    expect(entry(page, "Dana")).to_contain_text("In docs, shop")

    dana = open_console(new_page(), server, token=token)
    expect(dana.get_by_role("link", name="People")).to_have_count(0)
    server.call("POST", "/api/feedback/correct", {"original_question": QUESTION, "correct_answer": RIGHT}, token)
    go(page, "Audit log")
    expect(entries(page)).to_have_count(2)
    page.get_by_label("Who").fill("Dana")
    press(page, "Search")
    expect(entries(page)).to_have_count(1)
    expect(entries(page)).to_contain_text(QUESTION)
    with page.expect_download() as saved:
        press(page, "Download as CSV")
    header, line = Path(saved.value.path()).read_text().splitlines()
    assert ("actor" in header, "person:Dana" in line) == (True, True)

    go(page, "People")
    press(page, "Remove")
    submit_dialog(page, "Remove")
    dana.get_by_role("link", name="Corrections").click()
    expect(dana.get_by_text("no longer accepted")).to_be_visible()


def test_an_admin_sets_up_a_webhook_and_erases_a_user(serve, new_page, receiver):
    server = serve(moderation="review", webhook_allowed_networks="127.0.0.1")
    page = open_console(new_page(), server, "webhooks")
    press(page, "New webhook")
    dialog(page).get_by_label("Address").fill(receiver.url)
    dialog(page).get_by_label("A correction changed").uncheck()
    press(dialog(page), "Create webhook")
    assert shown_once(page, "Secret").startswith("whsec_")
    receiver.status = 500
    press(page, "Send a test")
    expect(entries(page)).to_contain_text("The receiver answered 500.")
    assert [event["type"] for event in receiver.events] == ["ping"]
    press(page, "Delete")
    submit_dialog(page, "Delete")
    expect(page.get_by_text("No webhooks yet")).to_be_visible()

    correct(server, user="pat/1")
    go(page, "Erase a user")
    for user, outcome in (("pat", "Nothing is stored about"), ("pat/1", "is erased: 2 records deleted")):
        page.get_by_label("User", exact=True).fill(user)
        press(page, "Erase")
        submit_dialog(page, "Erase for good")
        expect(page.get_by_text(outcome)).to_be_visible()
    assert server.call("GET", "/api/review")["items"] == []


def test_signing_in_with_the_company_account_returns_to_the_page_that_was_asked_for(serve, new_page, provider):
    server, page = serve(**provider.settings), new_page()
    page.goto(f"{server.url}/admin#/memos")
    provider.claims["groups"] = ["guests"]
    press(page, "Sign in with your company account")
    expect(page.get_by_text("You are in no group that may use Errata.")).to_be_visible()

    provider.claims["groups"] = ["support"]
    press(page, "Sign in with your company account")
    expect(page.get_by_text("Signed in as dana@example.org (reviewer)")).to_be_visible()
    assert page.url == f"{server.url}/admin#/memos"
    press(page, "Sign out")
    expect(button(page, "Sign in with your company account")).to_be_visible()
    assert server.call("GET", "/api/people")["items"] == []

    # A link from someone else's sign-in does not sign this browser in.
    page.goto(f"{server.url}/admin?code=theirs&state=theirs")
    expect(page.get_by_text("begun elsewhere")).to_be_visible()
