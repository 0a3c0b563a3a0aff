import socket

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from errata import limits
from errata.adapters import webhook_sender
from tests.support.app import DAY, local_only
from tests.support.transfer import download, import_file, restore

PRIVATE = [
    *("127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "0.0.0.0", "10.0.0.8", "172.16.0.1", "192.168.1.1"),
    *("169.254.169.254", "169.254.170.2", "100.100.100.200", "168.63.129.16", "192.0.0.192", "224.0.0.1"),
    *("[::1]", "[::]", "[fd00:ec2::254]", "[fe80::1]", "[fec0::1]", "[::ffff:169.254.169.254]", "[::10.0.0.8]"),
    *("[64:ff9b::a9fe:a9fe]", "[2002:7f00:1::]", "inside.example", "half-inside.example"),
]


@pytest.fixture
def app(make_app):
    return make_app(moderation="review", webhook_allowed_networks="127.0.0.1/32")


@pytest.fixture
def no_network(app, monkeypatch):
    """Names are looked up in the dict that this gives, and a connection is noted under "tried" but never made."""
    names = {"inside.example": ["10.0.0.8"], "half-inside.example": ["93.184.215.14", "10.0.0.8"], "tried": []}
    numeric = socket.getaddrinfo

    def look_up(host, port, *arguments, **options):
        hosts = names.get(host, [host])
        return [
            found for each in hosts for found in numeric(each, port, 0, socket.SOCK_STREAM, 0, socket.AI_NUMERICHOST)
        ]

    def connect(self, address):
        names["tried"].append(address)
        raise ConnectionRefusedError

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(socket.socket, "connect", connect)
    return names


def state(app):
    (webhook,) = app.admin.items("/api/webhooks")
    return webhook["waiting"], webhook["latest_attempt"]["error"]


def test_events_arrive_signed_and_hold_no_askers_words(app, receiver):
    secret = app.admin.post("/api/webhooks", {"url": f"{receiver.url}/hook?a=b"})["secret"]
    own = app.app_client()
    made = own.correct("Is there wifi?", "Yes.", user="pat")
    app.admin.post(f"/api/corrections/{made['id']}/approve")
    own.vote(own.lookup("Is there wifi?"), "down", user="pat", comment="No wifi")
    answer = own.record("What is a subnet mask?", "A hat.", shared=True)
    for number in range(4):
        own.vote(answer, "down", user=f"user{number}")
    app.admin_in("shop").correct("Elsewhere?", "Yes.")
    assert receiver.received == []
    app.drain()

    events = sorted(receiver.events, key=lambda event: event["timestamp"])
    assert [(event["type"], event["data"].get("target_id", event["data"]["id"])) for event in events] == [
        ("proposal.waiting", made["id"]),
        ("correction.changed", made["id"]),
        ("answer.flagged", made["id"]),
        ("answer.flagged", answer["cache_entry_id"]),
    ]
    for headers, body in receiver.received:
        assert Webhook(secret).verify(body, headers)["space"] == "default"
        assert b"wifi" not in body
        assert b"pat" not in body
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(body + b" ", headers)
    assert state(app) == (0, None)
    assert secret not in app.admin.send("GET", "/api/webhooks").body.decode()


def test_a_failed_delivery_is_retried_under_the_same_id_and_holds_up_nothing(app, receiver):
    app.admin.post("/api/webhooks", {"url": receiver.url})
    receiver.status = 503
    app.admin.correct("Is there wifi?", "Yes.")
    app.drain()
    assert (state(app), app.admin.stats()["index_backlog"]) == ((1, "The receiver answered 503."), 0)
    app.restart()
    receiver.status = 204
    app.sweep()
    app.sweep()
    first, second = (headers["webhook-id"] for headers, _ in receiver.received)
    assert (first, state(app)) == (second, (0, None))


@local_only
def test_a_receiver_that_is_down_is_tried_seldom_and_given_up_on(app, receiver):
    app.admin.post("/api/webhooks", {"url": receiver.url, "events": ["correction.changed"]})
    app.app_client().correct("Not wanted?", "No.", user="pat")
    receiver.status = 307
    import_file(app.admin, "question,answer\n" + "".join(f"Room {number}?,Upstairs.\n" for number in range(60)))
    app.drain()
    assert (len(receiver.received), state(app)) == (1, (60, "The receiver answered 307."))
    app.clock.advance(3 * DAY)
    app.sweep()
    assert (len(receiver.received), state(app)[0]) == (1, 0)


@local_only
def test_a_backlog_is_sent_whole_unless_the_webhook_is_deleted(app, receiver):
    made = app.admin.post("/api/webhooks", {"url": receiver.url})
    import_file(app.admin, "question,answer\n" + "".join(f"Room {number}?,Upstairs.\n" for number in range(60)))
    app.drain()
    assert len({event["data"]["id"] for event in receiver.events}) == len(receiver.events) == 60
    file = download(app.admin, "/api/backup")
    assert made["secret"].encode() not in file
    app.admin.correct("Is there wifi?", "Yes.")
    app.admin.delete(f"/api/webhooks/{made['id']}")
    restore(app.admin, file)
    app.sweep()
    assert (len(receiver.events), app.admin.items("/api/webhooks")) == (60, [])


@local_only
def test_a_reply_that_trickles_is_cut_off(app, receiver, monkeypatch):
    monkeypatch.setattr(webhook_sender, "SECONDS", 0.3)
    ping = f"/api/webhooks/{app.admin.post('/api/webhooks', {'url': receiver.url})['id']}/ping"
    receiver.trickles = True
    assert "did not answer" in app.admin.post(ping)["error"]


@local_only
def test_private_and_metadata_addresses_are_refused(app, no_network):
    app.restart(webhook_allowed_networks=())
    for host in PRIVATE:
        refusal = app.admin.send("POST", "/api/webhooks", {"url": f"http://{host}/"})
        assert (refusal.status, refusal.json["error"]["code"]) == (422, "private_address"), host
    for url in ("ftp://example.org", "example.org", "http://", "https://a:b@example.org", "http://example.org:99999"):
        assert app.admin.send("POST", "/api/webhooks", {"url": url}).status == 422, url
    assert no_network["tried"] == []


@local_only
def test_a_name_is_checked_at_every_delivery_and_only_the_checked_address_is_used(app, no_network):
    no_network["hooks.example"] = ["93.184.215.14"]
    ping = f"/api/webhooks/{app.admin.post('/api/webhooks', {'url': 'https://hooks.example/'})['id']}/ping"
    assert app.admin.post(ping)["error"] == "The receiver cannot be reached."
    no_network["hooks.example"] = ["169.254.169.254"]
    assert "private address" in app.admin.post(ping)["error"]
    assert no_network["tried"] == [("93.184.215.14", 443)]


@local_only
def test_the_largest_change_leaves_room_for_its_audit_line_and_its_events(app, receiver):
    app.admin.post("/api/webhooks", {"url": receiver.url, "events": ["correction.changed"]})
    own, variants = app.app_client(), [f"Is there wifi in room {number}?" for number in range(limits.VARIANTS)]
    app.admin.correct("Wifi?", "No.", wrong_answer="Maybe.")
    for variant in variants[: limits.PROPOSALS]:
        own.correct("Wifi?", "Yes.", user=variant, question_variants=[variant])
    own.vote(own.lookup("Wifi?"), "down", user="pat")
    sources = {
        "wrong_answer_sources": [f"{number}.md" for number in range(limits.SOURCES)],
        "correct_answer_source": "a",
    }
    app.admin.correct("Wifi?", "Yes.", question_variants=variants, wrong_answer="Never.", **sources)
    assert app.admin.get("/api/audit", limit=1)["items"][0]["version"] == 2
