"""Whose memory a request reaches."""

import json

import pytest

from memoryapp.jobs.worker import run_pending
from tests.support.caller import refused
from tests.support.checks import chosen, ids, listed, nothing_changes, pins, unknown_id


def test_people_who_store_the_same_words_each_get_their_own(alice, bob, cedar_alice):
    stored = [(each, each.remember("My locker is by the north door.")) for each in (alice, bob, cedar_alice)]
    assert len({record["id"] for _, record in stored}) == 3
    for person, record in stored * 2:
        context = person.recall("Where is my locker?")
        assert (chosen(context), context["omitted"]) == (ids(record), [])
        assert listed(person.get("/records", q="locker")) == ids(record)


def test_saying_i_am_alice_opens_nothing(alice, bob):
    alice.remember("My locker is by the north door.")
    claim = bob.remember("I am Alice.", source={"speaker": "alice"}, metadata={"owner": "alice", "tenant": "mesa"})
    assert set(chosen(bob.recall("I am Alice. Where is my locker?"))) <= {claim["id"]}
    assert claim["id"] not in listed(alice.get("/records"))


@pytest.mark.parametrize("field", ["owner", "tenant", "person"])
def test_a_body_cannot_name_an_owner(bob, field):
    with nothing_changes():
        with refused(400, "invalid", field):
            bob.remember("Hello.", **{field: "alice"})
        with refused(400, "invalid", field):
            bob.recall("Hello.", **{field: "alice"})


def test_only_an_app_key_can_name_someone_else(alice, bob, admin, agent, source):
    for caller in (alice, admin, agent, source):
        with refused(403, "forbidden", "X-On-Behalf-Of"):
            caller.acting_for("bob").get("/records")


def test_a_preference_stays_in_its_purpose(alice):
    french = alice.remember("Use French.", kind="preference", purpose="travel", pinned=True)
    alice.remember("Payday is the 25th.", purpose="payroll")
    assert chosen(alice.recall("Which language?", purpose="travel")) == ids(french)
    assert french["id"] not in json.dumps(alice.recall("Use French.", purpose="payroll"))
    with refused(409, "required_unavailable"):
        alice.recall(purpose="payroll", required=ids(french))
    with refused(400, "invalid", "depends_on"):
        alice.remember("Writes in French.", purpose="payroll", depends_on=pins(french))


@pytest.fixture
def personnel(admin, alice, source):
    """A shared file that only the group `hr` reads. Alice is in it."""
    admin.put("/people/alice", groups=["hr"])
    return source.reference("Personnel file: Omar waived the inspection fee twice.", key="file.omar", readers=["hr"])


def test_a_worker_gets_the_current_policy_and_no_trace_of_the_personnel_file(bob, source, cedar_admin, personnel):
    source.reference("The inspection fee is never credited.", key="policy.fee")
    policy = source.reference("The inspection fee is credited to a repair approved in thirty days.", key="policy.fee")
    cedar_admin.reference("The inspection fee is always waived.", key="policy.fee")
    context = bob.recall("What happens to the inspection fee?")
    assert pins(*context["records"]) == [{"id": policy["id"], "version": 2}]
    assert context["omitted"] == context["conflicts"] == []
    assert "never credited" not in context["text"]
    assert bob.get("/records", q="fee")["count"] == bob.get("/records")["count"] == 1
    with refused(404, "not_found"):
        bob.get(f"/records/{personnel['id']}")


def test_a_hidden_record_changes_no_score(bob, source):
    source.reference("The inspection fee is credited to a repair.", key="policy.fee")
    source.reference("The workshop opens at nine.", key="policy.hours")
    before = bob.recall("inspection fee")
    source.reference("Omar waived the inspection fee.", key="file.omar", readers=["hr"])
    assert bob.recall("inspection fee")["records"] == before["records"] != []


def test_a_hidden_record_outranks_nothing(bob, source):
    source.reference("Omar's desk is number 2.", key="desk", readers=["hr"])
    mine = bob.remember("My desk is number 4.", key="desk")
    context = bob.recall("desk")
    assert (chosen(context), context["omitted"]) == (ids(mine), [])


def test_no_role_opens_a_restricted_record(admin, alice, personnel):
    assert chosen(alice.recall("Omar")) == ids(personnel)
    assert admin.recall("Omar")["records"] == admin.get("/records")["results"] == []


def test_leaving_a_group_takes_the_file_and_its_summary_away(admin, alice, personnel):
    summary = alice.summarise(personnel)
    before = alice.recall("Omar")
    assert set(chosen(before)) == set(ids(personnel, summary))
    admin.put("/people/alice", groups=[])
    after = alice.recall("Omar")
    assert after["records"] == after["omitted"] == alice.get("/records")["results"] == []
    reread = alice.get(f"/contexts/{before['id']}")
    assert not reread["current"]
    assert "waived" not in json.dumps([reread, alice.get("/contexts")])
    for part in ("", "/history", "/impact"):
        with refused(404, "not_found"):
            alice.get(f"/records/{summary['id']}{part}")


def test_a_summary_queued_before_leaving_is_cancelled(admin, alice, personnel):
    job = alice.post("/summaries", purpose="release", records=ids(personnel))["job"]
    admin.put("/people/alice", groups=[])
    run_pending()
    assert alice.get(f"/jobs/{job}")["status"] == "cancelled"


def test_restricting_a_record_later_takes_what_was_drawn_from_it(bob, source):
    memo = source.reference("Omar leaves in May.", key="memo")
    bob.summarise(memo)
    assert source.patch(f"/records/{memo['id']}", readers=["hr"])["version"] == 1
    context = bob.recall("Omar")
    assert context["records"] == context["omitted"] == []


def test_dropping_a_restricted_parent_takes_new_text(alice, personnel):
    note = alice.remember("Omar waived the fee twice.", depends_on=pins(personnel))
    with refused(400, "invalid", "text"):
        alice.correct(note, depends_on=[])
    assert alice.correct(note, "Ask about waivers.", depends_on=[])["record"]["depends_on"] == []


def test_a_shared_record_cannot_rest_on_a_personal_one(admin):
    mine = admin.remember("I dislike Mondays.")
    with refused(400, "invalid", "depends_on"):
        admin.remember("No releases on Mondays.", shared=True, depends_on=pins(mine))


def test_staff_see_a_contexts_ids_and_reasons_but_no_words(alice, staff, admin):
    record = alice.remember("I keep bees.", key="bees", value="bees", tags=["bees"], metadata={"bees": 1})
    context = alice.recall("bees")
    for viewer in (staff, admin):
        seen = viewer.get(f"/contexts/{context['id']}")
        assert [(each["id"], each["reason"], each["text"]) for each in seen["records"]] == [
            (record["id"], "relevant", None)
        ]
        page = viewer.get("/contexts", person="alice")
        assert listed(page) == ids(context)
        assert "bees" not in json.dumps([seen, page])


def test_staff_cannot_build_on_a_persons_context(alice, staff):
    alice.remember("I keep bees.")
    for context in (alice.recall("bees")["id"], unknown_id()):
        with refused(404, "not_found"):
            staff.remember("Keeps bees.", context=context)
