import re

import pytest

from errata.ports.store import Delete
from errata.recent import FRESH_SECONDS
from errata.records.callers import AppKey
from errata_functions.handlers import everything
from tests.support.app import Client

QUESTION = "How do I reset a router to factory settings?"
PARAPHRASE = "How can I reset a router to the factory settings?"
# Listed here, not read from the routes, so that a new route is closed until someone decides otherwise.
FOR_VISITORS = {
    "POST /chat",
    "POST /lookup",
    "POST /markdown",
    "POST /api/feedback",
    "GET /api/memos/{id}/status",
    "POST /api/feedback/same",
    "POST /api/feedback/served",
    "POST /api/feedback/correct",
    "POST /cache/entries/{id}/feedback",
}
FOR_APPS = {
    "POST /api/answers",
    "POST /api/memos/recall",
    "POST /v1/chat/completions",
    "GET /v1/models",
    "POST /v1/embeddings",
    "POST /v1/responses",
}
OPEN = re.compile(r"GET /(health|openapi\.json|admin|widget|widget\.js|static/.*|favicon\.ico)?$|\w+ /api/sign-in")


def refused(client, **query):
    """The status of each route that turns this client away."""
    statuses = {}
    for route in everything.routes:
        name = f"{route.method} {route.path}"
        if not OPEN.match(name) and not name.startswith("GET /v1/models/"):
            statuses[name] = client.send(route.method, re.sub(r"\{\w+\}", "1", route.path), **query).status
    return {name: status for name, status in statuses.items() if status in (401, 403)}, set(statuses)


def test_each_caller_reaches_exactly_its_routes(app):
    own = app.app_client("shop")
    before = app.stored()
    statuses, names = refused(app.visitor())
    assert statuses == dict.fromkeys(names - FOR_VISITORS, 401)
    assert refused(own)[0] == dict.fromkeys(names - FOR_VISITORS - FOR_APPS, 403)
    assert refused(Client(app, "wrong"))[0] == dict.fromkeys(names, 401)
    assert refused(own, space="default")[0] == dict.fromkeys(names, 403)
    assert set(refused(app.visitor(), space="shop")[0]) == names
    assert app.stored() == before


def test_with_public_access_off_a_visitor_reaches_nothing(make_app):
    app = make_app(public_access=False)
    statuses, names = refused(app.visitor())
    assert statuses == dict.fromkeys(names, 401)
    assert app.visitor().get("/health")["status"] == "ok"


@pytest.mark.parametrize("header", ["Bearer", "Basic dGVzdA==", "test-admin-token", "Bearer é", "Bearer ek_guess"])
def test_a_malformed_authorization_is_refused_even_where_visitors_are_welcome(app, header):
    assert app.visitor().send("POST", "/lookup", {"question": "Q"}, headers={"authorization": header}).status == 401


def test_a_key_is_shown_once_stored_hashed_and_dead_once_revoked(app):
    made = app.admin.post("/api/keys", {"space": "shop", "name": "storefront"})
    own = Client(app, made["key"])
    assert own.lookup(QUESTION)["source"] == "none"
    assert app.admin.items("/api/keys") == [{name: value for name, value in made.items() if name != "key"}]
    assert app.admin.items("/api/keys", space="other") == []
    assert not [item for item in app.ports.store.get_many(list(app.stored())).values() if made["key"] in item.body]
    app.admin.delete(f"/api/keys/{made['id']}")
    assert own.send("POST", "/lookup", {"question": QUESTION}).status == 401


def test_a_key_shares_its_answers_only_when_made_to(app):
    app.admin.post("/api/keys", {"name": "accounts"})
    app.admin.post("/api/keys", {"name": "faq", "shared": True})
    assert {key["name"]: key["shared"] for key in app.admin.items("/api/keys")} == {"accounts": False, "faq": True}


def test_a_key_revoked_by_another_process_learns_and_stores_nothing_after_five_seconds(model_app, upstream):
    app = model_app
    app.admin.correct(QUESTION, "Hold the button.", question_variants=["Router reset"])
    follow_up = [{"role": role, "content": "And the other one?"} for role in ("user", "assistant", "user")]
    requests = [
        ("/chat", {"question": QUESTION}),
        ("/lookup", {"question": "Router reset"}),
        ("/chat", {"question": "What is a subnet mask?"}),
        ("/chat", {"messages": follow_up}),
        ("/chat", {"question": QUESTION, "instead_of": "unknown"}),
        ("/chat", {}),
        ("/v1/chat/completions", {"messages": follow_up[:1], "n": 2}),
        ("/api/answers", {"question": "Q", "answer": "A"}),
        ("/api/keys", {}),
    ]
    for path, body in requests:
        made = app.admin.post("/api/keys", {})
        own = Client(app, made["key"])
        assert own.lookup(QUESTION)["verified"]
        app.ports.store.commit([Delete(AppKey.key_of(made["id"]))])
        app.clock.advance(FRESH_SECONDS)
        before = app.stored()
        assert (own.send("POST", path, body).status, app.stored(), upstream.requests) == (401, before, []), (path, body)


def test_nothing_crosses_from_one_space_to_another(model_app):
    app = model_app
    shop, bank = app.app_client("shop"), app.app_client("bank")
    made = shop.correct(QUESTION, "The shop's.")
    answer = shop.chat("What is a subnet mask?")
    app.drain()
    for question in (QUESTION, PARAPHRASE, "What is a subnet mask?"):
        miss = bank.lookup(question)
        assert (miss["source"], miss["related"]) == ("none", [])
    bank.correct(QUESTION, "The bank's.")
    assert [client.lookup(QUESTION)["answer"] for client in (shop, bank)] == ["The shop's.", "The bank's."]
    assert bank.send("POST", "/api/feedback", {"answer_id": answer["answer_id"], "vote": "down"}).status == 404
    assert bank.send("POST", f"/cache/entries/{answer['cache_entry_id']}/feedback", {"vote": "down"}).status == 404
    assert app.admin.send("GET", f"/api/corrections/{made['id']}").status == 404
    assert app.admin_in("shop").get(f"/api/corrections/{made['id']}")["correct_answer"] == "The shop's."
    assert (app.admin.stats()["corrections"], app.admin_in("shop").stats()["corrections"]) == (0, 1)


def test_a_visitor_keeps_a_signed_cookie_and_a_forged_one_is_replaced(app):
    visitor = Client(app)
    first = visitor.send("POST", "/lookup", {"question": "Q"})
    assert "HttpOnly; SameSite=Lax" in first.headers["set-cookie"]
    assert "set-cookie" not in visitor.send("POST", "/lookup", {"question": "Q"}).headers
    visitor.cookie = visitor.cookie.replace("=", "=A", 1)
    assert "set-cookie" in visitor.send("POST", "/lookup", {"question": "Q"}).headers


def test_visitors_are_limited_by_address_whatever_their_cookie(make_app, upstream):
    app = make_app(rate_limit_per_minute=3, **upstream.settings)
    app.clock.advance(60 - app.clock() % 60)
    for number in range(3):
        app.visitor(f"2001:db8::{number}").lookup("Q")
    before = app.stored()
    for route, body in [("/chat", {"question": "Q"}), ("/chat", {}), ("/api/feedback/correct", {})]:
        response = app.visitor("2001:db8::9").send("POST", route, body)
        assert (response.status, 0 < int(response.headers["retry-after"]) <= 60) == (429, True)
    assert (app.stored(), upstream.requests) == (before, [])
    app.visitor("192.0.2.1").lookup("Q")
    for _ in range(4):
        app.admin.lookup("Q")
    app.clock.advance(60)
    assert app.visitor("2001:db8::9").lookup("Q")["source"] == "none"


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://evil.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:9"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_another_site_cannot_write_through_a_visitors_browser(app, headers):
    body = {"original_question": "Q", "correct_answer": "A"}
    response = app.visitor().send("POST", "/api/feedback/correct", body, headers=headers)
    assert (response.status, app.stored()) == (403, {})
    assert "access-control-allow-origin" not in response.headers


def test_its_own_and_allowed_origins_may_call_cookie_and_all(make_app):
    app = make_app(allowed_origins="https://help.example.com")
    assert (
        app.visitor().send("POST", "/lookup", {"question": "Q"}, headers={"origin": "http://127.0.0.1:8787"}).status
        == 200
    )
    theirs = {"origin": "https://help.example.com", "x-forwarded-proto": "https"}
    preflight = app.visitor().send("OPTIONS", "/lookup", headers=theirs)
    assert (preflight.status, preflight.headers["access-control-allow-origin"]) == (204, theirs["origin"])
    response = Client(app).send("POST", "/lookup", {"question": "Q"}, headers=theirs)
    assert response.headers["access-control-allow-credentials"] == "true"
    assert "SameSite=None; Secure" in response.headers["set-cookie"]


def test_an_allowed_origin_may_send_errata_s_headers_and_an_sdk_s_own(make_app):
    app = make_app(allowed_origins="https://help.example.com")
    asked = {"access-control-request-headers": "authorization,x-errata-question,x-stainless-os"}
    ours, other = (
        app.visitor().send("OPTIONS", "/v1/chat/completions", headers=asked | {"origin": origin}).headers
        for origin in ("https://help.example.com", "https://other.example")
    )
    assert ours["access-control-allow-headers"] == "authorization, x-errata-question, x-stainless-os"
    assert "access-control-allow-headers" not in other


def test_only_loopback_and_the_allowed_host_names_are_answered(make_app):
    app = make_app(allowed_hosts="errata.example")
    hosts = {"localhost:8787": 200, "[::1]:8787": 200, "Errata.example": 200, "evil.example:8787": 403, "[": 403}
    assert {host: app.admin.send("GET", "/health", headers={"host": host}).status for host in hosts} == hosts
