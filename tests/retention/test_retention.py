"""What each purpose keeps, and for how long."""

import pytest
from django.conf import settings
from django.utils import timezone

from memoryapp.models import Exchange
from tests.support.caller import refused
from tests.support.checks import chosen, database, ids, listed, nothing_changes, pins, writes

TASK = "wellkept.retain"
USUAL = {"records": None, "messages": None, "queries": 30, "payloads": 30, "contexts": None, "activity": None}
OTHER_PREVIEWS = ("release/retention-preview?records=15", "travel/retention-preview?records=10&messages=10&queries=10")


def keep(admin, **days):
    return admin.put("/purposes/release", retention=days)["retention"]


def test_beat_schedules_it():
    assert TASK in [entry["task"] for entry in settings.CELERY["beat_schedule"].values()]


def test_a_change_leaves_the_other_periods_alone(admin):
    keep(admin, records=90, queries=7)
    assert keep(admin, messages=10) == USUAL | {"records": 90, "messages": 10, "queries": 7}
    assert keep(admin, records=None)["records"] is None


def test_by_default_records_and_messages_stay_and_a_query_goes_after_thirty_days(alice, after):
    record, message = alice.remember("I keep bees."), alice.say("Hello.")
    path = f"/contexts/{alice.recall('bees or quokkas')['id']}"
    after(days=29, hours=23)
    assert alice.get(path)["query"] == "bees or quokkas"
    after(hours=2)
    assert (alice.get(path)["query"], chosen(alice.get(path))) == (None, ids(record))
    after(days=3650)
    assert [alice.read(each) for each in (record, message)] == [record, message]
    assert "quokka" not in repr(database())


def test_contexts_that_have_expired_already_are_not_searched_under_the_write_lock(alice, after):
    alice.recall("bees")
    after(days=31)
    with writes() as found:
        after(days=1)
    assert found and [each for each in found if "memoryapp_context" in each] == []


def test_old_records_are_erased_with_a_receipt_in_their_own_purpose_only(admin, alice, cedar_alice, after):
    keep(admin, records=10)
    old = alice.remember("I keep quokkas.")
    elsewhere = [(alice, alice.remember("Aisle.", purpose="travel")), (cedar_alice, cedar_alice.remember("Aisle."))]
    after(days=9)
    newer, summary = alice.remember("I keep bees."), alice.summarise(old)
    after(days=2)
    assert listed(alice.get("/records", purpose="release")) == ids(newer)
    assert summary["id"] not in repr(alice.recall()) and "quokka" not in repr(database())
    assert [(each["target"], each["erased"]) for each in alice.get("/receipts")["results"]] == [("retention", 2)]
    assert all(owner.read(record) == record for owner, record in elsewhere)
    with nothing_changes():
        after(hours=1)


def test_state_that_is_still_being_reported_is_not_erased(admin, source, after):
    keep(admin, records=10)
    source.state("Load passed.", key="load")
    after(days=9)
    state = source.state("Load failed.", key="load")
    after(days=2)
    assert source.read(state) == state


def test_a_blanked_message_leaves_its_facts_usable(admin, alice, after):
    keep(admin, messages=10)
    message = alice.say("I live in Leeds. I keep quokkas.", tags=["quokka"], metadata={"pet": "quokka"})
    fact = alice.remember(
        "I live in Leeds.", origin="model", source={"quote": "I live in Leeds."}, depends_on=pins(message)
    )
    context = alice.recall("keep")
    assert chosen(context) == ids(message)
    after(days=9)
    recent = alice.say("I keep bees.")
    after(days=2)
    assert "quokka" not in repr(database())
    assert chosen(alice.recall("Leeds")) == ids(fact)
    assert chosen(alice.recall("keep quokkas")) == ids(recent)
    assert "quokka" not in repr([alice.get(f"/contexts/{context['id']}"), alice.get("/records")])
    with refused(404, "not_found"):
        alice.summarise(message)
    assert alice.erase(fact, sources=True)["erased"] == 2


def test_payloads_have_their_own_period_and_the_provider_is_still_named(admin, alice, after):
    keep(admin, payloads=5)
    record = alice.remember("I keep bees.")
    context = alice.recall("bees")
    sent = {"request": {"input": "quokka"}, "reply": {"output": "quokka"}}
    Exchange.objects.create(context_id=context["id"], provider="openai", created_at=timezone.now(), **sent)
    after(days=4)
    assert "quokka" in repr(database())
    after(days=2)
    assert "quokka" not in repr(database())
    assert alice.get(f"/contexts/{context['id']}")["query"] == "bees"
    assert "openai" in repr(alice.erase(record)["remaining"]).lower()


def test_a_query_for_an_unknown_purpose_goes_too(alice, after):
    alice.recall("quokkas", purpose="misspelt")
    after(days=31)
    assert "quokka" not in repr(database())


@pytest.mark.parametrize("covers", [{"handle": "alice"}, {"purpose": "release"}], ids=str)
def test_a_hold_suspends_it_for_records_and_messages(admin, alice, bob, after, covers):
    keep(admin, records=10, messages=10)
    hers = [alice.remember("I keep quokkas."), alice.say("Two quokkas.")]
    bob.remember("I keep wombats.")
    hold = admin.post("/holds", reason="Audit", **covers)
    after(days=11)
    assert [alice.read(each) for each in hers] == hers
    assert bob.get("/records")["count"] == ("purpose" in covers)
    admin.delete(f"/holds/{hold['id']}")
    after(hours=1)
    assert "quokka" not in repr(database())


def test_a_period_that_would_erase_is_saved_only_with_its_own_preview(admin, alice, bob, after):
    old = alice.remember("I keep quokkas.")
    alice.say("Hello.")
    bob.remember("I keep wombats.")
    alice.recall("quokkas")
    after(days=20)
    alice.summarise(old)
    alice.remember("I keep bees.")
    admin.post("/holds", handle="bob", reason="Audit")
    days = {"records": 10, "messages": 10, "queries": 10}
    with nothing_changes(), refused(409, "unconfirmed_erasure") as problem:
        admin.put("/purposes/release", retention=days, keep_payloads=True)
    assert problem["erases"] == dict.fromkeys(USUAL, 0) | {
        "records": 3,
        "messages": 1,
        "queries": 1,
        "people": 2,
        "held": 1,
    }
    assert admin.get("/purposes/release/retention-preview", **days)["erases"] == problem["erases"]

    others = [admin.call("GET", f"/purposes/{path}")["confirmation"] for path in OTHER_PREVIEWS]
    for wrong in ("yes", *others):
        with nothing_changes(), refused(409, "unconfirmed_erasure"):
            admin.put("/purposes/release", retention=days, confirmation=wrong)
    after(hours=2)
    with refused(409, "unconfirmed_erasure") as again:
        admin.put("/purposes/release", retention=days, confirmation=problem["confirmation"])
    admin.put("/purposes/release", retention=days, confirmation=again["confirmation"])
    assert keep(admin, **days) == USUAL | days
    after(minutes=10)
    assert [each["text"] for each in alice.get("/records")["results"]] == ["I keep bees."]
