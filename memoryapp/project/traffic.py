"""What is noted of each request: an id, its route's pattern, its status and its time. Never its path or its caller."""

import logging
import re
import secrets
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from http import HTTPMethod
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics

Application = Callable[[Any, Any, Any], Awaitable[None]]
Handler = Callable[[HttpRequest], HttpResponse]

logger = logging.getLogger(__name__)

ID_HEADER = b"x-request-id"
# A proxy's id is taken only in a shape that leaves no room for words.
GIVEN_ID = re.compile(rb"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
UNMATCHED = "unmatched"
METHODS = frozenset(HTTPMethod)
BUCKETS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

disable_created_metrics()
TRAFFIC = CollectorRegistry()
ANSWERED = Counter("wellkept_requests", "Requests answered.", ["method", "route", "status"], registry=TRAFFIC)
SECONDS = Histogram(
    "wellkept_request_seconds", "Time to the last byte.", ["method", "route"], buckets=BUCKETS, registry=TRAFFIC
)


@dataclass(slots=True)
class RequestNote:
    id: str
    route: str = UNMATCHED
    status: int = 500


current: ContextVar[RequestNote | None] = ContextVar("request", default=None)


async def observe(application: Application, scope: Any, receive: Any, send: Any, route: str = UNMATCHED) -> None:
    """Run one request. Each has a task of its own, so its note ends with it."""
    note, started = RequestNote(_id_of(scope), route), time.perf_counter()
    current.set(note)

    async def send_with_id(message: dict[str, Any]) -> None:
        if message["type"] == "http.response.start":
            note.status = message["status"]
            message["headers"] = [*message.get("headers", ()), (ID_HEADER, note.id.encode())]
        await send(message)

    try:
        await application(scope, receive, send_with_id)
    finally:
        seconds, method = time.perf_counter() - started, known_method(scope["method"])
        ANSWERED.labels(method, note.route, note.status).inc()
        SECONDS.labels(method, note.route).observe(seconds)
        if logger.isEnabledFor(logging.INFO):
            fields = {"method": method, "route": note.route, "status": note.status, "ms": round(seconds * 1000, 2)}
            logger.info("Answered.", extra={"fields": fields})


def note_route(get_response: Handler) -> Handler:
    """Add the matched URL pattern, which only Django knows, to the request's note."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if note := current.get():
            note.route = route_of(request)
        return response

    return middleware


def route_of(request: HttpRequest) -> str:
    if request.resolver_match:
        return f"/{request.resolver_match.route}"
    return str(settings.STATIC_URL) if request.path_info.startswith(str(settings.STATIC_URL)) else UNMATCHED


def known_method(method: str | None) -> str:
    return str(method) if method in METHODS else "OTHER"


def _id_of(scope: Any) -> str:
    for name, value in scope["headers"]:
        if name == ID_HEADER and GIVEN_ID.fullmatch(value):
            return str(value.decode())
    return secrets.token_hex(16)
