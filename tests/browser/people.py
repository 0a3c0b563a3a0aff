"""What people do on the pages, by the roles and labels that they see."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.app import ADMIN_TOKEN

QUESTION = "How long is the warranty on the speaker?"
PARAPHRASE = "How long does the speaker's warranty last?"
WRONG = "The warranty lasts one year."
RIGHT = "The warranty lasts two years."
SPILLS = """() => [document.documentElement, ...document.querySelectorAll("dialog, .card, .entries > li")]
    .filter((box) => box.scrollWidth > box.clientWidth).map((box) => `${box.tagName}.${box.className}`)"""


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def press(scope, name):
    button(scope, name).click()


def dialog(page):
    return page.get_by_role("dialog")


def submit_dialog(page, action, fields=None):
    for label, text in (fields or {}).items():
        dialog(page).get_by_label(label).fill(text)
    press(dialog(page), action)
    expect(dialog(page)).to_have_count(0)


def open_chat(page, server):
    page.goto(server.url)
    expect(page.get_by_label("Your question")).to_be_focused()
    return page


def answer_of_turn(page, place):
    answer = page.locator(".turn").nth(place).get_by_role("article")
    expect(answer).to_be_visible()
    return answer


def ask(page, question):
    place = page.locator(".turn").count()
    page.get_by_label("Your question").fill(question)
    press(page, "Send")
    return answer_of_turn(page, place)


def open_console(page, server, view="overview", token=ADMIN_TOKEN):
    page.goto(f"{server.url}/admin#/{view}")
    page.get_by_label("Admin token").fill(token)
    press(page, "Sign in")
    expect(page.locator(".frame h1")).to_be_focused()
    return page


def go(page, name):
    if button(page, "Menu").is_visible():
        press(page, "Menu")
    page.get_by_role("navigation", name="Console").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1, name=name)).to_be_focused()
    settled(page)


def settled(page):
    expect(page.locator(".loading, [aria-busy=true]")).to_have_count(0)


def entries(page):
    return page.locator("main > * > .entries > li")


def entry(page, text):
    return entries(page).filter(has_text=text)


def fact(page, label):
    return page.locator(f"dt:text-is('{label}') + dd")


def flaws(page):
    """What spills sideways, and what axe finds serious."""
    serious = [each for each in Axe().run(page).response["violations"] if each["impact"] in ("serious", "critical")]
    found = [(each["id"], node["html"]) for each in serious for node in each["nodes"]]
    return found + [("spills", box) for box in page.evaluate(SPILLS)]


def choose_file(page, label, name, content):
    page.get_by_label(label, exact=True).set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def correct(server, question=QUESTION, answer=RIGHT, **fields):
    """As the admin, unless a `user` is named."""
    body = {"original_question": question, "correct_answer": answer, **fields}
    return server.call("POST", "/api/feedback/correct", body)["id"]


def vote(server, question, choice, user, **fields):
    answer = server.call("POST", "/chat", {"question": question, "user": user})
    server.call("POST", "/api/feedback", {"answer_id": answer["answer_id"], "vote": choice, "user": user, **fields})
    return answer


def served(server, question):
    return server.call("POST", "/lookup", {"question": question})["answer"]
