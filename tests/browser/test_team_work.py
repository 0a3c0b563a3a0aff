"""A support team's week in the console."""

from datetime import date, timedelta

from playwright.sync_api import expect

from tests.browser import tour
from tests.browser.people import (
    PARAPHRASE,
    QUESTION,
    RIGHT,
    WRONG,
    correct,
    dialog,
    entries,
    entry,
    fact,
    flaws,
    go,
    open_console,
    press,
    served,
    settled,
    submit_dialog,
    vote,
)
from tests.support.server import eventually
from tests.support.upstream import failure


def test_one_question_gets_an_answer_for_a_plan_and_rivals_are_merged(serve, new_page):
    server = serve()
    stored = correct(server)
    server.wait_for_index()
    phone = new_page(timezone_id="Pacific/Auckland", viewport={"width": 360, "height": 740})
    page = open_console(phone, server, f"correction?id={stored}")
    last_day = date.today() + timedelta(days=5)

    press(page, "Add another answer")
    dialog(page).get_by_label("Right answer").fill("Five years.")
    dialog(page).get_by_label("Context").fill("pro")
    press(dialog(page), "Publish")
    expect(dialog(page).get_by_role("alert")).to_contain_text("as a name and a value")
    submit_dialog(page, "Publish", {"Context": "plan: pro", "Last day": last_day.isoformat()})
    asked = {"question": QUESTION, "context": {"plan": "pro"}}
    assert (server.call("POST", "/lookup", asked)["answer"], served(server, QUESTION)) == ("Five years.", RIGHT)
    page.get_by_role("link", name="plan: pro").click()
    expect(page.get_by_role("link", name="For everyone else")).to_be_visible()
    assert flaws(page) == []
    press(page, "Edit")
    expect(dialog(page).get_by_label("Last day")).to_have_value(last_day.isoformat())
    press(dialog(page), "Cancel")

    go(page, "Overview")
    page.get_by_role("link", name="What ends soon").click()
    expect(entries(page)).to_contain_text(["Five years."])
    press(page, "New correction")
    dialog(page).get_by_label("Question").fill(PARAPHRASE)
    expect(dialog(page)).to_contain_text("A similar correction already exists.")
    dialog(page).get_by_label("Right answer").fill("Three years.")
    press(dialog(page), "Publish")
    expect(page.get_by_role("dialog", name="Two answers")).to_contain_text(RIGHT)
    assert flaws(page) == []
    press(page, "Keep both for now")
    expect(page.get_by_role("heading", level=1, name=PARAPHRASE)).to_be_visible()
    go(page, "Contradictions")
    assert flaws(page) == []
    press(page, "Keep the first answer")
    submit_dialog(page, "Merge")
    expect(page.get_by_text("No contradictions")).to_be_visible()
    assert served(server, QUESTION) == served(server, PARAPHRASE) == "Three years."


def test_a_gap_becomes_a_correction_whose_hits_teach_it(serve, upstream, new_page):
    server = serve(model_retries=0)
    upstream.script(failure(500))
    assert server.send("POST", "/chat", {"question": "Is anyone there?"}).status == 502
    upstream.default = WRONG
    for user, question in enumerate((QUESTION, QUESTION, PARAPHRASE)):
        vote(server, question, "down", f"user {user}", comment="It is two.")
    vote(server, "Where do penguins live?", "down", "kim")
    server.wait_for_index()
    page = open_console(new_page(), server)
    expect(page.get_by_text("1 question got no answer because the model was failing")).to_be_visible()

    go(page, "Gaps")
    press(entry(page, QUESTION), "Write the correction")
    dialog(page).get_by_label(PARAPHRASE).uncheck()
    submit_dialog(page, "Publish", {"Right answer": RIGHT, "Public wording": "How long is the speaker's warranty?"})
    server.wait_for_index()
    assert served(server, PARAPHRASE) == RIGHT

    go(page, "Down-voted")
    expect(entries(page)).to_contain_text(["penguins"])
    press(page, "Dismiss")
    expect(page.get_by_text("No down-voted answers")).to_be_visible()

    go(page, "Corrections")
    entries(page).get_by_role("link").click()
    press(page.locator("li", has_text=PARAPHRASE), "Not the same question")
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert served(server, PARAPHRASE) != RIGHT
    press(page, "Undo")
    expect(page.get_by_text("Undone.")).to_be_visible()
    assert served(server, PARAPHRASE) == RIGHT


def test_many_are_approved_tagged_and_deleted_at_once_and_the_cache_is_cleared(serve, new_page):
    server = serve(moderation="review")
    questions = ["Does it float?", "Where is the shop?", "Who pays for shipping?"]
    for question in questions:
        correct(server, question, f"About “{question}”", user="lee")
    server.call("POST", "/chat", {"question": "What is a subnet mask?"})
    server.wait_for_index()
    page = open_console(new_page(), server, "review")

    page.get_by_label("Select all shown").check()
    entry(page, questions[0]).get_by_role("checkbox").uncheck()
    press(page, "Approve selected")
    expect(dialog(page)).to_contain_text("Approve 2 entries?")
    submit_dialog(page, "Approve")
    expect(entries(page)).to_contain_text([questions[0]])
    assert [bool(served(server, question)) for question in questions] == [False, True, True]

    go(page, "Corrections")
    for question in questions[1:]:
        entry(page, question).get_by_role("checkbox").check()
    press(page, "Add tags")
    submit_dialog(page, "Add tags", {"Tags": "shop"})
    expect(entry(page, "shop").locator(".chips")).to_have_count(2)
    page.get_by_label("Select all shown").check()
    press(page, "Delete")
    expect(dialog(page)).to_contain_text("and 1 proposal waiting for review")
    submit_dialog(page, "Delete")
    expect(page.get_by_text("No corrections yet")).to_be_visible()

    go(page, "Try a question")
    page.get_by_label("Question").fill("What is a subnet mask?")
    press(page, "Explain")
    expect(page.get_by_role("heading", name="No person has checked it.")).to_be_visible()
    go(page, "Cached answers")
    press(page, "Clear the cache")
    submit_dialog(page, "Clear")
    expect(page.get_by_text("No cached answers")).to_be_visible()
    assert served(server, "What is a subnet mask?") is None


def test_a_viewer_is_offered_nothing_that_would_be_refused(serve, upstream, new_page):
    server = serve(**tour.SETTINGS)
    tour.stock(server, upstream)
    token = server.call("POST", "/api/people", {"name": "Vic", "role": "viewer"})["token"]
    page, refused, offered = new_page(), [], set()
    page.on("response", lambda response: response.status == 403 and refused.append(response.url))
    open_console(page, server, token=token)

    def look():
        tour.unfold(page)
        offered.update(page.locator("main button").all_inner_texts())
        expect(page.locator("main input[type=checkbox], main input[type=file]")).to_have_count(0)

    for name in page.get_by_role("navigation", name="Console").get_by_role("link").all_inner_texts():
        go(page, name.splitlines()[0])
        look()
    go(page, "Corrections")
    page.get_by_role("link", name=QUESTION).click()
    expect(page.get_by_role("heading", name="Version 1")).to_be_visible()
    settled(page)
    look()
    assert (refused, offered) == ([], {"Search", "Explain", "Export", "Copy"})


def test_the_overview_shows_the_judges_exam_and_its_share_of_the_hits(serve, judge, new_page):
    server = serve(judge_enabled=True, judge_deadline=20, match_threshold=0.999)
    correct(server)
    eventually(lambda: server.call("GET", "/api/judge")["status"] == "passed")
    judge.picks(QUESTION)
    assert [server.call("POST", "/chat", {"question": each})["verified"] for each in (QUESTION, PARAPHRASE)] == [
        True
    ] * 2
    page = open_console(new_page(), server)
    expect(page.get_by_text("Passed the exam", exact=True)).to_be_visible()
    expect(fact(page, "Answers served on its word")).to_have_text("1, or 50% of the verified ones")
    press(page, "Examine it again")
    expect(page.get_by_text("The exam has started.")).to_be_visible()
