"""The chat page."""

import re
import threading

from playwright.sync_api import expect

from tests.browser.people import (
    PARAPHRASE,
    QUESTION,
    RIGHT,
    WRONG,
    answer_of_turn,
    ask,
    button,
    correct,
    dialog,
    open_chat,
    press,
    served,
    submit_dialog,
)
from tests.support.upstream import completion, failure, streamed


def test_votes_are_cast_changed_and_withdrawn_and_a_cached_answer_says_so(serve, upstream, new_page):
    server = serve()
    upstream.script(WRONG)
    page = open_chat(new_page(), server)
    answer = ask(page, QUESTION)
    server.wait_for_index()
    [cached] = server.call("GET", "/cache/entries")["items"]

    steps = [("This is correct", "true", 1), ("This is correct", "false", 0), ("This is wrong", "true", -1)]
    for name, pressed, score in steps:
        press(answer, name)
        expect(button(answer, name)).to_have_attribute("aria-pressed", pressed)
        assert server.call("GET", f"/cache/entries/{cached['id']}")["feedback_score"] == score
    answer.get_by_label("What is wrong with it?").fill("It is two years.")
    press(answer, "Send comment")
    expect(answer).to_contain_text("Your comment was sent.")
    assert server.call("GET", f"/cache/entries/{cached['id']}/feedback")["items"][0]["comment"] == "It is two years."

    page.reload()
    press(answer, "This is wrong")
    expect(answer).to_contain_text("Your vote is withdrawn.")
    press(page, "New chat")
    expect(page.get_by_role("article")).to_have_count(0)
    expect(ask(page, QUESTION).locator(".badge")).to_have_text("Cached")


def test_the_fix_dialog_warns_of_an_existing_correction_and_keeps_what_was_typed(serve, new_page):
    server = serve(moderation="open")
    page = open_chat(new_page(), server)
    answer = ask(page, QUESTION)
    correct(server, answer="Someone was quicker.")
    press(answer, "Let me fix it")
    expect(dialog(page)).to_contain_text("This question already has a correction.")
    expect(dialog(page)).to_contain_text("Someone was quicker.")
    assert server.call("GET", "/api/corrections/stats")["stats"]["totals"]["questions"] == 1

    dialog(page).get_by_label("Right answer").fill(RIGHT)
    dialog(page).get_by_label("Source").fill("x" * 1001)
    press(dialog(page), "Save correction")
    expect(dialog(page).get_by_role("alert")).to_contain_text("Source: ")
    page.context.set_offline(True)
    press(dialog(page), "Save correction")
    expect(dialog(page).get_by_role("alert")).to_contain_text("could not be reached")
    page.context.set_offline(False)

    page.reload()
    press(answer, "Let me fix it")
    expect(dialog(page).get_by_label("Right answer")).to_have_value(RIGHT)
    submit_dialog(page, "Save correction", {"Source": ""})
    expect(answer).to_contain_text("Your correction is live.")
    assert served(server, QUESTION) == RIGHT


def test_a_verified_answer_is_disputed_replaced_or_set_apart(serve, new_page):
    server = serve(moderation="open")
    # The paraphrase matches the variant, which is not the question that gives the correction its id.
    stored = "Guarantee period?"
    correct(server, stored, WRONG, question_variants=[QUESTION])
    server.wait_for_index()
    page = open_chat(new_page(), server)
    answer = ask(page, PARAPHRASE)

    press(answer, "Dispute")
    expect(answer).to_contain_text("A reviewer will look at this answer.")
    assert [item["kind"] for item in server.call("GET", "/api/review")["items"]] == ["disputed"]

    press(answer, "Let me fix it")
    dialog(page).get_by_label("replace it").check()
    submit_dialog(page, "Save correction", {"Right answer": RIGHT})
    assert served(server, stored) == RIGHT
    assert len(server.call("GET", "/api/corrections")["items"]) == 1

    press(answer, "Let me fix it")
    dialog(page).get_by_label("an answer of its own").check()
    submit_dialog(page, "Save correction", {"Right answer": "Another answer."})
    assert (served(server, stored), served(server, PARAPHRASE)) == (RIGHT, "Another answer.")


def test_picking_a_related_question_teaches_the_matcher_and_reading_it_does_not(serve, new_page):
    server = serve(match_threshold=0.999)
    correct(server)
    server.wait_for_index()
    page = open_chat(new_page(), server)
    answer = ask(page, PARAPHRASE)
    answer.get_by_text(QUESTION).click()
    expect(answer.get_by_text(RIGHT)).to_be_visible()
    assert served(server, PARAPHRASE) != RIGHT

    press(answer, "That's my question")
    expect(answer_of_turn(page, 1).locator(".badge")).to_have_text("Verified")
    assert served(server, PARAPHRASE) == RIGHT
    press(answer, "Undo")
    expect(button(answer, "That's my question")).to_be_visible()
    assert served(server, PARAPHRASE) != RIGHT


def test_a_follow_up_is_corrected_under_a_question_that_stands_alone(browser, start_server, new_page):
    server = start_server()
    page = open_chat(new_page(), server)
    ask(page, "Is the speaker waterproof?")
    press(ask(page, "and for kids?"), "Let me fix it")
    expect(dialog(page).get_by_label("Question")).to_have_value(re.compile("Is the speaker waterproof"))
    submit_dialog(page, "Save correction", {"Question": QUESTION, "Right answer": RIGHT})
    assert [each["original_question"] for each in server.call("GET", "/api/corrections")["items"]] == [QUESTION]


def test_a_failed_question_is_tried_again_with_the_conversation_so_far(serve, upstream, new_page):
    server = serve(model_retries=0)
    upstream.script(WRONG, failure(500), completion("Hold the butt", finish_reason="length"))
    page = open_chat(new_page(), server)
    ask(page, QUESTION)
    page.get_by_label("Your question").fill("How do I pair a Bluetooth headset with a laptop?")
    press(page, "Send")
    press(page.get_by_role("alert"), "Try again")
    expect(answer_of_turn(page, 1)).to_contain_text("This answer was cut off")
    assert [message["content"] for message in upstream.requests[-1].messages[-3:-1]] == [QUESTION, WRONG]


def test_without_public_access_the_page_takes_a_key_until_it_is_revoked(serve, new_page):
    server = serve(public_access=False)
    key = server.call("POST", "/api/keys", {"space": "shop", "name": "Help centre"})
    server.call("POST", "/api/feedback/correct?space=shop", {"original_question": QUESTION, "correct_answer": RIGHT})
    page = new_page()
    page.goto(server.url)
    expect(page.get_by_text("Public access to this assistant is off.")).to_be_visible()
    page.get_by_label("App key or admin token").fill("clé")
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("neither a current app key nor the admin token")

    page.get_by_label("App key or admin token").fill(key["key"])
    press(page, "Continue")
    answer = ask(page, QUESTION)
    expect(answer).to_contain_text(RIGHT)
    server.call("DELETE", f"/api/keys/{key['id']}")
    press(answer, "This is correct")
    expect(page.get_by_text("Your key or token is no longer accepted.")).to_be_visible()


def test_an_answer_shows_as_it_is_written_and_a_silent_server_is_given_up_on(serve, upstream, new_page):
    server, gate, never = serve(), threading.Event(), threading.Event()
    upstream.script(streamed("**Hold** ", "the button.\n\n", "Open C:\\Users\\_me ", gate, "and wait."))
    upstream.script(streamed("It begins ", never))
    page, requests = new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    open_chat(page, server)
    assert len([url for url in requests if not url.endswith("icon.svg")]) <= 8

    page.get_by_label("Your question").fill("How do I pair it?")
    press(page, "Send")
    expect(page.locator(".arriving strong")).to_have_text("Hold")
    expect(page.locator(".arriving")).to_contain_text("C:\\Users\\_me")
    gate.set()
    expect(answer_of_turn(page, 0)).to_contain_text("Open C:\\Users\\_me and wait.")

    page.get_by_label("Your question").fill("Where do penguins live?")
    press(page, "Send")
    expect(page.locator(".arriving")).to_contain_text("It begins")
    press(page, "Stop")
    expect(page.get_by_text("Unfinished")).to_be_visible()
    assert upstream.requests[-1].hung_up.wait(30)
    never.set()

    page.clock.install()
    page.route("**/chat", lambda route: None)
    with page.expect_request("**/chat"):
        press(page, "Try again")
    page.clock.fast_forward(36_000)
    expect(page.get_by_role("alert")).to_contain_text("did not answer in time")
    expect(page.get_by_role("heading", name="Where do penguins live?")).to_be_visible()
