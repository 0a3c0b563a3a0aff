"""Fills a server with every kind of entry, and then shows every view and dialog of both pages.

`mark` is put at the end of every text that a person or the model supplies.
"""

from playwright.sync_api import expect

from tests.browser.people import (
    PARAPHRASE,
    QUESTION,
    RIGHT,
    WRONG,
    ask,
    choose_file,
    correct,
    dialog,
    entries,
    go,
    open_chat,
    open_console,
    press,
    settled,
    submit_dialog,
    vote,
)

SETTINGS = {
    "moderation": "review",
    "memo_recall": "before",
    "match_threshold": 0.995,
    "webhook_allowed_networks": "127.0.0.1",
}
PAIRING = "How do I pair the speaker with my phone?"
BATTERY = "How long does the battery last?"
REVENUE = "What was the revenue by region last quarter?"
STEPS = """## Pairing

1. Hold the **Bluetooth** button until the light blinks.
2. Pick `Aria 2` in your phone's [settings](https://help.example.com/pairing).

| Light | Meaning |
|---|---|
| Blue, blinking | Ready to pair |
| White | Connected |

> It remembers eight devices."""
WORK = """<reasoning>Sum the paid orders of last quarter, by the customer's region.{}</reasoning>
<sql>
SELECT c.region, SUM(o.total) AS revenue FROM orders o JOIN customers c ON c.id = o.customer_id GROUP BY 1;{}
</sql>"""


def stock(server, upstream, mark=""):
    def record(question, answer, source):
        body = {"question": question + mark, "answer": answer + mark, "sources": [source + mark], "user": "dana" + mark}
        return server.call("POST", "/api/answers", body | {"shared": True})["answer_id"]

    def give(answer_id, choice, **fields):
        server.call("POST", "/api/feedback", {"answer_id": answer_id, "vote": choice, **fields})

    details = {
        "wrong_answer": WRONG + mark,
        "wrong_answer_sources": ["old-terms.md" + mark],
        "question_variants": ["Warranty length?" + mark],
        "correct_answer_source": "warranty.md" + mark,
        "tags": ["policy" + mark],
    }
    correct(server, QUESTION + mark, "It lasts eighteen months." + mark, **details)
    warranty = correct(server, QUESTION + mark, RIGHT + mark, **details)
    server.call("PATCH", f"/api/corrections/{warranty}", {"counter_examples": ["Is the cable covered?" + mark]})
    correct(server, QUESTION + mark, "The warranty lasts three years in the EU." + mark, user="lee" + mark)
    correct(
        server, "Can I return it?" + mark, "Yes, within 30 days." + mark, user="lee" + mark, tags=["returns" + mark]
    )
    vote(server, QUESTION + mark, "down", "kim" + mark, comment="Mine was refused after a year." + mark)
    vote(server, "Warranty length?" + mark, "down", "kim" + mark, reason="wrong_match")
    same = {"answer_id": record("Am I still covered?", "Perhaps.", "faq.md"), "correction_id": warranty, "user": "kim"}
    server.call("POST", "/api/feedback/same", same)
    server.call("POST", "/api/sources/invalidate", {"source": "warranty.md" + mark})
    battery = record(BATTERY, "About 12 hours.", "care.md")
    server.wait_for_index()  # a down-vote that came first would keep the answer out of the cache
    give(battery, "down", comment="Nearer 8." + mark, user="kim" + mark)
    give(record(REVENUE, WORK.format(mark, mark), "schema.md"), "up")
    give(record("Is it waterproof?", "It is rated IP67.", "care.md"), "up", user="kim" + mark)
    server.call("POST", "/api/keys", {"name": "Help centre" + mark})
    server.wait_for_index()
    upstream.default = f"{STEPS}\n\n```\nreset --all{mark}\n```\n{mark}"


def unfold(page):
    for summary in page.locator("main details:not([open]) > summary").element_handles():
        summary.click()
    # A fold fetches its content on its toggle event, which comes after the click.
    expect(page.locator("details > summary:only-child")).to_have_count(0)
    settled(page)


def chat_views(page, server, mark=""):
    open_chat(page, server)
    yield "welcome"
    ask(page, QUESTION + mark)
    expect(ask(page, PARAPHRASE + mark)).to_contain_text("Related verified questions")
    expect(ask(page, "Show the revenue by region for last quarter" + mark)).to_contain_text("Recalled memo")
    answer = ask(page, PAIRING + mark)
    press(answer, "This is wrong")
    expect(answer.get_by_label("What is wrong with it?")).to_be_visible()
    unfold(page)
    yield "conversation"
    press(page.get_by_role("article").nth(1), "Let me fix it")
    expect(dialog(page)).to_contain_text("A similar correction already exists.")
    yield "fix dialog"
    submit_dialog(page, "Save correction", {"Right answer": "Two years from delivery." + mark})
    yield "fixed"


def console_views(page, server, mark=""):
    page.goto(f"{server.url}/admin")
    expect(page.get_by_label("Admin token")).to_be_focused()
    yield "sign in"
    open_console(page, server)
    unfold(page)
    yield "overview"
    for name in ("Review queue", "Down-voted", "Gaps", "Cached answers", "Memos", "Keys", "Corrections"):
        go(page, name)
        expect(entries(page).first).to_be_visible()
        unfold(page)
        if name in ("Review queue", "Corrections"):
            page.get_by_label("Select all shown").check()
        yield name
    page.get_by_role("link", name=QUESTION + mark, exact=True).click()
    expect(page.get_by_role("heading", name="Version 1")).to_be_visible()
    unfold(page)
    yield "correction"
    for action in ("Edit", "Delete"):
        press(page.locator(".heading"), action)
        yield f"{action} dialog"
        press(dialog(page), "Cancel")

    go(page, "Try a question")
    page.get_by_label("Question").fill(PARAPHRASE + mark)
    press(page, "Explain")
    expect(page.get_by_role("heading", name="Nearest entries")).to_be_visible()
    yield "explanation"

    go(page, "Check the model")
    press(page, "Run the check")
    expect(page.get_by_text("Checked 1 correction")).to_be_visible()
    unfold(page)
    yield "check"

    go(page, "Import and export")
    rows = f"Question\tAnswer\tOwner{mark}\nDoes it float?{mark}\tYes.\t\nIs there an app?{mark}\t\t\n"
    choose_file(page, "File", f"faq{mark}.tsv", rows.encode())
    press(page, "Check the file")
    expect(page.get_by_text("1 refused")).to_be_visible()
    unfold(page)
    yield "dry run"
    press(page, "Import 1 row")
    expect(page.get_by_role("heading", name="faq")).to_be_visible()
    yield "import"
    press(page, "Undo")
    submit_dialog(page, "Undo the import")
    expect(page.get_by_text("1 removed")).to_be_visible()
    yield "undone import"

    go(page, "Gaps")
    press(entries(page).first, "Write the correction")
    dialog(page).get_by_text("Only for some customers").click()
    yield "gap dialog"
    press(dialog(page), "Cancel")
    server.call("POST", "/api/people", {"name": "Dana Ortiz" + mark, "role": "reviewer"})
    server.call("POST", "/api/webhooks", {"url": f"{server.url}/hooks?for={mark}", "events": ["proposal.waiting"]})
    for name, action in (("People", "Add a person"), ("Webhooks", "New webhook")):
        go(page, name)
        expect(entries(page).first).to_be_visible()
        yield name
        press(page, action)
        yield f"{action} dialog"
        press(dialog(page), "Cancel")
    go(page, "Audit log")
    yield "audit log"
    go(page, "Erase a user")
    page.get_by_label("User", exact=True).fill("lee" + mark)
    press(page, "Erase")
    yield "erase dialog"
    submit_dialog(page, "Erase for good")
    expect(page.get_by_text("is erased")).to_be_visible()
    yield "erased"
    go(page, "Upkeep")
    yield "upkeep"
