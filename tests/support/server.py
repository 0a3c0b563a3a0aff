"""A pytest plugin: `errata serve` as a process of its own, and the `errata` command pointed at it.

server = start_server("--docs", folder, moderation="review")   # keywords are settings
server.cli("ask", "Q?", "--json").stdout
"""

import os
import re
import subprocess
import sys
import time

import pytest
import urllib3

from tests.support.app import ADMIN_TOKEN

ERRATA = [sys.executable, "-m", "errata_cli"]
PATIENCE_SECONDS = 120


def eventually(check):
    """Wait for `check` to return something true, and return that."""
    give_up = time.monotonic() + PATIENCE_SECONDS
    while not (result := check()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.05)
    return result


def environment(**settings):
    return os.environ | {f"ERRATA_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


def run_errata(*arguments, **settings):
    command = [*ERRATA, *map(str, arguments)]
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True, timeout=600)


class Server:
    def __init__(self, folder, arguments, settings, command=ERRATA):
        folder.mkdir(parents=True, exist_ok=True)
        self.data, self.log = folder / "data", folder / "server.log"
        self.settings = {"admin_token": ADMIN_TOKEN, "data_dir": self.data, "rate_limit_per_minute": 0} | settings
        self.command = [*command, "serve", "--port", "0", *map(str, arguments)]
        self.http = urllib3.PoolManager(maxsize=64, retries=False, timeout=PATIENCE_SECONDS)

    def start(self):
        with self.log.open("w") as log:
            env = environment(**self.settings)
            self.process = subprocess.Popen(self.command, env=env, stdout=log, stderr=log, cwd=self.log.parent)

        def announced():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"serving at (\S+)", self.log.read_text())

        self.url = eventually(announced)[1]
        return self

    def stop(self, *, kill=False):
        self.process.kill() if kill else self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)

    def send(self, method, path, body=None, token=ADMIN_TOKEN):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return self.http.request(method, self.url + path, json=body, headers=headers)

    def call(self, method, path, body=None, token=ADMIN_TOKEN):
        response = self.send(method, path, body, token)
        assert response.status == 200, response.data
        return response.json()

    def cli(self, *arguments):
        return run_errata(*arguments, url=self.url, admin_token=self.settings["admin_token"], data_dir=self.data)

    def wait_for_index(self, token=ADMIN_TOKEN):
        eventually(
            lambda: self.call("GET", "/api/corrections/stats?days=1", token=token)["stats"]["index_backlog"] == 0
        )


@pytest.fixture
def start_server(tmp_path):
    servers = []

    def start(*arguments, **settings):
        # An empty folder spares each test the embedding of the manual.
        (tmp_path / "no-docs").mkdir(exist_ok=True)
        settings = {"docs_dir": tmp_path / "no-docs"} | settings
        servers.append(Server(tmp_path / f"server-{len(servers)}", arguments, settings))
        return servers[-1].start()

    yield start
    for server in servers:
        server.stop(kill=True)
