"""What a person opens to staff, and when that ends."""

import json
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from guardian.shortcuts import get_perms

from accounts.actor import Actor
from accounts.inputs import NewKey
from accounts.keys import create_key
from accounts.models import Person
from memoryapp.models import Grant
from tests.support.caller import Caller, refused
from tests.support.checks import ids, listed, nothing_changes, pins

WORDS, QUERY = "Friday works for the rollout.", "When is the rollout?"


@pytest.fixture
def context(alice):
    alice.remember(WORDS)
    return alice.recall(QUERY, conversation="chat-1")


def look(reader, context):
    return reader.get(f"/contexts/{context['id']}")


def is_open(reader, context):
    seen = look(reader, context)
    assert seen in reader.get("/contexts")["results"]
    return seen["query"] is not None


def texts(context):
    return {record["id"]: record["text"] for record in context["records"]}


def in_days(days):
    return (timezone.now() + timedelta(days=days)).isoformat()


def test_ids_then_text_then_ids_again_and_she_sees_each_visit(alice, staff, context, time_machine):
    before = look(staff, context)
    assert [(each["id"], each["reason"]) for each in before["records"]] == [(context["records"][0]["id"], "relevant")]
    assert "rollout" not in json.dumps(before)

    grant = alice.post("/grants", context=context["id"], handle="staff")
    assert parse_datetime(grant["expires_at"]) - parse_datetime(grant["created_at"]) == timedelta(days=7)
    assert look(staff, context) == look(alice, context)

    time_machine.move_to(parse_datetime(grant["expires_at"]), tick=False)
    assert look(staff, context) == before
    visits = [each for each in alice.get("/activity")["results"] if each["person"] == "staff"]
    assert [each["action"] for each in visits] == ["context.viewed", "context.read", "context.viewed"]
    assert {each["subject"] for each in visits} == {context["id"]}


@pytest.mark.parametrize(
    ("reach", "expected"),
    [
        ({"purpose": "release"}, [True, True, False]),
        ({"conversation": "chat-1"}, [True, False, True]),
        ({"conversation": "chat-1", "purpose": "release"}, [True, False, False]),
    ],
)
def test_a_grant_opens_what_it_names_and_only_the_givers(alice, bob, staff, context, reach, expected):
    alice.post("/grants", handle="staff", **reach)
    later = [alice.recall(QUERY, conversation="chat-2"), alice.recall(QUERY, "travel", conversation="chat-1")]
    assert [is_open(staff, each) for each in (context, *later)] == expected
    assert not is_open(staff, bob.recall(QUERY, conversation="chat-1"))


def test_a_record_in_two_contexts_shows_only_in_the_granted_one(alice, staff, context):
    other = alice.recall(QUERY)
    alice.post("/grants", context=context["id"], handle="staff")
    seen = {each["id"]: list(texts(each).values()) for each in staff.get("/contexts")["results"]}
    assert seen == {context["id"]: [WORDS], other["id"]: [None]}
    with refused(404):
        staff.get(f"/records/{context['records'][0]['id']}")
    assert listed(staff.get("/records")) == []


def test_a_grant_opens_nothing_that_was_erased_but_is_under_a_hold(alice, staff, admin, context):
    alice.post("/grants", purpose="release", handle="staff")
    admin.post("/holds", handle="alice", reason="Audit")
    alice.delete(f"/records/{context['records'][0]['id']}")
    assert WORDS not in json.dumps([look(staff, context), staff.get("/contexts")])


def test_no_role_or_flag_opens_text(alice, staff, admin, context):
    alice.post("/grants", purpose="release", handle="staff")
    Person.objects.filter(handle="admin").update(is_superuser=True)
    assert not is_open(admin, context)
    assert get_perms(Person.objects.get(handle="staff"), Grant.objects.get()) == ["view_grant"]


def test_a_group_grant_is_for_its_staff_while_they_are_in_it(alice, bob, staff, admin, app, context):
    for handle in ("staff", "bob"):
        admin.put(f"/people/{handle}", groups=["support"])
    assert alice.post("/grants", purpose="release", group="support")["group"] == "support"
    assert is_open(staff, context)
    for reader in (bob, app.acting_for("staff")):
        assert listed(reader.get("/grants")) == []
        with refused(404):
            look(reader, context)
    admin.put("/people/staff", groups=[])
    assert not is_open(staff, context)


def test_only_the_giver_revokes(alice, bob, staff, context):
    grant = alice.post("/grants", purpose="release", handle="staff")
    assert staff.get("/grants", received="true")["results"] == alice.get("/grants")["results"] == [grant]
    assert listed(alice.get("/grants", received="true")) == []
    for other, status in ((staff, 403), (bob, 404)):
        with nothing_changes(), refused(status):
            other.delete(f"/grants/{grant['id']}")
    alice.delete(f"/grants/{grant['id']}")
    assert not is_open(staff, context)
    assert listed(alice.get("/activity", subject=grant["id"], action="grant.revoked"))


def test_restricted_words_need_both_the_reader_and_the_owner_to_have_access(alice, staff, admin, source):
    admin.put("/people/alice", groups=["finance"])
    shared = source.reference("The rollout budget is 40,000.", readers=["finance"])
    drawn = alice.remember("My rollout share is 4,000.", depends_on=pins(shared))
    plain = alice.remember(WORDS)
    context = alice.recall(required=ids(shared, drawn, plain))
    alice.post("/grants", context=context["id"], handle="staff")

    def readable():
        seen = look(staff, context)
        assert ("4,000" in seen["text"]) == bool(texts(seen)[drawn["id"]])
        return {record for record, text in texts(seen).items() if text}

    assert readable() == {plain["id"]}
    admin.put("/people/staff", groups=["finance"])
    assert readable() == set(ids(shared, drawn, plain))
    admin.put("/people/alice", groups=[])
    assert readable() == set(ids(shared, plain))


@pytest.mark.parametrize("purposes", [["release"], ["release", "desk"]])
def test_a_grant_has_no_more_purposes_or_time_than_its_key_and_ends_with_it(alice, staff, admin, context, purposes):
    key = admin.post("/keys", kind="app", name="Helpdesk", purposes=purposes, expires_at=in_days(2))
    limited = Caller(key["key"]).acting_for("alice")
    elsewhere = alice.recall(QUERY, "travel", conversation="chat-1")
    alice.post("/grants", purpose="travel", handle="admin")
    with refused(403, field="purpose"):
        limited.post("/grants", purpose="travel", handle="staff")
    with refused(404):
        limited.post("/grants", context=elsewhere["id"], handle="staff")

    grant = limited.post("/grants", conversation="chat-1", handle="staff", expires_at=in_days(30))
    assert grant["expires_at"] == key["expires_at"]
    assert listed(limited.get("/grants")) == [grant["id"]]
    assert [is_open(staff, context), is_open(staff, elsewhere)] == [True, False]
    admin.delete(f"/keys/{key['id']}")
    assert not is_open(staff, context)


@pytest.mark.parametrize("party", ["alice", "staff"])
def test_deactivating_either_party_ends_a_grant_for_good(staff, admin, app, context, party):
    for_alice = app.acting_for("alice")
    for_alice.post("/grants", purpose="release", handle="staff")
    admin.put(f"/people/{party}", active=False)
    admin.put(f"/people/{party}", active=True)
    assert listed(for_alice.get("/grants")) == []
    again = Caller(new_person_key("staff"))
    assert not is_open(again, context)
    for_alice.post("/grants", purpose="release", handle="staff")
    assert is_open(again, context)


def new_person_key(handle):
    maker = Actor.of(Person.objects.get(handle=handle))
    return create_key(actor=maker, new=NewKey(kind="person", name="Own"), now=timezone.now())[1]


def test_a_guest_learns_of_nobody_but_staff(app, bob, staff, admin, cedar_alice):
    admin.put("/people/staff", groups=["support"])
    admin.put("/people/bob", groups=["floor"])
    guest, answers = app.acting_for("guest"), []
    for handle in ("bob", "alice", "nobody"):
        with nothing_changes(), refused(400, field="handle") as problem:
            guest.post("/grants", purpose="release", handle=handle)
        answers.append(problem)
    assert answers == [answers[0]] * 3
    assert guest.get("/grantees") == {"handles": ["admin", "staff"], "groups": ["support"]}


def test_nobody_grants_for_someone_else(agent, source, bob, admin, staff, context):
    for caller, status in ((agent, 403), (source, 403), (admin, 403), (bob, 404)):
        with nothing_changes(), refused(status):
            caller.post("/grants", context=context["id"], handle="staff")


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"handle": "staff"}, "context"),
        ({"handle": "staff", "purpose": "release", "context": "00000000-0000-4000-8000-000000000000"}, "context"),
        ({"purpose": "release"}, "handle"),
        ({"purpose": "release", "handle": "staff", "group": "support"}, "handle"),
        ({"purpose": "release", "group": "support"}, "group"),
        ({"purpose": "release", "handle": "staff", "expires_at": "2001-01-01T00:00:00Z"}, "expires_at"),
    ],
)
def test_a_bad_grant_names_its_field(alice, staff, body, field):
    with nothing_changes(), refused(400, "invalid", field):
        alice.post("/grants", **body)


def test_a_replay_gives_the_same_grant(alice, staff):
    once = alice.with_headers({"Idempotency-Key": "grant-1"})
    first, second = (once.post("/grants", conversation="Chat 1", handle="staff") for _ in range(2))
    assert [first] == [second] == alice.get("/grants")["results"]


@pytest.mark.parametrize("path", ["/contexts", "/grants"])
def test_queries_do_not_grow_with_rows(app, staff, path):
    def queries_after_adding(*handles):
        for guest in map(app.acting_for, handles):
            guest.remember(WORDS)
            guest.recall(QUERY)
            guest.post("/grants", purpose="release", handle="staff")
        staff.get(path)
        with CaptureQueriesContext(connection) as queries:
            page = staff.get(path)
        return page["count"], len(queries)

    few, many = queries_after_adding("a", "b"), queries_after_adding(*"cdefgh")
    assert (few[0], many) == (2, (8, few[1]))


def test_ending_a_grant_ends_its_twin_and_names_the_others_that_still_open_it(alice, staff, admin):
    admin.put("/people/staff", groups=["support"])
    context = alice.recall("bees", conversation="chat-1")
    first, _ = (alice.post("/grants", context=context["id"], handle="staff") for _ in range(2))
    by_group = alice.post("/grants", conversation="chat-1", group="support")
    alice.post("/grants", conversation="chat-2", handle="staff")
    alice.post("/grants", context=context["id"], handle="admin")
    assert alice.delete(f"/grants/{first['id']}") == {"still_shared": [by_group]}
    assert staff.get(f"/contexts/{context['id']}")["query"] == "bees"
    assert alice.delete(f"/grants/{by_group['id']}") is None
    assert staff.get(f"/contexts/{context['id']}")["query"] is None
    holders = [row["holder"] for row in alice.get("/activity", action="grant.revoked")["results"]]
    assert holders == [{"handle": None, "group": "support"}, *[{"handle": "staff", "group": None}] * 2]
