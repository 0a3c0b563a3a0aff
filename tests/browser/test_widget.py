"""The chat in another site's page, added with the manual's own tag."""

import re
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.people import QUESTION, RIGHT, WRONG, ask, button, correct, press, served, submit_dialog

MANUAL = Path(__file__).parents[2] / "docs/console.md"
SITE = """<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Shop</title>
<style>
  html {{ font-size: 40px }} body {{ transform: scale(1); overflow: hidden; height: 300px }}
  body :not(main, h1, h1 *) {{ color: red !important; display: none !important; letter-spacing: 9px !important }}
  button, iframe, div, p {{ border: 9px solid red !important }}
</style><body><main><h1>Shop</h1></main>{tag}"""
LOOKS = """() => [document.querySelector("h1"), document.body].map((box) =>
    [box.getBoundingClientRect().toJSON(), getComputedStyle(box).font, getComputedStyle(box).color])"""


@pytest.fixture
def shop(serve, port, tmp_path):
    """Starts Errata for the site at localhost, which to a browser is another site than 127.0.0.1."""

    def start(**settings):
        origin = f"http://localhost:{port}"
        server = serve(allowed_origins=origin, **settings)
        tag = re.search(r"<script .*widget\.js.*</script>", MANUAL.read_text("utf-8"))[0]
        for name, added in (("plain", ""), ("index", tag.replace("https://errata.example.com", server.url))):
            (tmp_path / f"site/{name}.html").write_text(SITE.format(tag=added))
        return server, origin

    return start


def open_widget(page, origin):
    page.goto(origin)
    press(page, "Ask us")
    chat = page.frame_locator("iframe")
    expect(chat.get_by_label("Your question")).to_be_focused()
    return chat


def test_a_site_gets_the_whole_chat_by_keyboard_and_neither_disturbs_the_other(shop, upstream, new_page):
    server, origin = shop()
    upstream.script(WRONG)
    page = new_page()
    page.goto(f"{origin}/plain.html")
    looks, names = page.evaluate(LOOKS), page.evaluate("Object.keys(window)")
    page.goto(origin)
    launcher = button(page, "Ask us")
    for style, value in (("color", "rgb(255, 255, 255)"), ("letter-spacing", "normal"), ("font-size", "15px")):
        expect(launcher).to_have_css(style, value)
    assert page.evaluate("Object.keys(window)") == names

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    chat = page.frame_locator("iframe")
    expect(chat.get_by_label("Your question")).to_be_focused()
    page.keyboard.insert_text(QUESTION)
    page.keyboard.press("Enter")
    answer = chat.get_by_role("article")
    expect(answer).to_contain_text(WRONG)
    expect(chat.get_by_role("link", name="Console")).to_have_count(0)
    assert page.evaluate(LOOKS) == looks
    assert [each["id"] for each in Axe().run(page).response["violations"]] == []

    press(answer, "Let me fix it")
    chat.get_by_label("Right answer").fill(RIGHT)
    page.keyboard.press("Escape")
    press(answer, "Let me fix it")
    submit_dialog(chat, "Save correction")
    expect(answer).to_contain_text("Your correction is waiting for review.")
    assert served(server, QUESTION) != RIGHT
    page.keyboard.press("Escape")
    expect(launcher).to_be_focused()


def test_on_a_phone_votes_count_once_however_often_cookies_are_cleared(shop, new_page):
    server, origin = shop()
    correction = correct(server)
    for _ in range(2):
        page = new_page(viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)
        chat = open_widget(page, origin)
        assert page.locator("iframe").bounding_box() == {"x": 0, "y": 0, "width": 360, "height": 740}
        answer = ask(chat, QUESTION)
        expect(answer.locator(".badge")).to_have_text("Verified")
        press(answer, "This is correct")
        expect(button(answer, "This is correct")).to_have_attribute("aria-pressed", "true")
        assert server.call("GET", f"/api/corrections/{correction}")["feedback_score"] == 1
    press(chat, "Close the chat")
    expect(button(page, "Ask us")).to_be_visible()


def test_another_origin_gets_no_button_and_no_frame(shop, browser, port):
    server, _ = shop()
    with browser.new_context() as context:
        page = context.new_page()
        with page.expect_console_message(lambda message: "ERRATA_ALLOWED_ORIGINS" in message.text):
            page.goto(f"http://127.0.0.1:{port}")
        expect(page.get_by_role("button")).to_have_count(0)
        with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
            page.set_content(f'<iframe src="{server.url}/widget"></iframe>')
