"""The real OpenSearch node that the tests share."""

import os

import urllib3

from tests.support.needs import missing

HTTP = urllib3.PoolManager(maxsize=16, retries=False, timeout=60)


def node_url():
    url = os.environ.get("ERRATA_TEST_OPENSEARCH_URL")
    if not url:
        missing("set ERRATA_TEST_OPENSEARCH_URL to an OpenSearch node with the k-NN plugin")
    return url.rstrip("/")


def wipe(url, prefix):
    response = HTTP.request("DELETE", f"{url}/{prefix}-*")
    assert response.status == 200, response.data
