"""A team's own front end, on another origin."""

import pytest

from tests.browser.people import QUESTION, correct

POST = """async ([url, body]) => {
    const headers = {"Content-Type": "application/json"};
    const reply = await fetch(url, {method: "POST", credentials: "include", headers, body: JSON.stringify(body)});
    return reply.json();
}"""
# A form-like request needs no preflight, so only the server can stop it.
POST_BLINDLY = """([url, body]) =>
    fetch(url, {method: "POST", mode: "no-cors", credentials: "include", body: JSON.stringify(body)}).then(() => {})"""


def test_a_front_end_on_an_allowed_origin_keeps_its_cookie(serve, new_page, port):
    """Only under open moderation is a cookie, and not an address, a voter."""
    same_site, cross_site = f"http://127.0.0.1:{port}", f"http://localhost:{port}"
    server = serve(allowed_origins=f"{same_site},{cross_site}", moderation="open")
    correct(server)
    for people, origin in enumerate([same_site, cross_site], 1):
        page = new_page()
        for _ in range(2):
            page.goto(origin)
            answer = page.evaluate(POST, [f"{server.url}/chat", {"question": QUESTION}])
            vote = {"answer_id": answer["answer_id"], "vote": "up"}
            assert page.evaluate(POST, [f"{server.url}/api/feedback", vote])["feedback_score"] == people


def test_a_page_on_any_other_origin_can_neither_read_nor_write(serve, new_page, port):
    server = serve(allowed_origins=f"http://127.0.0.1:{port}")
    page = new_page()
    page.goto(f"http://localhost:{port}")
    with pytest.raises(Exception, match="Failed to fetch"):
        page.evaluate(POST, [f"{server.url}/chat", {"question": QUESTION}])

    url, body = f"{server.url}/api/feedback/correct", {"original_question": QUESTION, "correct_answer": "Never."}
    page.evaluate(POST_BLINDLY, [url, body])
    assert server.call("GET", "/api/corrections")["items"] == []
    page.goto(f"http://127.0.0.1:{port}")
    page.evaluate(POST_BLINDLY, [url, body])
    assert len(server.call("GET", "/api/corrections")["items"]) == 1
