import gc
import json

import pytest

from errata.settings import Settings
from errata.wiring import Wiring
from errata_cli.server.gateway import http_event
from errata_functions.http.function import HttpFunction
from errata_functions.http.responses import Response
from errata_functions.http.routes import Route
from errata_functions.loading import lasting_objects


def route(path, method="GET"):
    return Route(method, path, "open", lambda call, **given: Response(200, "text/plain", json.dumps([path, given])))


def send(function, path, method="GET", stage="$default"):
    event = http_event(method, path, "", [], b"", "127.0.0.1")
    event["requestContext"]["stage"] = stage
    return function(event, None)


def function_of(*routes, **options):
    return HttpFunction(routes, ports=lambda: Wiring(Settings()), **options)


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
    function = function_of(route("/"), route("/items/{id}"), on_demand=lambda: [route("/items/stats")])
    assert json.loads(send(function, path, stage=stage)["body"]) == reached


@pytest.mark.parametrize("path", ["/items", "/items/", "/items/7/", "/items/7/8", "/items/{id}", '/items/"'])
def test_any_other_path_is_not_found(path):
    assert send(function_of(route("/items/{id}")), path)["statusCode"] == 404


def test_routes_on_demand_load_only_when_the_others_do_not_answer():
    loads = []
    function = function_of(route("/a"), on_demand=lambda: loads.append(1) or [route("/a", "POST")])
    assert (send(function, "/a")["statusCode"], loads) == (200, [])
    refusal = send(function, "/a", "DELETE")
    assert (refusal["statusCode"], refusal["headers"]["Allow"]) == (405, "GET, POST")
    assert (send(function, "/a", "POST")["statusCode"], loads) == (200, [1])


def test_garbage_is_collected_again_after_a_failed_import():
    with pytest.raises(ImportError), lasting_objects():
        raise ImportError
    assert gc.isenabled()
