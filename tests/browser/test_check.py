from playwright.sync_api import expect

from tests.browser.people import QUESTION, RIGHT, WRONG, correct, fact, open_console, press, submit_dialog
from tests.support.upstream import failure


def test_a_regression_is_shown_and_accepted_and_a_failure_is_no_pass(serve, new_page, upstream):
    server = serve()
    correct(server, wrong_answer=WRONG)
    page = open_console(new_page(), server, "check")

    def run(answer, heading):
        upstream.default = answer
        press(page, "Run the check")
        expect(page.get_by_text(heading)).to_be_visible()

    run(RIGHT, "Now right")
    run(failure(400), "Could not be checked")
    expect(page.get_by_text("Checked 0 of 1 correction.")).to_be_visible()
    run(WRONG, "Used to be right")
    expect(page.get_by_role("link", name=QUESTION)).to_be_visible()
    expect(fact(page, "The model said")).to_have_text(WRONG)
    press(page, "Accept")
    submit_dialog(page, "Accept")
    run(WRONG, "Still wrong")
