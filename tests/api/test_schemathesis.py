"""Schemathesis makes up requests from the served schema, in process. WELLKEPT_FUZZ_EXAMPLES makes the run longer."""

import random
import re
import socket
from collections import Counter
from contextlib import contextmanager

import hypothesis
import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from hypothesis.internal.conjecture import providers

from memoryapp.api.reading import ON_BEHALF_OF
from tests.api.routes import TABLE
from tests.imports.damage import EXAMPLES
from tests.support.checks import rolled_back
from tests.support.options import SEED
from tests.support.webhooks import HOOK

pytestmark = pytest.mark.fuzz_api

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
CONFIG = {
    "generation": {"with-security-parameters": False},
    "analysis": {"constants": {"enabled": False}},
    "checks": {
        # A schema cannot say that a summary needs parents, or that a cursor must be one that was given out.
        "positive_data_acceptance": {"enabled": False},
        "negative_data_rejection": {"expected-statuses": ["4xx"]},
        # test_routes.py sends every route a missing key and each wrong kind.
        "ignored_auth": {"enabled": False},
    },
    # Schemathesis takes a broken picture for a broken request. Any bytes are a file, and its reader judges it.
    "operations": [
        {"include-name": upload, "checks": {"negative_data_rejection": {"enabled": False}}}
        for upload in ("POST /api/v1/imports", "POST /api/v1/documents/{key}")
    ],
}


@contextmanager
def one_connection():
    """As Django's test client does, so that the test's transaction outlives a request."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.fixture(autouse=True)
def keywords_only(settings):
    settings.EMBEDDING_MODEL = "none"


@pytest.fixture
def no_network(things, monkeypatch):
    """No job runs here, so nothing is delivered or asked of a model. `things` has stubbed the webhooks' resolver."""
    tried = []

    def refuse(*arguments, **_):
        tried.append(arguments)
        raise OSError

    for owner, name in [(socket, "getaddrinfo"), (socket, "gethostbyname"), (socket.socket, "connect")]:
        monkeypatch.setattr(owner, name, refuse)
    yield
    assert not tried


@pytest.fixture
def api(schema, no_network, monkeypatch):
    import schemathesis

    # Hypothesis would draw on the constants of every module loaded so far, so the requests would depend on test order.
    monkeypatch.setattr(providers, "_get_local_constants", providers.Constants)
    for operation in (each for path in schema["paths"].values() for each in path.values()):
        # A made-up person would own nothing. test_bad_input.py tries this header on every route.
        operation["parameters"] = [each for each in operation["parameters"] if each["name"] != ON_BEHALF_OF]
    loaded = schemathesis.openapi.from_dict(schema, config=schemathesis.Config.from_dict(CONFIG))
    loaded.app = WSGIHandler()
    return loaded


@pytest.fixture
def headers_for(things, admin, alice):
    admin.put("/people/alice", role="admin")
    admin.put("/people/alice", groups=["hr"])
    application = admin.new_key("app", default_purpose="release").acting_for("alice")
    person = alice.new_key("person", default_purpose="release")
    return lambda row: (person if "admin" in row.allowed else application).headers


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


def aim(case, row, things, seeded):
    """Point a made-up request at real things, so that it gets past the first refusal."""
    parts = {"id": row.id and getattr(things, row.id), "handle": "bob", "key": "manual", "conversation": "chat-1"}
    if not case.meta.generation.mode.is_negative:
        case.path_parameters = {name: parts.get(name, "release") for name in case.path_parameters}
        if isinstance(case.body, dict) and case.body.get("url"):
            case.body = case.body | {"url": f"{HOOK}?{case.body['url']}"[:2000]}
        if isinstance(case.body, dict) and row.body and seeded.random() < 0.7:
            # Of twenty made-up fields, one is nearly always refused, and would hide what the others do.
            few = dict(seeded.sample(list(case.body.items()), min(len(case.body), seeded.randint(1, 2))))
            case.body = row.body(things) | real(few, "", things)
            return
    elif UUID.fullmatch(str(case.path_parameters.get("id"))):
        case.path_parameters = {"id": parts["id"]}
    case.query, case.body = real(case.query, "", things), real(case.body, "", things)
    if row.query and not case.meta.generation.mode.is_negative:
        case.query = row.query


def fuzz(operation, mode, send):
    """Returns what went wrong, if anything did."""
    from schemathesis.core.failures import FailureGroup

    @hypothesis.seed(f"{operation.label} {SEED}")
    @hypothesis.settings(
        max_examples=EXAMPLES or 2,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(operation.as_strategy(mode))
    def run(case):
        try:
            send(case)
        except (FailureGroup, Exception) as error:  # noqa: BLE001 (the run goes on, and reports them all)
            faults.append(f"{operation.label}: {type(error).__name__}: {error}"[:2500])

    faults = []
    run()
    return faults[:2]


@pytest.mark.long
def test_no_request_crashes_or_strays_from_the_schema(api, things, headers_for):
    from schemathesis import GenerationMode

    statuses, faults, seeded = Counter(), [], random.Random(SEED)

    def send(case):
        if seeded.random() < 0.8:
            aim(case, row, things, seeded)
        with one_connection(), rolled_back():
            response = case.call(headers=headers_for(row))
            statuses[response.status_code] += 1
            case.validate_response(response)

    for row in TABLE:
        operation = api[f"/api/v1{row.path}"][row.method]
        can_be_wrong = operation.body or operation.query or operation.path_parameters
        for mode in [GenerationMode.POSITIVE, *([GenerationMode.NEGATIVE] if can_be_wrong else [])]:
            faults += fuzz(operation, mode, send)
    print(f"\n{statuses.total():,} requests to {len(TABLE)} operations, by status: {dict(sorted(statuses.items()))}")
    assert not faults, "\n\n".join(faults)
    # Made-up requests that were all turned away would prove little.
    assert sum(count for status, count in statuses.items() if status < 300) > statuses.total() / 5
