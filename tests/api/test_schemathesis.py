"""Schemathesis makes up requests from the served schema, in process. WELLKEPT_FUZZ_EXAMPLES makes the run longer."""

import os
import random
import re
from collections import Counter
from contextlib import contextmanager

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from hypothesis import HealthCheck, settings

from memoryapp.api.reading import ON_BEHALF_OF
from tests.api.checks import rolled_back
from tests.api.routes import TABLE
from tests.support.webhooks import HOOK

LONG = int(os.environ.get("WELLKEPT_FUZZ_EXAMPLES") or 0)
ROWS = {f"{row.method} /api/v1{row.path}": row for row in TABLE}
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
CONFIG = {
    "seed": 0,
    "generation": {"max-examples": LONG or 3, "no-shrink": True, "database": "none", "with-security-parameters": False},
    "phases": {"examples": {"enabled": False}, "coverage": {"enabled": bool(LONG)}},
    "checks": {
        # A schema cannot say that a summary needs parents, or that a cursor must be one that was given out.
        "positive_data_acceptance": {"enabled": False},
        "negative_data_rejection": {"expected-statuses": ["4xx"]},
    },
}


@contextmanager
def one_connection():
    """As Django's test client does, so that the test's transaction outlives a request."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.fixture
def api(schema, settings):
    """No job runs here, so no webhook is delivered, and `things` has put the stubbed resolver in place."""
    settings.EMBEDDING_MODEL = "none"
    for operation in (each for path in schema["paths"].values() for each in path.values()):
        # A made-up person would own nothing. test_bad_input.py tries this header on every route.
        operation["parameters"] = [each for each in operation["parameters"] if each["name"] != ON_BEHALF_OF]
    loaded = schemathesis.openapi.from_dict(schema, config=schemathesis.Config.from_dict(CONFIG))
    loaded.app = WSGIHandler()
    with one_connection():
        yield loaded


@pytest.fixture
def headers_for(things, admin, alice):
    admin.put("/people/alice", role="admin")
    admin.put("/people/alice", groups=["hr"])
    application = admin.new_key("app", default_purpose="release").acting_for("alice")
    person = alice.new_key("person", default_purpose="release")
    return lambda row: (person if "admin" in row.allowed else application).headers


@pytest.fixture
def statuses():
    """Made-up requests that were all turned away would prove little."""
    seen = Counter()
    yield seen
    print(f"\n{seen.total():,} requests, by status: {dict(sorted(seen.items()))}")
    assert sum(count for status, count in seen.items() if status < 300) > seen.total() / 10


def real(value, name, things):
    """The value, with well-formed ids and names swapped for those of real things. What is malformed stays so."""
    if isinstance(value, dict):
        return {inner: real(each, inner, things) for inner, each in value.items()}
    if isinstance(value, list):
        return [real(each, name, things) for each in value]
    if isinstance(value, str) and UUID.fullmatch(value):
        return getattr(things, {"follows": "approved"}.get(name, name.removesuffix("s")), things.record)
    if isinstance(value, str) and SLUG.fullmatch(value) and name in ("purpose", "policy"):
        return "release"
    if name in ("expected_version", "version") and type(value) is int and 0 < value < 10**9:
        return 1
    return value


def aim(case, row, things):
    parts = {"id": row.id and getattr(things, row.id), "handle": "bob", "key": "manual", "conversation": "chat-1"}
    if not case.meta.generation.mode.is_negative:
        case.path_parameters = {name: parts.get(name, "release") for name in case.path_parameters}
        if isinstance(case.body, dict) and case.body.get("url"):
            case.body = case.body | {"url": f"{HOOK}?{case.body['url']}"[:2000]}
    elif UUID.fullmatch(str(case.path_parameters.get("id"))):
        case.path_parameters = {"id": parts["id"]}
    case.query, case.body = real(case.query, "", things), real(case.body, "", things)


@schemathesis.pytest.from_fixture("api").parametrize()
@settings(deadline=None, suppress_health_check=list(HealthCheck))
def test_no_request_crashes_or_strays_from_the_schema(case, things, headers_for, statuses):
    row = ROWS[case.operation.label]
    if random.Random(statuses.total()).random() < 0.8:
        aim(case, row, things)
    with rolled_back():
        statuses[case.call_and_validate(headers=headers_for(row)).status_code] += 1
