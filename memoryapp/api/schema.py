"""The OpenAPI schema, made from the annotations that validate requests, and the page that shows it."""

import inspect
import re
from functools import cache
from http import HTTPStatus
from types import NoneType
from typing import Any, NotRequired
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from drf_spectacular.openapi import AutoSchema
from pydantic import TypeAdapter
from typing_extensions import TypedDict

from accounts.inputs import Name, Slug
from accounts.signin.middleware import CONTENT_SECURITY_POLICY
from memoryapp.api import examples, idempotency, reading
from memoryapp.api.routing import ROUTES, Download, Route
from memoryapp.api.views import PROBLEM_JSON

Json = dict[str, Any]
PROBLEMS = {"4XX": "Refused", "503": "Unavailable just now", "507": "The disk is full"}
HEADERS = {
    reading.ON_BEHALF_OF: "For an app key: the percent-encoded handle of the person that it acts for.",
    idempotency.HEADER: "Send the same request again under this key, within 24 hours, and it is done only once.",
}


class Problem(TypedDict):
    """An RFC 9457 problem document. `code` is stable; `detail` is for people."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    field: NotRequired[str]


@cache
def _shapes() -> tuple[dict[Any, Json], Json]:
    """Return the schema of every type that a route names, and the components that those refer to."""
    types = dict.fromkeys([Problem, *(shape for r in ROUTES for shape in (r.body, r.query, *r.answers.values()))])
    types.pop(Download, None)
    schemas, definitions = TypeAdapter.json_schemas(
        [(shape, "validation", TypeAdapter(shape)) for shape in types], ref_template="#/components/schemas/{model}"
    )
    return {shape: schema for (shape, _), schema in schemas.items()}, definitions["$defs"]


def _content(shape: Any, media_type: str = "application/json") -> Json:
    if shape is Download:
        return {
            "content": {
                kind: {"schema": {}} for kind in ("application/json", "text/csv", "text/markdown", "text/plain")
            }
        }
    return {} if shape is NoneType else {"content": {media_type: {"schema": _shapes()[0][shape]}}}


def _body(route: Route) -> Json:
    example = examples.BODIES.get(str(route), {})
    if not route.takes_file:
        return {"content": {"application/json": {"schema": _shapes()[0][route.body], "example": example}}}
    fields = _shapes()[1][route.body.__name__]
    # Swagger UI makes up a value for each field of a form that has neither an example nor a default.
    properties = {
        name: field | ({"examples": [example.get(name, "")]} if field.get("default") is None else {})
        for name, field in fields["properties"].items()
    }
    form = fields | {"properties": properties | {"file": {"type": "string", "format": "binary"}}, "required": ["file"]}
    return {"content": {"multipart/form-data": {"schema": form}}}


def _parameters(route: Route) -> list[Json]:
    parameters: list[Json] = [
        {"name": name, "in": "path", "required": True, "schema": _path_schema(route, name)}
        for name in re.findall(r"{(\w+)}", route.path)
    ]
    query = _shapes()[1][_shapes()[0][route.query]["$ref"].rpartition("/")[2]]
    for name, schema in query.get("properties", {}).items():
        # A query string has no null: an optional parameter is left out.
        options = [option for option in schema.get("anyOf", [schema]) if option.get("type") != "null"]
        described = {"description": schema["description"]} if "description" in schema else {}
        required = name in query.get("required", [])
        parameters.append({"name": name, "in": "query", "required": required, "schema": options[0], **described})
    for parameter in parameters:
        name = parameter["name"]
        if (parameter["required"] or name == "purpose") and name in examples.PARAMETERS:
            parameter["example"] = examples.PARAMETERS[name]
    for name, description in HEADERS.items():
        if name != idempotency.HEADER or route.replayable:
            longest = {"maxLength": idempotency.LONGEST_KEY} if name == idempotency.HEADER else {}
            text = {"type": "string", "minLength": 1, **longest}
            parameters.append({"name": name, "in": "header", "description": description, "schema": text})
    return parameters


def _path_schema(route: Route, name: str) -> Json:
    text = Slug if name in ("purpose", "name") else Name
    return TypeAdapter(UUID if route.hints[name] is UUID else text).json_schema()


class Schema(AutoSchema):
    def get_operation(self, path: str, path_regex: str, path_prefix: str, method: str, registry: Any) -> Json | None:
        route: Route | None = getattr(self.view, "routes", {}).get(method)
        if route is None:
            return None
        summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n")
        responses = {
            str(status): {"description": HTTPStatus(status).phrase, **({} if status == 204 else _content(shape))}
            for status, shape in route.answers.items()
        }
        problems = {
            status: {"description": what, **_content(Problem, PROBLEM_JSON)} for status, what in PROBLEMS.items()
        }
        return {
            "operationId": route.handler.__name__,
            "tags": [examples.START if str(route) in examples.FIRST_ROUTES else route.tag],
            "summary": summary,
            "description": description.strip(),
            "security": [{"key": []}],
            "parameters": _parameters(route),
            **({"requestBody": {"required": True, **_body(route)}} if "body" in route.hints else {}),
            "responses": responses | problems,
        }


def add_components(result: Json, **_: Any) -> Json:
    """Finish the schema: its shapes, its introduction, and an order that begins with remembering and recalling."""
    key = {"type": "http", "scheme": "bearer", "description": "Make a key in the panel, under Keys."}
    first = [f"/api/v1{name.partition(' ')[2]}" for name in examples.FIRST_ROUTES]
    tags = dict.fromkeys([*examples.FIRST_TAGS, *sorted({route.tag for route in ROUTES})])
    return result | {
        "info": result["info"] | {"description": examples.INTRODUCTION.format(keys=reverse("panel:keys"))},
        "tags": [{"name": tag} for tag in tags],
        "paths": {path: result["paths"][path] for path in [*first, *result["paths"]]},
        "components": {"schemas": _shapes()[1], "securitySchemes": {"key": key}},
    }


def reference_page(request: HttpRequest) -> HttpResponse:
    # Swagger UI draws its icons from data: addresses, and styles some elements inline.
    policy = f"{CONTENT_SECURITY_POLICY}; img-src 'self' data:; style-src 'self' 'unsafe-inline'"
    return HttpResponse(render_to_string("api/reference.html"), headers={"Content-Security-Policy": policy})
