"""The real OpenSearch node that the tests share."""

import json
import os

import urllib3

from tests.support.needs import missing

_HTTP = urllib3.PoolManager(maxsize=16, retries=False, timeout=60, headers={"Content-Type": "application/json"})


def node_url():
    url = os.environ.get("ERRATA_TEST_OPENSEARCH_URL")
    if not url:
        missing("set ERRATA_TEST_OPENSEARCH_URL to an OpenSearch node with the k-NN plugin")
    return url.rstrip("/")


def request(method, path, body=None):
    """Returns the status and the reply. A list is sent line by line."""
    lines = body if isinstance(body, list) else [body] if body else []
    response = _HTTP.request(
        method, node_url() + path, body="".join(json.dumps(line) + "\n" for line in lines).encode()
    )
    return response.status, response.json()


def wipe(prefix):
    status, reply = request("DELETE", f"/{prefix}-*")
    assert status == 200, reply
