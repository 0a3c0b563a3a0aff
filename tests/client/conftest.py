import re
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pytest

from errata.client import Client
from tests.support.app import ADMIN_TOKEN
from tests.support.server import Server, eventually
from tests.support.upstream import Upstream

MANUAL = (Path(__file__).parents[2] / "docs/python.md").read_text()


class Scripted(Upstream):
    """Stands in for Errata: every route takes the next reply of the script."""

    def reply_to(self, request):
        return super().reply_to(replace(request, path="/v1/chat/completions"))


@pytest.fixture
def scripted():
    server = Scripted()
    yield server
    server.stop()


@pytest.fixture(scope="package")
def model():
    upstream = Upstream()
    yield upstream
    upstream.stop()


@pytest.fixture(scope="package")
def server(tmp_path_factory, model):
    """As on a laptop: the admin token is in the data folder, and the local page's changes need no review."""
    folder = tmp_path_factory.mktemp("client")
    (folder / "no-docs").mkdir()
    (folder / "data").mkdir()
    (folder / "data/admin-token").write_text(ADMIN_TOKEN)
    server = Server(folder, [], {"docs_dir": folder / "no-docs", "admin_token": None} | model.settings).start()
    yield server
    server.stop(kill=True)


@pytest.fixture
def admin(server):
    return Client(server.url, ADMIN_TOKEN, space=uuid4().hex)


@pytest.fixture
def key(admin):
    return admin.post("/api/keys", {"name": "shop"})["key"]


@pytest.fixture
def client(server, key):
    return Client(server.url, key)


@pytest.fixture
def wait_for_index(admin):
    return lambda: eventually(lambda: not admin.get("/api/corrections/stats", days=1)["stats"]["index_backlog"])


@pytest.fixture
def make_memo(client, admin, wait_for_index):
    def make(question, answer):
        client.vote(client.record(question, answer, shared=True).answer_id, "up", user="pat")
        wait_for_index()
        for item in admin.items("/api/review", kind="memo"):
            admin.post(f"/api/review/{item['id']}/approve")
        wait_for_index()

    return make


@pytest.fixture
def examples():
    return lambda language: re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)
