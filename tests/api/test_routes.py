from itertools import product

import pytest

from accounts.models import Person
from memoryapp.project.api_urls import ROUTES
from tests.api.routes import ASSESSMENT, CALLERS, CHAT, TABLE, as_a_source_has_them
from tests.support.checks import database, rolled_back, unknown_id, writes

CODES = {400: "invalid", 401: "unauthenticated", 403: "forbidden", 404: "not_found"}
ROLES = CALLERS[:4]


def test_the_table_lists_every_route_once():
    assert sorted((row.method, row.path) for row in TABLE) == sorted((route.method, route.path) for route in ROUTES)


def test_who_may_call(things, alice, app, agent, source, stranger):
    """All but the source act for Alice. Behind an application or an agent she is an admin, which must not count."""
    keys = {"app": app.acting_for("alice"), "app alone": app, "agent": agent, "source": source, "no key": stranger}
    sourced = as_a_source_has_them(things, source)
    wrong = []
    for name in CALLERS:
        theirs = sourced if name == "source" else things
        Person.objects.filter(handle="alice").update(role=name if name in ROLES else "admin")
        before = database()
        for row in TABLE:
            with rolled_back(), writes() as written:
                response = keys.get(name, alice).send(row.method, row.url(theirs), row.example(theirs))
                if response.status_code != row.expected(name):
                    wrong.append(f"{row} answered {name} {response.status_code}")
                elif response.status_code in CODES:
                    assert response.json()["code"] == CODES[response.status_code], (str(row), name)
                    assert not written or database() == before, (str(row), name)
    assert not wrong, "\n".join(wrong)


def answer(response):
    return response.status_code, response.content


@pytest.fixture
def others(bob, app, cedar_alice, cedar_admin, reviewer):
    return [bob, app.acting_for("bob"), app.acting_for("newcomer"), reviewer, cedar_alice, cedar_admin]


def test_another_persons_id_reads_like_one_that_never_existed(things, others):
    before = database()
    for row, other in product((row for row in TABLE if row.id), others):
        hers = other.send(row.method, row.url(things), row.example(things))
        nobodys = other.send(row.method, row.url(things, id=unknown_id()), row.example(things))
        # A draft is the tenant's, and only for admins.
        assert hers.status_code in ((403, 404) if row.id == "draft" else (404,)), str(row)
        assert answer(hers) == answer(nobodys), str(row)
    assert database() == before


def test_no_role_opens_a_persons_record(things, staff, admin):
    theirs = [row for row in TABLE if row.id in ("record", "cleared", "proposal", "receipt")]
    for row, other in product(theirs, (staff, admin)):
        assert other.send(row.method, row.url(things), row.example(things)).status_code == 404, str(row)


PURPOSE = {"purpose": "release"}
IN_A_BODY = [
    ("/records", "record", lambda id: PURPOSE | {"text": "Ready.", "depends_on": [{"id": id, "version": 1}]}, 404),
    ("/records", "context", lambda id: PURPOSE | {"text": "Ready.", "context": id}, 404),
    ("/conversations/chat-1/messages", "context", lambda id: CHAT | {"context": id}, 404),
    ("/summaries", "record", lambda id: PURPOSE | {"records": [id]}, 404),
    ("/contexts", "record", lambda id: PURPOSE | {"required": [id]}, 409),
    ("/previews", "record", lambda id: {"action": "erase", "records": [id]}, 404),
    ("/records/clear", "record", lambda id: {"records": [id]}, 404),
    ("/records/restore", "cleared", lambda id: {"records": [id]}, 404),
    ("/records/erase", "record", lambda id: {"records": [id]}, 404),
    ("/proposals/approve", "proposal", lambda id: {"proposals": [id]}, 404),
    ("/proposals/reject", "proposal", lambda id: {"proposals": [id]}, 404),
    ("/grants", "context", lambda id: {"context": id, "handle": "admin"}, 404),
]


def test_another_persons_id_in_a_body_reads_like_one_that_never_existed(things, others):
    before, nobodys = database(), unknown_id()
    for (path, thing, body, status), other in product(IN_A_BODY, others):
        hers = getattr(things, thing)
        real, made_up = (other.send("POST", path, body(id)) for id in (hers, nobodys))
        assert real.status_code == status, path
        assert real.text.replace(hers, nobodys) == made_up.text, path
    assert database() == before


def test_another_persons_id_in_an_assessment_reads_like_one_that_never_existed(things, others):
    nobodys = unknown_id()
    fields = [(things.approved, lambda id: {"follows": id}), (things.record, lambda id: {"required": [id]})]
    for (hers, field), other in product(fields, others):
        real, made_up = (other.send("POST", "/assessments", ASSESSMENT | field(id)) for id in (hers, nobodys))
        assert real.status_code in (404, 409)
        assert real.text.replace(hers, nobodys) == made_up.text


def test_lists_neither_show_nor_count_another_persons_things(things, alice, bob, cedar_alice):
    of_memory = ("records", "contexts", "jobs", "notices", "scopes", "documents", "conversations")
    for name in (*of_memory, "receipts", "holds", "proposals", "grants", "activity", "assessments", "imports"):
        assert alice.get(f"/{name}")["count"] > 0, name
        assert (
            bob.get(f"/{name}")
            == cedar_alice.get(f"/{name}")
            == {"results": [], "next": None, "previous": None, "count": 0}
        ), name
