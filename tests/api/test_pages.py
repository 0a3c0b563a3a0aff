"""How the pages and their files are served. What they do is tested in a browser, in tests/browser."""

import re
from urllib.parse import urljoin

import pytest

from errata_functions.routes.pages import WEB
from tests.support.app import Client, local_only

pytestmark = local_only


def static_root(client):
    return "/" + re.search(r"static/\w+/", client.send("GET", "/").body.decode())[0]


@pytest.mark.parametrize("path", ["/", "/admin"])
def test_a_page_is_served_under_a_strict_policy_even_without_public_access(make_app, path):
    response = make_app(public_access=False).visitor().send("GET", path)
    assert response.status == 200
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    assert response.headers["cache-control"] == "no-cache"
    assert "set-cookie" not in response.headers
    policy = response.headers["content-security-policy"].split("; ")
    assert {"default-src 'none'", "frame-ancestors 'none'", "trusted-types 'none'"} <= set(policy)
    assert {word for rule in policy for word in rule.split()[1:]} == {"'self'", "'none'", "'script'"}


def test_every_file_that_is_referred_to_is_served_and_may_be_kept(app):
    visitor = app.visitor()
    root = static_root(visitor)
    wanted = set()
    for page in ("/", "/admin"):
        wanted |= set(re.findall(r'"(static/[^"]+)"', visitor.send("GET", page).body.decode()))
    for script in WEB.glob("*/*.js"):
        own = root + script.relative_to(WEB).as_posix()
        wanted |= {urljoin(own, target) for target in re.findall(r' from "([^"]+)";', script.read_text("utf-8"))}
    assert len(wanted) > 10
    types = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
    for path in wanted:
        response = visitor.send("GET", urljoin("/", path))
        assert response.status == 200, path
        assert response.headers["content-type"].startswith(types[path.rpartition(".")[2]])
        assert "immutable" in response.headers["cache-control"]


@pytest.mark.parametrize("path", ["chat/absent.js", "../routes", "../chat.py", "./chat.html", "chat/..", "chat/%2e%2e"])
def test_nothing_else_is_served(app, path):
    visitor = app.visitor()
    response = visitor.send("GET", static_root(visitor) + path)
    assert (response.status, response.headers["cache-control"]) == (404, "no-store")


def test_a_file_of_another_release_is_not_served_in_its_place(app):
    response = app.visitor().send("GET", "/static/000000000000/chat/main.js")
    assert response.status == 404
    assert "reload" in response.message


def test_loading_the_pages_does_not_use_up_a_visitors_rate_limit(make_app):
    visitor = make_app(rate_limit_per_minute=1).visitor()
    script = static_root(visitor) + "chat/main.js"
    assert [visitor.send("GET", script).status for _ in range(3)] == [200] * 3
    assert visitor.send("POST", "/lookup", {"question": "Is it waterproof?"}).status == 200


def test_markdown_is_parsed_for_whoever_may_ask_and_within_a_limit(make_app):
    app = make_app(public_access=False)
    assert app.visitor().send("POST", "/markdown", {"texts": ["a"]}).status == 401
    [[paragraph]] = app.admin.post("/markdown", {"texts": ["<b>a</b>"]})["trees"]
    assert (paragraph["tag"], paragraph["children"]) == ("p", ["<b>a</b>"])
    refused = app.admin.send("POST", "/markdown", {"texts": ["a" * 30_000] * 2})
    assert (refused.status, "50000 characters in all" in refused.message) == (422, True)


@pytest.mark.parametrize(("public", "ancestors"), [(True, "https://shop.test"), (False, "'none'")])
def test_only_the_widget_may_be_framed_and_only_by_allowed_origins(make_app, public, ancestors):
    visitor = make_app(public_access=public, allowed_origins=["https://shop.test"]).visitor()
    policies = {path: visitor.send("GET", path).headers["content-security-policy"] for path in ("/", "/widget")}
    assert policies["/widget"] == policies["/"].replace("frame-ancestors 'none'", f"frame-ancestors {ancestors}")
    assert ("https://shop.test" in visitor.send("GET", "/widget.js").body.decode()) == public


@pytest.mark.parametrize("moderation", ["local", "open"])
def test_the_widgets_visitors_need_no_cookie_and_gain_no_vote_by_reloading(make_app, moderation):
    app = make_app(moderation=moderation, allowed_origins="https://shop.test")
    made = app.admin.correct("Is there wifi?", "Yes.")

    def new_visitor():
        name = re.search(r'data-visitor="([^"]+)"', Client(app).send("GET", "/widget").body.decode())[1]
        return lambda path, body: Client(app).send("POST", path, body, headers={"x-errata-visitor": name})

    for post in (new_visitor(), new_visitor()):
        asked = [post("/chat", {"question": "Is there wifi?"}) for _ in range(2)]
        assert "set-cookie" not in asked[0].headers
        post("/api/feedback", {"answer_id": asked[0].json["answer_id"], "vote": "up"})
    assert app.admin.get(f"/api/corrections/{made['id']}")["feedback_score"] == 1
    assert app.admin.stats()["totals"]["users"] == 3  # with the admin
    fixed = post("/api/feedback/correct", {"original_question": "Is there a lift?", "correct_answer": "No."})
    assert fixed.json["status"] == {"local": "pending", "open": "live"}[moderation]
