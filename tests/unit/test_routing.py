import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from errata.errors import Conflict
from errata.settings import Settings
from errata.wiring import Wiring
from errata_cli.server.gateway import http_event
from errata_functions.app import Api
from errata_functions.http.routes import Response, Route


def route(path, method="GET"):
    def reply(**given):
        return Response(200, "text/plain", json.dumps([path, given]))

    def of_one(call, id: str):
        return reply(id=id)

    return Route(method, path, "open", of_one if "{id}" in path else lambda call: reply())


def send(function, path, method="GET", stage="$default"):
    event = http_event(method, path, "", [], b"", "127.0.0.1")
    event["requestContext"]["stage"] = stage
    return function(event, None)


def function_of(*routes):
    return Api(routes).using(Wiring(Settings()))


@pytest.mark.parametrize(
    ("stage", "path", "reached"),
    [
        ("$default", "/items/a.b", ["/items/{id}", {"id": "a.b"}]),
        ("$default", "/items/stats", ["/items/stats", {}]),
        ("prod", "/prod/items/7", ["/items/{id}", {"id": "7"}]),
        ("prod", "/prod", ["/", {}]),
        ("it", "/items/7", ["/items/{id}", {"id": "7"}]),
    ],
)
def test_a_request_reaches_its_route_on_any_stage(stage, path, reached):
    function = function_of(route("/"), route("/items/{id}"), route("/items/stats"))
    assert json.loads(send(function, path, stage=stage)["body"]) == reached


@pytest.mark.parametrize("path", ["/items", "/items/", "/items/7/", "/items/7/8", "/items/{id}", '/items/"'])
def test_any_other_path_is_not_found(path):
    assert send(function_of(route("/items/{id}")), path)["statusCode"] == 404


def test_another_method_is_told_which_are_allowed():
    refusal = send(function_of(route("/a"), route("/a", "POST")), "/a", "DELETE")
    assert (refusal["statusCode"], refusal["headers"]["Allow"]) == (405, "GET, POST")


def test_requests_in_flight_together_each_keep_their_own_event_and_route():
    together = threading.Barrier(8, timeout=30)

    def refuse(call, id):
        together.wait()
        raise Conflict(f"{id} {call.event.path}")

    function = function_of(
        Route("GET", "/0/{id}", "open", refuse), Route("GET", "/1/{id}", "open", refuse, openai_errors=True)
    )
    with ThreadPoolExecutor(8) as threads:
        replies = threads.map(lambda number: send(function, f"/{number % 2}/{number}"), range(8))
    errors = [json.loads(reply["body"])["error"] for reply in replies]
    assert [(e["message"], "type" in e) for e in errors] == [(f"{n} /{n % 2}/{n}", n % 2 == 1) for n in range(8)]
