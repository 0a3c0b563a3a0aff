"""The OpenAPI document, made from the routes and their models."""

import inspect
import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from errata import VERSION
from errata.access.callers import SPACE_PATTERN
from errata_functions.http.fields import ID_PATTERN, Reply
from errata_functions.http.routes import Route

_SECURITY: dict[str, list[dict[str, list[str]]]] = {
    "open": [],
    "anyone": [{}, {"appKey": []}, {"adminToken": []}],
    "app": [{"appKey": []}, {"adminToken": []}],
    "admin": [{"adminToken": []}],
}
_MODES: dict[str, JsonSchemaMode] = {"body": "validation", "return": "serialization"}


class ErrorDetails(Reply):
    code: str
    message: str


class Error(Reply):
    error: ErrorDetails


def document(routes: Sequence[Route]) -> dict[str, Any]:
    models = [(model, mode) for route in routes for role, mode in _MODES.items() if (model := _model(route, role))]
    references, definitions = models_json_schema(
        [*dict.fromkeys(models), (Error, "serialization")], ref_template="#/components/schemas/{model}"
    )

    def content(model: type[BaseModel] | None, mode: JsonSchemaMode) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": references[model, mode]}}} if model else {}

    paths: dict[str, dict[str, Any]] = {}
    for route in sorted(routes, key=lambda route: route.path):
        summary, _, description = (inspect.getdoc(route.function) or "").partition("\n\n")
        operation = {
            "operationId": route.function.__name__,
            "summary": summary,
            "description": description,
            "tags": [route.function.__module__.rpartition(".")[2]],
            "security": _SECURITY[route.access],
            "parameters": _parameters(route),
            "responses": {
                "200": {"description": "Done", **content(_model(route, "return"), "serialization")},
                "default": {"description": "An error that names its cause", **content(Error, "serialization")},
            },
        }
        if body := _model(route, "body"):
            required = any(field.is_required() for field in body.model_fields.values())
            operation["requestBody"] = {"required": required, **content(body, "validation")}
        paths.setdefault(route.path, {})[route.method.lower()] = operation
    bearer = {"type": "http", "scheme": "bearer"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Errata", "version": VERSION, "description": "Requests also accept camelCase field names."},
        "paths": paths,
        "components": {"schemas": definitions["$defs"], "securitySchemes": {"appKey": bearer, "adminToken": bearer}},
    }


def _model(route: Route, role: str) -> type[BaseModel] | None:
    annotation = route.types.get(role)
    return annotation if inspect.isclass(annotation) and issubclass(annotation, BaseModel) else None


def _parameters(route: Route) -> list[dict[str, Any]]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "pattern": ID_PATTERN}}
        for name in re.findall(r"\{(\w+)\}", route.path)
    ]
    if query := _model(route, "query"):
        schema = query.model_json_schema()
        parameters += [
            {"name": name, "in": "query", "required": name in schema.get("required", ()), "schema": field}
            for name, field in schema["properties"].items()
        ]
    if route.access != "open":
        space = {"type": "string", "pattern": SPACE_PATTERN}
        parameters.append({"name": "space", "in": "query", "description": "For the admin only.", "schema": space})
    return parameters
