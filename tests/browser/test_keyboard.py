"""Both pages with no pointer."""

from playwright.sync_api import expect

from tests.browser.people import QUESTION, RIGHT, answer_of_turn, button, dialog, entries, open_chat, served
from tests.support.app import ADMIN_TOKEN

IS_FOCUSED = "(element) => element === document.activeElement"


def tab_to(target, key="Tab"):
    """Reach a control, which must then show that it has the focus."""
    expect(target).to_be_visible()
    for _ in range(40):
        if target.evaluate(IS_FOCUSED):
            expect(target).to_have_css("outline-style", "solid")
            return
        target.page.keyboard.press(key)
    raise AssertionError(f"the keyboard does not reach {target}")


def activate(target, key="Tab"):
    tab_to(target, key)
    target.page.keyboard.press("Enter")


def test_an_answer_is_fixed_approved_and_edited_by_keyboard_alone(serve, new_page):
    server = serve(moderation="review")
    page = open_chat(new_page(), server)
    keys = page.keyboard
    keys.type("One")
    keys.press("Shift+Enter")
    expect(page.get_by_label("Your question")).to_have_value("One\n")
    keys.press("ControlOrMeta+a")
    keys.insert_text(QUESTION)
    keys.press("Enter")

    fix = button(answer_of_turn(page, 0), "Let me fix it")
    activate(fix, "Shift+Tab")
    expect(dialog(page).get_by_label("Right answer")).to_be_focused()
    keys.insert_text(RIGHT)
    keys.press("Escape")
    expect(fix).to_be_focused()
    keys.press("Enter")
    activate(button(page, "Save correction"))
    expect(page.get_by_text("Your correction is waiting for review.")).to_be_visible()
    expect(fix).to_be_focused()

    activate(page.get_by_role("link", name="Console"), "Shift+Tab")
    expect(page.get_by_label("Admin token")).to_be_focused()
    keys.insert_text(ADMIN_TOKEN)
    keys.press("Enter")
    expect(page.get_by_role("heading", name="Overview")).to_be_focused()
    activate(page.get_by_role("link", name="Review queue"), "Shift+Tab")
    expect(page.get_by_role("heading", name="Review queue")).to_be_focused()
    activate(button(page, "Approve"))
    expect(entries(page)).to_have_count(0)
    expect(page.locator("main :focus")).to_have_count(1)
    assert served(server, QUESTION) == RIGHT

    activate(page.get_by_role("navigation", name="Console").get_by_role("link", name="Corrections"), "Shift+Tab")
    activate(page.get_by_role("link", name=QUESTION))
    activate(button(page, "Edit"))
    keys.press("ControlOrMeta+a")
    keys.insert_text("Three years.")
    activate(button(page, "Save"))
    expect(page.get_by_role("heading", name="Version 2")).to_be_visible()
    assert served(server, QUESTION) == "Three years."
