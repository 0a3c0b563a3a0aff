"""A pytest plugin: Errata in this process, reached through API Gateway events, on each back end.

    def test_it(make_app):
        app = make_app(moderation="review")   # any Settings field
        app.visitor().correct("Q?", "A.")
        app.drain()                           # the indexer runs only when told to
        app.admin.get("/api/review")          # returns the JSON of a 200; `send` returns any response

Tests run on both back ends; `@local_only` keeps one on the laptop's.
"""

import json
import time
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlencode

import pytest

from errata.access.signing import sign
from errata.adapters.models import verifier
from errata.adapters.models.granite import load_granite
from errata.adapters.models.verifier import load_encoder
from errata.matching.follow_ups import Leaning
from errata.records.base import new_token
from errata.settings import Settings, load_settings
from errata.wiring import Wiring
from errata.wiring.folders import models_dir
from errata_cli.server.background import deliver_batch
from errata_cli.server.gateway import Gateway
from errata_functions import indexer
from errata_functions.http.call import COOKIE

ADMIN_TOKEN = "test-admin-token"
DAY = 86_400
local_only = pytest.mark.parametrize("backend", ["local"], indirect=True)


class Clock:
    """The real time, which a test can move forward."""

    def __init__(self):
        self.ahead = 0

    def __call__(self):
        return time.time() + self.ahead

    def advance(self, seconds):
        self.ahead += seconds


@dataclass
class Response:
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def message(self):
        return self.json["error"]["message"]


class Client:
    """One caller, with a cookie jar."""

    def __init__(self, app, token=None, address="127.0.0.1", space=None):
        self.app, self.token, self.address, self.space, self.cookie = app, token, address, space, None

    def send(self, method, path, body=None, *, headers=None, **query):
        given = {
            "host": "127.0.0.1:8787",
            "cookie": self.cookie,
            "authorization": self.token and f"Bearer {self.token}",
        }
        pairs = [(name, value) for name, value in (given | (headers or {})).items() if value]
        query = {name: value for name, value in ({"space": self.space} | query).items() if value is not None}
        raw = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        reply = self.app.gateway.handle(method, path, urlencode(query), pairs, raw, self.address)
        response = Response(reply.status, {name.lower(): value for name, value in reply.headers}, reply.body)
        if "set-cookie" in response.headers:
            self.cookie = response.headers["set-cookie"].split(";")[0]
        return response

    def call(self, method, path, body=None, **query):
        response = self.send(method, path, body, **query)
        assert response.status == 200, response.body
        return response.json

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def post(self, path, body=None, **query):
        return self.call("POST", path, body, **query)

    def patch(self, path, body):
        return self.call("PATCH", path, body)

    def delete(self, path):
        return self.call("DELETE", path)

    def items(self, path, **query):
        page = self.get(path, **query)
        more = self.items(path, **query | {"cursor": page["next_cursor"]}) if page["next_cursor"] else []
        return page["items"] + more

    def chat(self, question, **fields):
        return self.post("/chat", {"messages" if isinstance(question, list) else "question": question, **fields})

    def lookup(self, question, **fields):
        return self.post("/lookup", {"messages" if isinstance(question, list) else "question": question, **fields})

    def record(self, question, answer, **fields):
        return self.post("/api/answers", {"question": question, "answer": answer, **fields})

    def correct(self, question, answer, **fields):
        return self.post("/api/feedback/correct", {"original_question": question, "correct_answer": answer, **fields})

    def vote(self, answer, vote, **fields):
        return self.post("/api/feedback", {"answer_id": answer["answer_id"], "vote": vote, **fields})

    def stats(self):
        return self.get("/api/corrections/stats", days=2)["stats"]


# Loading it for each test would be most of that test's time.
verifier.load_verifier = cache(verifier.load_verifier)


@cache
def shared_granite():
    return load_granite(models_dir(load_settings()))


@cache
def shared_leaning():
    return Leaning(load_encoder(shared_granite()))


class App:
    def __init__(self, settings, aws=None):
        """`settings` is a dict of Settings fields; `aws` is the AwsBackend, or None for the laptop's."""
        defaults = {"admin_token": ADMIN_TOKEN, "moderation": "open", "public_access": True, "rate_limit_per_minute": 0}
        self.settings = defaults | (aws.settings if aws else {}) | settings
        self.aws, self.clock, self.ports = aws, Clock(), None
        self.admin = Client(self, ADMIN_TOKEN)
        self.restart()

    def restart(self, **changed):
        """A new process over the same data, perhaps with other settings."""
        self.close()
        self.settings |= changed
        self.ports = Wiring(Settings(**self.settings), self.clock)
        # Loading it again would be most of a test's time.
        vars(self.ports).update(local_embedder=shared_granite(), leaning=lambda text: shared_leaning()(text))
        self.gateway = Gateway(self.ports)
        self.indexer = indexer.handler.using(self.ports)

    def close(self):
        if self.ports:
            self.ports.close()
            self.ports = None

    def visitor(self, address="127.0.0.1"):
        """One who has been here before, and so has a cookie."""
        visitor = Client(self, address=address)
        visitor.cookie = f"{COOKIE}={sign(self.ports.secrets, COOKIE, new_token())}"
        return visitor

    def app_client(self, space="default"):
        return Client(self, self.admin.post("/api/keys", {"space": space, "name": "test"})["key"])

    def person(self, role, spaces=("default",), name=None):
        made = self.admin.post("/api/people", {"name": name or role.title(), "role": role, "spaces": spaces})
        return Client(self, made["token"])

    def admin_in(self, space):
        return Client(self, ADMIN_TOKEN, space=space)

    def drain(self):
        """Deliver every waiting message once, those that failed last time included."""
        if self.aws:
            self.aws.drain(self.indexer)
            return
        with self.ports.laptop.queue._database.write() as connection:
            connection.execute("UPDATE messages SET visible_at = 0")
        while deliver_batch(self.ports):
            pass

    def sweep(self):
        """The scheduled run, a minute later, and then what it sent."""
        self.clock.advance(60)
        self.indexer({"source": "aws.events"}, None)
        self.drain()

    def stored(self):
        """Every item's revision by key, to show that a request wrote nothing."""
        revisions, after = {}, None
        while True:
            items, after = self.ports.store.scan(after=after, limit=1000)
            revisions |= {item.key: item.revision for item in items}
            if after is None:
                return revisions


@pytest.fixture(params=["local", "aws"])
def backend(request):
    return request.param


@pytest.fixture
def make_app(backend, request, tmp_path):
    """Call it once a test."""
    aws = request.getfixturevalue("aws_backend") if backend == "aws" else None
    apps = []

    def make(**settings):
        apps.append(App({"data_dir": tmp_path / "data"} | settings, aws))
        return apps[-1]

    yield make
    for app in apps:
        app.close()


@pytest.fixture
def app(make_app):
    """With no model: /chat says that it found nothing."""
    return make_app()


@pytest.fixture
def model_app(make_app, upstream):
    """In front of the scripted `upstream`."""
    return make_app(**upstream.settings)
