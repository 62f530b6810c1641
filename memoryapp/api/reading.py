"""Reading a request: who sent it, and its path, query and body."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote_to_bytes
from uuid import UUID

from django.core.exceptions import BadRequest, SuspiciousOperation, TooManyFieldsSent
from django.http.multipartparser import MultiPartParserError
from django.utils import timezone
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from accounts import keys
from accounts.actor import Actor
from accounts.errors import Invalid, NotFound, Problem, TooLarge, Unauthenticated
from accounts.inputs import Handle, parse
from accounts.tokens import token_in
from memoryapp.api.routing import Route
from memoryapp.common import limits
from memoryapp.common.fields import PurposeName

ON_BEHALF_OF = "X-On-Behalf-Of"


class KeyAuthentication(BaseAuthentication):
    """Keys only. A browser's sign-in never reaches the API, so it needs no CSRF check."""

    def authenticate(self, request: Request) -> tuple[None, Actor]:
        if not (token := token_in(request.headers.get("Authorization", ""))):
            raise Unauthenticated("Send a key in the header Authorization: Bearer KEY.")
        named = request.headers.get(ON_BEHALF_OF)
        handle = None if named is None else _handle_in(named)
        return None, keys.authenticate(token=token, on_behalf_of=handle, now=timezone.now())


def _handle_in(header: str) -> str:
    try:
        return _name(unquote_to_bytes(header.encode("latin-1")).decode(), ON_BEHALF_OF)
    except UnicodeError:
        raise Invalid(f"{ON_BEHALF_OF}: Percent-encode the handle as UTF-8.", field=ON_BEHALF_OF) from None


def _name(text: str, field: str) -> str:
    try:
        return parse(Handle, {"handle": text}).handle
    except Problem as problem:
        raise type(problem)(field + problem.detail.removeprefix("handle"), field=field) from None


def arguments(route: Route, request: Request, path: Mapping[str, str], raw_body: bytes) -> dict[str, Any]:
    """Parse the handler's arguments. A route that takes no query or no body refuses any field of one."""
    found: dict[str, Any] = {name: _part(route, name, text) for name, text in path.items()}
    found["query"] = parse(route.query, _query(request))
    if route.takes_file:
        # A form has no null: a field that was left empty is not given.
        fields = {name: text for name, text in request._request.POST.items() if text}
        found |= {"body": parse(route.body, fields), "file": request._request.FILES["file"]}
    else:
        found["body"] = parse(route.body, _json(raw_body))
    return {name: value for name, value in found.items() if name in route.hints}


def _part(route: Route, name: str, text: str) -> UUID | str:
    if route.hints[name] is UUID:
        try:
            return UUID(text)
        except ValueError:
            raise NotFound("id") from None
    if name == "purpose":
        return parse(PurposeName, {name: text}).purpose
    # The server has already put this character in place of bytes that were not UTF-8.
    if "\ufffd" in text:
        raise Invalid(f"{name}: Percent-encode it as UTF-8.", field=name)
    return _name(text, name)


def _query(request: Request) -> dict[str, str]:
    if not request._request.META.get("QUERY_STRING"):
        return {}
    try:
        given = dict(request.query_params.lists())
    except TooManyFieldsSent:
        raise TooLarge("query: There are too many parameters.", field="query") from None
    if repeated := [name[:100] for name, values in given.items() if len(values) > 1]:
        raise Invalid(f"{repeated[0]}: Give this parameter once.", field=repeated[0])
    return {name: values[0] for name, values in given.items()}


def raw_body(request: Request) -> bytes:
    body: bytes = request._request.read(limits.BODY_BYTES + 1)
    if len(body) > limits.BODY_BYTES:
        raise TooLarge(f"body: A request holds at most {limits.BODY_BYTES:,} bytes.", field="body")
    return body


def form_digest(request: Request) -> bytes:
    """Read a multipart form with one file, and return what tells it from any other."""
    length = request.headers.get("Content-Length", "")
    if length.isdecimal() and int(length[:20]) > limits.IMPORT_BYTES + limits.BODY_BYTES:
        raise TooLarge(f"file: A file holds at most {limits.IMPORT_BYTES:,} bytes.", field="file")
    if "Transfer-Encoding" in request.headers and length.isdecimal() and int(length[:20]) > limits.BODY_BYTES:
        raise TooLarge(f"file: Past {limits.BODY_BYTES:,} bytes, send a Content-Length and not chunks.", field="file")
    try:
        fields, files = request._request.POST, request._request.FILES
    except (MultiPartParserError, SuspiciousOperation, BadRequest):
        raise Invalid("body: This is not a multipart form that can be read.", field="body") from None
    if list(files) != ["file"] or len(files.getlist("file")) > 1:
        raise Invalid("file: Send a multipart form with one file, named file.", field="file")
    digest = hashlib.sha256(repr(sorted(fields.items())).encode())
    for chunk in files.getlist("file")[0].chunks():
        digest.update(chunk)
    return digest.digest()


def _json(body: bytes) -> object:
    try:
        return json.loads(body or b"{}")
    except json.JSONDecodeError as error:
        raise Invalid(f"body: This is not JSON. {error.msg} at character {error.pos}.", field="body") from None
    except ValueError:
        raise Invalid("body: This is not UTF-8, or holds a number that is too long.", field="body") from None
    except RecursionError:
        raise TooLarge("body: This is nested too deeply.", field="body") from None
