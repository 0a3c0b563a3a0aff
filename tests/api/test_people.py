"""Who may do what, with a personal token or the company's sign-in."""

import re
import time
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest
import urllib3

from errata.errors import StartupError
from errata.settings import load_settings
from errata_functions.handlers import everything
from tests.support.app import Client, local_only
from tests.support.team import CLIENT_ID
from tests.support.transfer import download, restore

TEAM = ["viewer", "reviewer", "admin", "owner"]
LET_IN = {
    "anyone": ["visitor", "app", *TEAM],
    "contributor": ["visitor", "app", *TEAM[1:]],
    "app": ["app", *TEAM[1:]],
    **{role: TEAM[rank:] for rank, role in enumerate(TEAM)},
}
# Stated apart from the routes, so that a route which declares too little is caught.
FOR_OWNERS = r"/api/(backup|restore|reindex)"
FOR_ADMINS = r"/api/(keys|people|audit|webhooks|users|erasures|release)"
ASKING = r"/(chat|lookup|markdown|api/explain|api/sign-(in/\w+|out))"
OPEN = r"/(|admin|health|openapi\.json|widget|widget\.js|static/.*|api/sign-in.*)"


def test_no_route_declares_less_than_its_kind_needs():
    for route in everything.routes:
        allowed = LET_IN.get(route.access, ["everyone", "viewer"])
        assert (route.access == "open") == bool(re.fullmatch(OPEN, route.path)), route.path
        assert not re.match(FOR_OWNERS, route.path) or allowed == ["owner"], route.path
        assert not re.match(FOR_ADMINS, route.path) or allowed == ["admin", "owner"], route.path
        assert route.method == "GET" or re.fullmatch(ASKING, route.path) or "viewer" not in allowed, route.path


def test_every_route_with_every_role_in_its_own_space_and_in_another(app):
    callers = {role: app.person(role, ["shop", "docs"]) for role in TEAM[:3]}
    callers |= {"owner": app.person("admin", ["*"]), "app": app.app_client("shop"), "visitor": app.visitor()}
    for route in everything.routes:
        path = re.sub(r"\{\w+\}", "abc", route.path)
        for role, caller in callers.items() if route.access != "open" else []:
            for space, is_own in (("default" if role == "visitor" else "shop", True), ("bank", role == "owner")):
                # The caller is checked first, so a body that is no JSON shows who gets past, and changes nothing.
                status = caller.send(route.method, path, None if route.method == "GET" else b"{", space=space).status
                let_in = role in LET_IN[route.access] and is_own
                assert (status not in (401, 403)) == let_in, (route.method, path, role, space, status)
                assert status < 500 or route.openai_errors, (route.method, path, role)


@local_only
def test_no_list_shows_anything_of_another_space(make_app, receiver):
    app = make_app(webhook_allowed_networks="127.0.0.1")
    bank = app.admin_in("secret")
    bank.correct("A secret question?", "A secret answer.")
    bank.vote(bank.record("Another secret?", "Quite secret.", shared=True), "up")
    bank.post("/api/keys", {"name": "secret"})
    bank.post("/api/webhooks", {"url": f"{receiver.url}/secret"})
    app.person("viewer", ["secret", "shop"], name="secret")
    app.drain()
    admin = app.person("admin", ["shop", "docs"])
    lists = [route.path for route in everything.routes if route.method == "GET" and route.access != "open"]
    seen_by = lambda caller: [path for path in lists if b"secret" in caller.send("GET", path).body]  # noqa: E731
    assert seen_by(admin) == []
    assert {"/api/audit", "/api/keys", "/api/people", "/api/spaces", "/api/webhooks", "/metrics"} < set(seen_by(bank))


def test_a_person_works_under_their_name_until_they_are_removed(make_app):
    app = make_app(moderation="review")
    made = app.admin.post("/api/people", {"name": "Dana", "role": "reviewer", "spaces": ["shop"]})
    dana = Client(app, made["token"])
    assert dana.get("/api/me") == {"name": "Dana", "role": "reviewer", "spaces": ["shop"]}
    correction = dana.correct("Is there wifi?", "Yes.")
    assert correction["status"] == "live"
    assert dana.correct("Are pets allowed?", "No.", user="customer")["status"] == "pending"
    assert dana.patch(f"/api/corrections/{correction['id']}", {"tags": ["x"]})["corrected_by"] == "person:Dana"
    assert app.admin_in("shop").lookup("Is there wifi?")["verified"]
    assert app.admin.get("/api/spaces")["items"] == ["default", "shop"]
    assert "token" not in app.admin.items("/api/people")[0]

    file = download(app.admin, "/api/backup")
    assert made["token"].encode() not in file
    app.admin.delete(f"/api/people/{made['id']}")
    for replace in (False, True):
        assert restore(app.admin, file, replace=replace).json["kept_entries"][0]["kind"] == "person"
        assert (dana.send("GET", "/api/me").status, app.admin.items("/api/people")) == (401, [])


@local_only
def test_an_admin_of_some_spaces_cannot_reach_beyond_them(app):
    admin, key = app.person("admin", ["shop"]), app.admin.post("/api/keys", {"space": "bank"})
    wider = app.admin.post("/api/people", {"name": "Lee", "role": "viewer", "spaces": ["shop", "bank"]})
    for spaces in (["bank"], ["shop", "bank"], ["*"], None):
        assert admin.send("POST", "/api/people", {"name": "Me", "role": "admin", "spaces": spaces}).status == 403
    assert admin.post("/api/people", {"name": "Kim", "role": "admin"})["spaces"] == ["shop"]
    assert admin.send("POST", "/api/keys", {"space": "bank"}).status == 403
    assert admin.send("DELETE", f"/api/keys/{key['id']}").status == 404
    assert admin.send("DELETE", f"/api/people/{wider['id']}").status == 404
    assert app.admin.post("/api/people", {"name": "Sam", "role": "viewer"})["spaces"] == ["default"]


@local_only
def test_an_admin_who_restores_an_older_backup_is_not_locked_out(app):
    file, admin = download(app.admin, "/api/backup"), app.person("admin", None)
    assert restore(admin, file, replace=True).json["phase"] == "done"
    assert admin.get("/api/me")["spaces"] is None


def begin_sign_in(app):
    started = Client(app).post("/api/sign-in/start", {"redirect_uri": "http://127.0.0.1:8787/admin"})
    back = urllib3.request("GET", started["url"], redirect=False).headers["Location"]
    return {"ticket": started["ticket"], **dict(parse_qsl(urlsplit(back).query))}


def finish_sign_in(app, body):
    return Client(app).send("POST", "/api/sign-in/finish", body)


def test_signing_in_gives_a_token_for_a_working_day(make_app, provider):
    app = make_app(**provider.settings)
    dana = Client(app, finish_sign_in(app, begin_sign_in(app)).json["token"])
    assert dana.get("/api/me") == {"name": "dana@example.org", "role": "reviewer", "spaces": ["docs", "shop"]}
    (line,) = app.admin.items("/api/audit")
    assert (line["actor"], line["credential"], line["action"]) == (
        "person:dana@example.org",
        "subject:1234",
        "signed in",
    )
    again = Client(app, finish_sign_in(app, begin_sign_in(app)).json["token"])
    again.post("/api/sign-out")
    assert again.send("GET", "/api/me").status == 401
    app.clock.advance(8 * 3_600)
    assert dana.send("GET", "/api/me").status == 401


@local_only
def test_a_sign_in_cannot_be_replayed_or_finished_by_another_browser(make_app, provider):
    app = make_app(**provider.settings)
    mine, theirs, used, late = (begin_sign_in(app) for _ in range(4))
    assert finish_sign_in(app, used).status == 200
    stolen = [mine | {"code": theirs["code"]}, theirs | {"ticket": mine["ticket"]}, mine | {"ticket": "a.b"}, used]
    assert [finish_sign_in(app, body).status for body in stolen] == [401] * 4
    provider.claims["nonce"] = "of another attempt"
    assert "another attempt" in finish_sign_in(app, mine).message
    app.clock.advance(601)
    assert "too long" in finish_sign_in(app, late).message
    assert len(app.admin.items("/api/people")) == 1


@local_only
def test_groups_give_the_highest_role_and_only_its_spaces(make_app, provider):
    app = make_app(**provider.settings)

    def access(**claims):
        reply = Client(app, provider.token(**claims)).send("GET", "/api/me")
        return (reply.json["role"], reply.json["spaces"]) if reply.status == 200 else reply.status

    assert access(groups=["staff", "support"]) == ("reviewer", ["docs", "shop"])
    assert access(groups=["sales", "support"]) == ("reviewer", ["docs", "leads", "shop"])
    assert access(groups="it") == ("admin", None)
    assert [access(groups=groups) for groups in (None, [], ["guests"], "it support", [{"it": 1}])] == [403] * 5
    cognito = {"groups": None, "cognito:groups": ["staff"]}
    assert access(**cognito, token_use="id") == ("viewer", None)
    assert access(**cognito, token_use="access", aud=None, client_id=CLIENT_ID) == ("viewer", None)
    unverified = provider.token(email_verified=False, preferred_username="d")
    assert Client(app, unverified).get("/api/me")["name"] == "d"


@local_only
def test_bad_and_expired_tokens_are_refused(make_app, provider):
    app = make_app(**provider.settings)
    claims = jwt.decode(provider.token(), options={"verify_signature": False})
    tokens = {
        "expired": provider.token(exp=time.time() - 60),
        "for ever": provider.token(exp=None),
        "not yet": provider.token(nbf=time.time() + 600),
        "another key": provider.token(key="forged"),
        "another issuer": provider.token(iss="https://example.org"),
        "another app": provider.token(aud="other"),
        "no audience": provider.token(aud=None),
        "given to another app": provider.token(aud=[CLIENT_ID, "other"], azp="other"),
        "Cognito's, of another app": provider.token(token_use="access", client_id="other"),
        "a refresh token": provider.token(token_use="refresh"),
        "unsigned": jwt.encode(claims, None, "none", {"kid": "own"}),
        "signed with a password": jwt.encode(claims, "x" * 32, "HS256", {"kid": "own"}),
        "an unknown key": jwt.encode(claims, "x" * 32, "HS256", {"kid": "unknown"}),
        "not a token": "a.b.c",
    }
    assert {name: Client(app, token).send("GET", "/api/me").status for name, token in tokens.items()} == dict.fromkeys(
        tokens, 401
    )
    assert Client(app, provider.token()).send("GET", "/api/me").status == 200


@local_only
def test_a_wrong_provider_is_named_and_the_admin_token_still_works(make_app, provider):
    app = make_app(**provider.settings | {"oidc_issuer": f"{provider.url}/other"})
    assert "calls itself" in Client(app, provider.token()).send("GET", "/api/me").message
    assert app.admin.get("/api/me")["role"] == "admin"


@pytest.mark.parametrize("roles", ["it", "it=boss", "=admin", "it=admin:", "it=admin:a b", ""])
def test_a_mistyped_map_of_groups_stops_the_start(roles):
    with pytest.raises(StartupError, match="ERRATA_OIDC_ROLES"):
        load_settings({"ERRATA_OIDC_ISSUER": "https://example.org", "ERRATA_OIDC_ROLES": roles}, oidc_client_id="x")
