"""Under a hold an erased record is hidden at once, and destroyed when the last hold is lifted."""

import pytest

from accounts.models import Person
from memoryapp.jobs.worker import run_pending
from tests.support.caller import refused
from tests.support.checks import database, ids, listed, nothing_changes, pins, remaining

pytestmark = pytest.mark.real_model


def hold(admin, **covers):
    if "purpose" in covers:
        admin.put(f"/purposes/{covers['purpose']}")
    return admin.post("/holds", reason="Audit of 2026", **covers)


def lift(admin, hold):
    admin.delete(f"/holds/{hold['id']}")


def kept(word="quokka"):
    return word in repr(database())


ERASURES = {
    "record": lambda owner, record: owner.erase(record),
    "scope": lambda owner, _: owner.post("/scopes/release/erase"),
    "person": lambda owner, _: owner.post("/me/erase"),
}


@pytest.mark.parametrize("erase", ERASURES.values(), ids=ERASURES)
@pytest.mark.parametrize("covers", [{"handle": "alice"}, {"purpose": "release"}], ids=str)
def test_it_leaves_every_read_and_lifting_the_hold_finishes_the_erasure(admin, alice, agent, covers, erase):
    once = alice.with_headers({"Idempotency-Key": "recall"})
    record = alice.remember("I keep quokkas.", tags=["quokka"], key="quokka")
    alice.summarise(record)
    agent.correct(record, "Keeps no quokkas.")
    context = once.recall("quokkas")
    placed = hold(admin, **covers)
    receipt = erase(alice, record)
    run_pending()
    assert (receipt["erased"], receipt["finished_at"], remaining(receipt)["hold"]["ids"]) == (2, None, ids(placed))
    assert kept()
    with refused(404, "not_found"):
        alice.read(record)
    reads = [alice.get(path) for path in ("/records", "/proposals", "/contexts", f"/contexts/{context['id']}")]
    assert "quokka" not in repr([*reads, once.recall("quokkas"), alice.recall("keep")])
    with refused(409, "previously_removed"):
        agent.remember("I keep quokkas.")

    lift(admin, placed)
    finished = alice.get(f"/receipts/{receipt['id']}")
    assert finished["finished_at"] and "hold" not in remaining(finished)
    assert not kept()


def test_the_words_wait_for_the_last_hold(admin, alice):
    record = alice.remember("I keep quokkas.")
    first = hold(admin, handle="alice")
    receipt = alice.erase(record)
    second = hold(admin, purpose="release")
    lift(admin, first)
    assert kept()
    assert remaining(alice.get(f"/receipts/{receipt['id']}"))["hold"]["ids"] == ids(second)
    lift(admin, second)
    assert not kept()


def test_a_hold_covers_only_what_it_names(admin, cedar_admin, alice, bob):
    records = [(alice, alice.remember("Quokka, quokka.", purpose="travel")), (bob, bob.remember("I keep quokkas."))]
    cedar_admin.remember("Hello.")
    hold(admin, handle="alice", purpose="release")
    hold(cedar_admin, purpose="release")
    assert all(owner.erase(record)["finished_at"] for owner, record in records)
    assert not kept()


def test_lifting_a_hold_destroys_only_what_was_erased(admin, alice):
    placed = hold(admin, handle="alice")
    alice.remember("I keep quokkas.")
    alice.post("/me/erase")
    later = alice.remember("I keep bees.")
    context = alice.recall("bees")
    lift(admin, placed)
    assert alice.read(later) == later
    assert alice.get(f"/contexts/{context['id']}")["query"] == "bees"


def test_a_shared_record_goes_while_a_held_persons_summary_of_it_waits(admin, alice, bob, source):
    memo = source.reference("Omar keeps quokkas.", key="memo")
    alice.summarise(memo)
    bob.remember("Wombats too.", depends_on=pins(memo))
    placed = hold(admin, handle="alice")
    assert source.erase(memo)["finished_at"] is None
    assert (kept(), kept("Wombats")) == (True, False)
    assert alice.get("/records")["results"] == alice.recall("Omar")["records"] == []
    lift(admin, placed)
    assert not kept()


@pytest.mark.parametrize("covers", [{"handle": "alice"}, {"purpose": "release"}], ids=str)
def test_deleting_a_person_does_not_get_round_a_hold(admin, alice, covers):
    alice.remember("I keep quokkas.")
    placed = hold(admin, **covers)
    receipt = admin.delete("/people/alice")
    assert kept() and receipt["finished_at"] is None
    with refused(401):
        alice.get("/me")
    lift(admin, placed)
    assert not kept() and not Person.objects.filter(handle="alice").exists()
    assert admin.get(f"/receipts/{receipt['id']}")["finished_at"]


@pytest.mark.parametrize("covers", [{"handle": "alice"}, {"purpose": "release"}], ids=str)
def test_nor_does_deleting_someone_who_has_already_erased_everything(admin, alice, covers):
    alice.remember("I keep quokkas.")
    placed = hold(admin, **covers)
    alice.post("/me/erase")
    receipt = admin.delete("/people/alice")
    lift(admin, hold(admin, purpose="travel"))
    assert kept() and remaining(admin.get(f"/receipts/{receipt['id']}"))["hold"]["ids"] == ids(placed)
    lift(admin, placed)
    assert not kept() and not Person.objects.filter(handle="alice").exists()


def test_held_words_are_still_destroyed_after_whoever_erased_them_is_deleted(admin, alice, reviewer):
    memo = reviewer.reference("Omar keeps quokkas.", key="memo")
    alice.summarise(memo)
    placed = hold(admin, handle="alice")
    receipt = reviewer.post("/records/erase", records=ids(memo, reviewer.remember("I keep bees.")))
    assert remaining(receipt)["hold"]["ids"] == []
    admin.delete("/people/reviewer")
    lift(admin, placed)
    assert not kept()


def test_a_person_sees_the_holds_that_cover_them_and_no_others(admin, cedar_admin, alice, bob):
    record = alice.remember("I keep bees.")
    hers, his = hold(admin, handle="alice"), hold(admin, handle="bob")
    everyones = hold(admin, purpose="release")
    assert set(listed(alice.get("/holds"))) == set(ids(hers, everyones))
    assert set(listed(admin.get("/holds"))) == set(ids(hers, his, everyones))
    assert cedar_admin.get("/holds")["count"] == 0
    preview = alice.post("/previews", action="erase", records=ids(record))
    assert [each["id"] in repr(preview["holds"]) for each in (hers, everyones, his)] == [True, True, False]
    with refused(404, "not_found"):
        lift(cedar_admin, hers)


def test_a_hold_names_someone_or_something_real(admin):
    with nothing_changes():
        with refused(400, "invalid"):
            hold(admin)
        assert admin.send("POST", "/holds", {"handle": "nobody", "reason": "Audit"}).status_code in (400, 404)


def test_a_hold_on_a_mistyped_purpose_is_refused(admin, alice):
    admin.put("/purposes/release")
    for covers in ({"purpose": "relaese"}, {"purpose": "relaese", "handle": "alice"}):
        with nothing_changes(), refused(400, "invalid", "purpose"):
            admin.post("/holds", reason="Audit", **covers)
    assert hold(admin, purpose="release")["purpose"] == "release"
