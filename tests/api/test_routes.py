import pytest

from accounts.models import Person
from memoryapp.api.urls import ROUTES
from tests.api.checks import database, rolled_back, unknown_id
from tests.api.routes import CALLERS, TABLE, as_a_source_has_them

CODES = {400: "invalid", 401: "unauthenticated", 403: "forbidden", 404: "not_found"}
ROLES = CALLERS[:4]


def test_the_table_lists_every_route_once():
    assert sorted((row.method, row.path) for row in TABLE) == sorted((route.method, route.path) for route in ROUTES)


@pytest.mark.parametrize("row", TABLE, ids=str)
def test_who_may_call(row, things, alice, app, agent, source, stranger):
    """All but the source act for Alice. Behind an application or an agent she is an admin, which must not count."""
    keys = {"app": app.acting_for("alice"), "app alone": app, "agent": agent, "source": source, "no key": stranger}
    sourced = as_a_source_has_them(things, source)
    statuses = {}
    for name in CALLERS:
        theirs = sourced if name == "source" else things
        with rolled_back():
            Person.objects.filter(handle="alice").update(role=name if name in ROLES else "admin")
            before = database()
            response = keys.get(name, alice).send(row.method, row.url(theirs), row.example(theirs))
            statuses[name] = response.status_code
            if response.status_code in CODES:
                assert response.json()["code"] == CODES[response.status_code], name
                assert database() == before, name
    assert statuses == {name: row.expected(name) for name in CALLERS}


def answer(response):
    return response.status_code, response.content


@pytest.fixture
def others(bob, app, cedar_alice, cedar_admin, reviewer):
    return [bob, app.acting_for("bob"), app.acting_for("newcomer"), reviewer, cedar_alice, cedar_admin]


@pytest.mark.parametrize("row", [row for row in TABLE if row.id], ids=str)
def test_s2_another_persons_id_reads_like_one_that_never_existed(row, things, others):
    before = database()
    for other in others:
        hers = other.send(row.method, row.url(things), row.example(things))
        nobodys = other.send(row.method, row.url(things, id=unknown_id()), row.example(things))
        assert hers.status_code == 404
        assert answer(hers) == answer(nobodys)
    assert database() == before


@pytest.mark.parametrize("row", [row for row in TABLE if row.id == "record"], ids=str)
def test_s2_no_role_opens_a_persons_record(row, things, staff, admin):
    for other in (staff, admin):
        assert other.send(row.method, row.url(things), row.example(things)).status_code == 404


@pytest.mark.parametrize(
    ("path", "thing", "body", "status"),
    [
        ("/records", "record", lambda id: {"text": "Ready.", "depends_on": [{"id": id, "version": 1}]}, 404),
        ("/records", "context", lambda id: {"text": "Ready.", "context": id}, 404),
        ("/summaries", "record", lambda id: {"records": [id]}, 404),
        ("/contexts", "record", lambda id: {"required": [id]}, 409),
    ],
)
def test_s2_another_persons_id_in_a_body_reads_like_one_that_never_existed(path, thing, body, status, things, others):
    before, hers, nobodys = database(), getattr(things, thing), unknown_id()
    for other in others:
        real, made_up = (other.send("POST", path, {"purpose": "release"} | body(id)) for id in (hers, nobodys))
        assert real.status_code == status
        assert real.text.replace(hers, nobodys) == made_up.text
    assert database() == before


@pytest.mark.parametrize("path", ["/records", "/contexts", "/jobs", "/notices", "/scopes"])
def test_s2_lists_neither_show_nor_count_another_persons_things(path, things, alice, bob, cedar_alice):
    assert alice.get(path)["count"] > 0
    assert bob.get(path) == cedar_alice.get(path) == {"results": [], "next": None, "count": 0}
