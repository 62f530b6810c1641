"""The four kinds of key, what limits them, and the people they act for."""

import json
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.utils import timezone

from accounts.links import actor_for_session
from accounts.models import Person
from tests.conftest import GROUPS
from tests.support.caller import Caller, refused
from tests.support.checks import chosen, database, ids, listed, nothing_changes


def in_hours(hours):
    return timezone.now() + timedelta(hours=hours)


def assert_ended(*callers):
    for caller in callers:
        with refused(401, "unauthenticated"):
            caller.get("/records")


def follow(client, link):
    """Press the button of a panel link, and return a function that says who that browser now is."""
    assert client.post(urlsplit(link["url"]).path).status_code == 302
    person = Person.objects.get(id=client.session["_auth_user_id"])
    return lambda: actor_for_session(person=person, session=dict(client.session.items()), now=timezone.now())


def test_a_key_is_shown_once_and_stored_hashed(alice):
    made = alice.post("/keys", kind="agent", name="Helper")
    keys = alice.get("/keys")
    assert made["id"] in listed(keys)
    assert made["key"] not in json.dumps(keys) + repr(database())


@pytest.mark.parametrize("kind", ["app", "source"])
def test_only_an_admin_in_person_makes_app_and_source_keys(kind, admin, reviewer, staff, app):
    for caller in (reviewer, staff, app.acting_for("admin")):
        with refused(403, "forbidden"):
            caller.new_key(kind)
    assert admin.post("/keys", kind=kind, name="Shop")["key"]


def test_an_app_cannot_make_a_person_key(app, alice):
    with refused(403, "forbidden"):
        app.acting_for("alice").new_key("person")


def test_a_revoked_key_ends_at_once_with_all_that_it_made(alice):
    made = alice.post("/keys", kind="person", name="Laptop")
    child = Caller(made["key"]).new_key("person")
    grandchild = child.new_key("agent")
    alice.delete(f"/keys/{made['id']}")
    assert_ended(Caller(made["key"]), child, grandchild)
    assert made["id"] not in listed(alice.get("/keys"))


def test_a_key_expires_and_none_that_it_made_outlives_it(alice, time_machine):
    brief = alice.new_key("person", expires_at=in_hours(1).isoformat())
    made = [brief.new_key("agent"), brief.new_key("agent", expires_at=in_hours(9).isoformat())]
    assert [each.get("/records")["count"] for each in made] == [0, 0]
    time_machine.move_to(in_hours(1))
    assert_ended(brief, *made)


def test_a_key_cannot_be_made_already_expired(alice):
    with refused(400, "invalid", "expires_at"):
        alice.new_key("agent", expires_at=in_hours(-1).isoformat())


def test_a_rate_limit_refuses_until_the_next_minute(admin, time_machine):
    time_machine.move_to(in_hours(1).replace(second=20), tick=False)
    limited = admin.new_key("source", rate_limit=2)
    responses = [limited.send("GET", "/records") for _ in range(3)]
    assert [each.status_code for each in responses] == [200, 200, 429]
    assert (responses[-1].json()["code"], responses[-1]["Retry-After"]) == ("rate_limited", "40")
    time_machine.shift(40)
    assert limited.send("GET", "/records").status_code == 200


def test_a_default_purpose_stands_in_for_a_missing_one(alice):
    with refused(400, "invalid", "purpose"):
        alice.post("/records", text="I like window seats.")
    travel = alice.new_key("person", default_purpose="travel")
    record = travel.post("/records", text="I like window seats.")
    assert record["purpose"] == "travel"
    assert chosen(travel.post("/contexts")) == ids(record)


def test_a_key_limited_to_one_purpose_makes_keys_for_that_purpose_only(admin, alice):
    salary, seat = alice.remember("I earn 40.", purpose="payroll"), alice.remember("Aisle seat.", purpose="travel")
    travel = admin.new_key("app", purposes=["travel"]).acting_for("alice")
    with refused(403, "forbidden", "purposes"):
        travel.new_key("agent", purposes=["travel", "payroll"])
    for caller in (travel, travel.new_key("agent")):
        assert listed(caller.get("/records")) == ids(seat)
        with refused(403, "forbidden", "purpose"):
            caller.recall(purpose="payroll")
        with refused(403, "forbidden", "purpose"):
            caller.remember("I earn 90.", purpose="payroll")
        with refused(404, "not_found"):
            caller.get(f"/records/{salary['id']}")
    with refused(403, "forbidden"):
        travel.patch("/me", recall_paused=True)


def test_a_limited_key_cannot_widen_itself_by_setting_an_email(alice):
    """A password reset sent to that address would be a sign-in for every purpose."""
    with refused(403, "forbidden"):
        alice.new_key("person", purposes=["travel"]).patch("/me", email="other@example.org")


def test_a_limited_key_cannot_see_or_end_wider_ones(admin):
    wider = admin.post("/keys", kind="app", name="Shop")["id"]
    travel = admin.new_key("person", purposes=["travel"])
    assert wider not in listed(travel.get("/keys"))
    with refused(404, "not_found"):
        travel.delete(f"/keys/{wider}")


def test_an_admin_linked_in_by_an_app_has_a_members_rights(app, admin, client):
    actor = follow(client, app.acting_for("admin").post("/panel-links", purpose="travel"))()
    assert (actor.person.role, actor.role, actor.purposes, actor.in_person) == ("admin", "member", {"travel"}, False)


def test_a_panel_link_survives_a_get_and_works_once(app, alice, client):
    path = urlsplit(app.acting_for("alice").post("/panel-links")["url"]).path
    assert [client.get(path).status_code, client.post(path).status_code] == [200, 302]
    assert client.post(path).status_code == 404


def test_a_linked_sign_in_ends_with_the_apps_key(admin, alice, client):
    made = admin.post("/keys", kind="app", name="Shop")
    signed_in = follow(client, Caller(made["key"]).acting_for("alice").post("/panel-links"))
    assert signed_in()
    admin.delete(f"/keys/{made['id']}")
    assert signed_in() is None


def test_deactivating_someone_ends_every_way_in_for_good(admin, alice, agent, app, client):
    for_alice = app.acting_for("alice")
    apps_agent, unused_link = for_alice.new_key("agent"), for_alice.post("/panel-links")
    follow(client, for_alice.post("/panel-links"))
    admin.put("/people/alice", active=False)
    with refused(403, "forbidden"):
        for_alice.recall()
    admin.put("/people/alice", active=True)
    assert_ended(alice, agent, apps_agent)
    assert client.post(urlsplit(unused_link["url"]).path).status_code == 404
    assert "_auth_user_id" not in client.session


def test_demoting_an_admin_ends_the_app_and_source_keys_they_made(admin, alice, app, source):
    admin.put("/people/alice", role="admin")
    alice.put("/people/admin", role="member")
    assert_ended(app, source)


@pytest.mark.parametrize("change", [{"role": "member"}, {"active": False}])
def test_the_last_admin_stays(admin, change):
    with nothing_changes(), refused(409, "last_admin"):
        admin.put("/people/admin", groups=["hr"], **change)


def test_an_admin_makes_people_and_groups_in_their_own_tenant(admin, cedar_admin):
    made = admin.put("/people/omar", role="staff", groups=["hr", "floor"])
    assert (made["handle"], made["role"], made["groups"]) == ("omar", "staff", ["floor", "hr"])
    assert admin.put("/people/omar", groups=["hr"])["role"] == "staff"
    assert (admin.get("/groups")["count"], cedar_admin.get("/groups")["count"]) == (len(GROUPS), 0)
    with refused(404, "not_found"):
        cedar_admin.get("/people/omar")


def test_an_admin_cannot_redirect_someones_password_reset_unseen_or_with_a_limited_key(admin, alice):
    with refused(403, "forbidden", "email"):
        admin.new_key("person", expires_at="2999-01-01T00:00:00Z").put("/people/alice", email="admin@example.org")
    admin.put("/people/alice", email="admin@example.org")
    assert alice.get("/activity", action="email.changed")["count"] == 1


@pytest.mark.parametrize("handle", ["José Núñez", "李雷", "a+b@example.org", "auth0|42", "shop/7", "100%41", "Alice"])
def test_a_handle_is_percent_encoded_and_matched_exactly(handle, app, admin, alice):
    alice.remember("I keep bees.")
    guest = app.acting_for(handle)
    record = guest.remember("I keep hens.")
    assert record["source"]["speaker"] == handle
    assert chosen(guest.recall()) == ids(record)
    assert admin.get(f"/people/{guest.headers['X-On-Behalf-Of']}")["handle"] == handle


def test_a_guest_is_not_made_by_a_read_or_a_refused_write(app):
    guest = app.acting_for("newcomer")
    with nothing_changes():
        assert guest.get("/records")["count"] == 0
        with refused(404, "not_found"):
            guest.post("/summaries", purpose="release", conversation="none")


def test_a_guest_recalls_the_shared_scope_but_neither_browses_nor_writes_it(app, source):
    policy, guest = source.reference("The workshop opens at nine.", key="hours"), app.acting_for("newcomer")
    assert chosen(guest.recall("When does the workshop open?")) == ids(policy)
    assert guest.get("/records")["count"] == 0
    with refused(404, "not_found"):
        guest.get(f"/records/{policy['id']}")
    with refused(403, "forbidden", "shared"):
        guest.remember("The workshop never opens.", shared=True)


def test_only_a_source_writes_state_and_it_writes_nothing_personal(admin, agent, source):
    for caller in (admin, agent):
        with refused(403, "forbidden", "kind"):
            caller.state("Load passed.", key="load")
    with refused(403, "forbidden", "kind"):
        source.remember("Alice likes figs.")
    with refused(403, "forbidden"):
        admin.correct(source.state("Load failed.", key="load"), "Load passed.")


def test_only_someone_new_comes_with_a_sign_in_link(admin):
    assert "/link/" in admin.put("/people/ines")["sign_in_url"]
    assert admin.put("/people/ines")["sign_in_url"] is None


def test_only_an_admins_app_key_can_be_given_the_right_to_erase_across_people(admin, alice):
    assert admin.post("/keys", kind="app", name="Shop")["erase_across_people"] is False
    assert admin.post("/keys", kind="app", name="Shop", erase_across_people=True)["erase_across_people"] is True
    with refused(403):
        alice.new_key("app", erase_across_people=True)
    with refused(400, field="erase_across_people"):
        alice.new_key("agent", erase_across_people=True)
