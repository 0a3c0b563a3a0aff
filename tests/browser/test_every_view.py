"""What must hold in every view: text stays text, nothing spills sideways, and axe finds nothing serious."""

import re
from itertools import chain

import pytest

from tests.browser import tour
from tests.browser.people import flaws

SCRIPT = " <script>alert(1)</script><img src=x onerror=alert(2)>'\"></textarea>"
SCREENS = {
    "desktop-light": {"viewport": {"width": 1280, "height": 800}, "color_scheme": "light"},
    "phone-dark": {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark", "has_touch": True},
}
WITHOUT_USER_TEXT = {"welcome", "sign in", "Delete dialog", "Add a person dialog", "New webhook dialog", "upkeep"}
FOR_PROGRAMMERS = re.compile(r"[0-9a-f]{16}|ERRATA_|\berrata [a-z]+|\b(undefined|null|NaN)\b|\[object")
VISIBLE_TEXT = """() => {
    const root = document.querySelector("dialog[open]") ?? document.body;
    return [root.innerText, ...[...root.querySelectorAll("input, textarea")].map((box) => box.value)].join();
}"""


@pytest.mark.parametrize("screen", SCREENS)
def test_every_view_is_accessible_fits_and_shows_script_tags_as_text(serve, upstream, new_page, screen):
    server = serve(**tour.SETTINGS)
    tour.stock(server, upstream, SCRIPT)
    page, problems = new_page(**SCREENS[screen]), []
    for view in chain(tour.chat_views(page, server, SCRIPT), tour.console_views(page, server, SCRIPT)):
        if view not in WITHOUT_USER_TEXT and SCRIPT.strip() not in page.evaluate(VISIBLE_TEXT):
            problems.append((view, "does not show the text as it was typed"))
        if jargon := FOR_PROGRAMMERS.search(page.evaluate(VISIBLE_TEXT)):
            problems.append((view, "shows", jargon[0]))
        if page.locator("body script, img[onerror]").count():
            problems.append((view, "made an element of the text"))
        problems += [(view, *flaw) for flaw in flaws(page)]
    assert problems == []
