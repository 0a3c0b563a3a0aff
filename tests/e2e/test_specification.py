"""schemathesis makes requests, valid and not, from the served OpenAPI document."""

import subprocess
import sys
from pathlib import Path

from openapi_spec_validator import validate

from tests.support.app import ADMIN_TOKEN


def test_no_request_made_from_the_specification_gets_a_5xx_or_an_undescribed_reply(start_server, upstream, tmp_path):
    server = start_server(**upstream.settings)
    validate(server.call("GET", "/openapi.json"))
    command = [
        Path(sys.executable).with_name("schemathesis"),
        *("run", f"{server.url}/openapi.json", "--header", f"Authorization: Bearer {ADMIN_TOKEN}"),
        *("--checks", "not_a_server_error,response_schema_conformance", "--phases", "coverage,fuzzing"),
        *("--max-examples", "10", "--seed", "1", "--suppress-health-check", "all", "--no-color"),
        *("--exclude-operation-id", "create_webhook"),  # it would look up, and then call, made-up hosts
    ]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stdout[-8_000:] + result.stderr
    assert server.log.read_text().count('"status":200') > 100
