"""One exchange with the service, with its retries. Nothing here does I/O: a plan yields what its driver should do."""

import json
import random
from collections.abc import Generator
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeVar
from urllib.parse import quote
from uuid import UUID

import httpx

from wellkept.errors import ServerError, TimedOut, Unreachable, from_problem

T = TypeVar("T")

FIRST_WAIT_SECONDS = 0.25
LONGEST_WAIT_SECONDS = 60


@dataclass(frozen=True)
class Send:
    """Wait, then send. The driver answers with the response, or with the error that came in its place."""

    request: httpx.Request
    wait: float


Outcome = httpx.Response | httpx.RequestError
Plan = Generator[Send, Outcome, T]


def segment(value: object) -> str:
    """A value as one part of a path. Dots are encoded too, or a name such as ".." would lead to another route."""
    if value is None or value == "":
        raise ValueError("An id or a name in a path cannot be empty.")
    return quote(str(value), safe="").replace(".", "%2E")


def _as_json(value: object) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    raise TypeError(f"{type(value).__name__} cannot be sent as JSON.")


def encode(body: Any) -> bytes:
    return json.dumps(body, default=_as_json, allow_nan=False).encode()


def exchange(request: httpx.Request, retries: int, first_wait: float = 0) -> Plan[Any]:
    """The answer's JSON. Every attempt sends the same request, and so the same Idempotency-Key."""
    outcome = yield Send(request, first_wait)
    for attempt in range(retries):
        if (wait := _wait_before_retry(outcome, attempt)) is None:
            break
        outcome = yield Send(request, wait)
    if isinstance(outcome, httpx.RequestError):
        address = request.url.netloc.decode()
        error = TimedOut if isinstance(outcome, httpx.TimeoutException) else Unreachable
        raise error(f"Wellkept did not answer at {address} ({type(outcome).__name__}).") from outcome
    return _read(outcome)


def _wait_before_retry(outcome: Outcome, attempt: int) -> float | None:
    if isinstance(outcome, httpx.Response):
        if outcome.status_code != httpx.codes.TOO_MANY_REQUESTS and not outcome.is_server_error:
            return None
        if (asked := outcome.headers.get("Retry-After", "")).isdecimal():
            return int(asked) if int(asked) <= LONGEST_WAIT_SECONDS else None
    return min(FIRST_WAIT_SECONDS * 2**attempt, LONGEST_WAIT_SECONDS) * random.uniform(0.5, 1)


def _read(response: httpx.Response) -> Any:
    status = response.status_code
    if status == httpx.codes.NO_CONTENT:
        return None
    try:
        body = response.json()
    except ValueError:
        body = None
    if response.is_success and body is not None:
        return body
    if isinstance(body, dict) and isinstance(body.get("code"), str) and "detail" in body:
        raise from_problem(body | {"status": status})
    if response.is_server_error:
        raise ServerError(f"Wellkept, or a proxy before it, failed with HTTP {status}.", {"status": status})
    raise ServerError(f"The answer (HTTP {status}) is not Wellkept's JSON. Check the address.", {"status": status})
