"""Real Chromium in front of `errata serve`. A script error, a breach of the policy or a pop-up fails any test."""

import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from tests.support.needs import missing

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
NO_THIRD_PARTY_COOKIES = "--test-third-party-cookie-phaseout"
PATIENCE_MS = 30_000


# Playwright runs an event loop in this thread, which must end before other folders' tests start their own.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    program = os.environ.get("ERRATA_TEST_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        missing("Chromium is not on the PATH; install it, or name it in ERRATA_TEST_CHROMIUM")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*QUIET, NO_THIRD_PARTY_COOKIES])


@pytest.fixture
def new_page(browser):
    """Each call gives another person: a page with its own cookies."""
    contexts, problems = [], []

    def note_console(message):
        if "Content Security Policy" in message.text or "Trusted" in message.text:
            problems.append(message.text)

    def note_request(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", "localhost", None):
            problems.append(f"asked for {request.url}")

    def make(**options):
        context = browser.new_context(reduced_motion="reduce", **options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: problems.append(error.error.stack))
        context.on("dialog", lambda dialog: (problems.append(f"pop-up: {dialog.message}"), dialog.dismiss()))
        context.on("console", note_console)
        context.on("request", note_request)
        return context.new_page()

    yield make
    for context in contexts:
        context.close()
    assert not problems


@pytest.fixture
def serve(browser, start_server, upstream):
    """Starts a server in front of the scripted model; keywords are settings."""
    # The plain threshold lets a test choose what is served and what is only related, whatever the verifier has learnt.
    return lambda **settings: start_server(**upstream.settings | {"matcher": "cosine"} | settings)


@pytest.fixture
def port(tmp_path):
    """Of another site, which serves the folder tmp_path / "site"."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/index.html").write_text("<!doctype html><title>Help centre</title>")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield site.server_port
        site.shutdown()
