"""Bad input on every route gets a problem document that names the field, and changes nothing."""

import json
import random
from functools import reduce
from itertools import islice, product

import pytest

from memoryapp.common import limits
from memoryapp.project.api_urls import ROUTES
from tests.api.openapi import body_shape, faults, operation, places
from tests.api.routes import TABLE
from tests.support.checks import database, rolled_back, writes

WITH_BODY = [row for row in TABLE if row.body]
PRIVATE = "zebra-crossing"

UNSTORABLE = [f"{PRIVATE}\x00", f"{PRIVATE}\ud800", 10**400, float("nan"), float("inf"), {"a\x00": 1}]
WRONG_TYPES = [None, True, 7, 1.5, PRIVATE, [], [[]], {"a": 1}]
EDGES = [
    "",
    " \n",
    "x" * 32_001,
    -1,
    2**63,
    "0001-01-01T00:00:00+23:59",
    "2030-02-30T00:00:00Z",
    "http://[",
    "a@\u212a",
]
DEEP = reduce(lambda inner, _: [inner], range(40), [])

NOT_AN_OBJECT = [
    *(b"{", b"text=hello", b"{'text': 1}", b"{} {}", b"[]", b"null", b"7", b'"text"', b"\x00"),
    *(b'{"text": "\xff"}', b'{"text": "\xed\xa0\x80"}', b'{"text": "\\x"}'),
    *(b"[" * 100_000, b'{"a":' * 5000 + b"1" + b"}" * 5000, b'{"limit": ' + b"9" * 5000 + b"}"),
]
NOT_JSON = ["application/x-www-form-urlencoded", "multipart/form-data", "text/plain; charset=nonsense", ";;="]
IN_A_URL = [
    "%00",
    "%FF",
    "%ED%A0%80",
    "%0A",
    "%20",
    "-1",
    "9" * 5000,
    "x" * 3000,
    "9999-12-31",
    "'%22%25",
    "a:b",
    "%E7%88%AC",
]


@pytest.fixture
def caller_of(admin, alice, app):
    """Someone who may call the route, so that the input is the only fault."""
    admin.put("/people/alice", role="admin")
    return lambda row: alice if "admin" in row.allowed else app.acting_for("alice")


@pytest.fixture
def attempt(things, caller_of):
    """Make a request and undo it. Returns its problem document, checked, or None if it was taken."""
    before = database()

    def attempt(row, *, url=None, body=None, headers=None, **options):
        caller = caller_of(row).with_headers(headers) if headers else caller_of(row)
        with rolled_back(), writes() as written:
            sent = row.example(things) if body is None else body
            response = caller.send(row.method, url or row.url(things), sent, **options)
            if response.status_code < 300:
                return None
            assert not written or database() == before
        problem = response.json()
        assert response["Content-Type"] == "application/problem+json"
        assert 400 <= response.status_code == problem["status"] < 500
        assert all(problem[name] for name in ("type", "title", "code", "detail"))
        return problem

    return attempt


def with_value(body, path, value):
    if not path:
        return value
    if path[0] == 0:
        return [with_value(body[0] if body else None, path[1:], value)]
    return (body or {}) | {path[0]: with_value((body or {}).get(path[0]), path[1:], value)}


def names(problem, path):
    dotted = ".".join(map(str, path))
    return any(each["field"].startswith(dotted) for each in [problem, *problem.get("errors", [])])


def deck(values):
    """Dealt across the fields of all routes, so that each value meets many fields without meeting every one."""
    seeded = random.Random(0)
    while True:
        yield from seeded.sample(values, len(values))


@pytest.mark.long
def test_any_value_in_any_field(attempt, schema, things):
    """What the schema rules out is refused by name. The rest may be taken or refused, but never crashes."""
    decks = deck(UNSTORABLE), deck(WRONG_TYPES[1:]), deck(EDGES)
    for row in WITH_BODY:
        example = row.example(things)
        for path, shape in places(schema, body_shape(schema, row)):
            if path == ("response",):
                # A provider's reply is taken whatever it is, and judged afterwards.
                for value in [*UNSTORABLE, *WRONG_TYPES, DEEP]:
                    assert attempt(row, body={"response": value}) is None
                continue
            if path[0] == "messages":
                # A chat never fails on what was said in it, so any text may be taken. Nothing may crash.
                for value in [*UNSTORABLE, *WRONG_TYPES, *EDGES, DEEP]:
                    problem = attempt(row, body=with_value(example, path, value))
                    assert not problem or (names(problem, path[:1]) and PRIVATE not in json.dumps(problem)), path
                continue
            unstorable = next(decks[0])
            for value in [unstorable, None, *islice(decks[1], 3), *islice(decks[2], 3)]:
                problem = attempt(row, body=with_value(example, path, value))
                if value is unstorable or faults(schema, shape, value):
                    case = (str(row), path, value, problem)
                    assert problem and problem["status"] in (400, 413) and names(problem, path), case
                    assert PRIVATE not in json.dumps(problem), case
            assert attempt(row, body=with_value(example, path, DEEP))["field"] == path[0], str(row)


def test_a_body_that_is_not_the_right_json_object(attempt, things):
    bodies, too_large = deck(NOT_AN_OBJECT), b"{}" + b" " * limits.BODY_BYTES
    for row in (row for row in TABLE if row.method not in ("GET", "DELETE") and not row.form):
        for body in islice(bodies, 4):
            problem = attempt(row, body=body)
            assert problem and problem["status"] in (400, 413) and problem["field"], (str(row), body[:30])
        problem = attempt(row, body=(row.example(things) or {}) | {"colour": "red"})
        assert problem and (problem["status"], problem["field"]) == (400, "colour"), str(row)
        assert attempt(row, body={"\ud800\x00" * 1000: 1})["status"] == 400, str(row)
        assert attempt(row, body=too_large)["code"] == "too_large", str(row)


def test_an_empty_body_names_a_missing_field(attempt, schema, things):
    for row in WITH_BODY:
        if faults(schema, body_shape(schema, row), {}):
            assert attempt(row, body=b"")["field"] in {"body", *row.example(things)}, str(row)


def test_a_form_is_refused(attempt):
    for row, content_type in product(WITH_BODY, NOT_JSON):
        assert attempt(row, body=b"purpose=release&text=Hi", content_type=content_type)["status"] in (400, 415)


@pytest.mark.long
def test_a_bad_part_of_a_path(attempt, things):
    for row in (row for row in TABLE if "{" in row.path):
        for part in IN_A_URL:
            parts = dict.fromkeys(("id", "handle", "purpose", "key", "name", "conversation"), part)
            problem = attempt(row, url=row.url(things, **parts))
            if row.id or part in ("%00", "%0A", "%20", "x" * 3000):
                assert problem and problem["status"] in (400, 404, 413), (str(row), part)


def test_a_handle_that_is_not_utf_8_makes_nobody(admin):
    assert admin.send("PUT", "/people/%FF", {}).status_code < 500
    assert "\ufffd" not in repr(admin.get("/people"))


@pytest.mark.long
def test_a_bad_query_string(attempt, schema, things):
    values, too_many = deck(IN_A_URL[1:]), {f"a{number}": 1 for number in range(1500)}
    for row in TABLE:
        for name in (each["name"] for each in operation(schema, row).get("parameters", []) if each["in"] == "query"):
            for value in ["%00", *islice(values, 4)]:
                problem = attempt(row, url=row.url(things, {name: value}))
                # A well-formed purpose need not exist, or hold the document.
                absent = (
                    problem
                    and (problem["status"], name) == (404, "purpose")
                    and row.path in ("/documents/{key}", "/export")
                )
                if (problem and not absent) or value == "%00":
                    # A parameter that is a list names its bad item.
                    assert problem and problem.get("field") in (name, f"{name}.0"), (str(row), name, value, problem)
        assert attempt(row, url=row.url(things, too_many)), str(row)


def test_an_unknown_parameter_is_refused_by_name(attempt, things):
    for row in TABLE:
        problem = attempt(row, url=row.url(things, {"colour": "red"}))
        assert problem and (problem["status"], problem["field"]) == (400, "colour"), str(row)


def test_a_repeated_parameter_is_not_half_ignored(alice):
    assert alice.send("GET", "/records?kind=report&kind=summary").json().get("field") == "kind"


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Authorization", ["", "Bearer", "Bearer ", "Bearer a b", "Basic YTpi", "Bearer wk_none", "Bearer é\xff\x00"]),
        ("X-On-Behalf-Of", ["", "%20", "%00", "%FF", "%ED%A0%80", "a%0Ab", "x" * 256]),
        ("Idempotency-Key", ["x" * 5000]),
    ],
)
def test_a_bad_header(header, values, attempt, app):
    dealt = deck(values)
    replayable = {str(route) for route in ROUTES if route.method == "POST" and route.replayable}
    for row in (row for row in TABLE if header != "Idempotency-Key" or str(row) in replayable):
        for value in islice(dealt, min(2, len(values))):
            problem = attempt(row, headers=app.acting_for("alice").headers | {header: value})
            assert problem, (str(row), value)
            assert problem["status"] == 401 if header == "Authorization" else problem["field"] == header


def test_an_odd_accept_header_still_gets_json(alice):
    for accept in ("text/html", ";;=", "application/json; indent=x"):
        assert alice.with_headers({"Accept": accept}).send("GET", "/records").json()


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [("GET", "/nothing", 404), ("GET", "/records/", 404), ("GET", "/", 404), ("PUT", "/records", 405)],
)
def test_an_unknown_route_or_method_gets_a_problem_document(alice, method, path, status):
    response = alice.send(method, path)
    assert (response.status_code, response["Content-Type"]) == (status, "application/problem+json")
