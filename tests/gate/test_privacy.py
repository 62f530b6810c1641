"""Which words the gate keeps, who sees them, and when they go."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memoryapp.retention import enforce
from tests.gate.story import act, answer, ask, finish, read, report, verdict
from tests.support.caller import refused
from tests.support.checks import database, ids
from tests.support.provider import reply


@pytest.fixture
def kept(admin):
    admin.put("/purposes/release", keep_payloads=True)


def in_every_field(caller, evidence, detail="The quokka knows."):
    asked = ask(caller, question="Ready, quokka?", wish="Quokka, please.")
    said = verdict(*evidence, explanation="The quokka agrees.", qualifications=["says the quokka"])
    decided = answer(caller, asked, reply("openai", said))
    action = act(caller, decided, "announce", {"quokka": "quokka"})
    finish(caller, action, ok=True, detail=detail)
    return decided, action


def test_the_payload_and_the_reply_are_kept_only_where_the_purpose_says(admin, alice, passed):
    for keep in (False, True):
        admin.put("/purposes/release", keep_payloads=keep)
        asked = ask(alice)
        decided = answer(alice, asked, reply("openai", verdict(*passed, explanation="Wombat.")))
        assert decided["answer"]["explanation"] == "Wombat."
        assert read(alice, asked)["request"] == (asked["request"] if keep else None)
        assert ["Wombat" in repr(database()), "<memory>" in repr(database())] == [keep, keep]


def test_staff_see_the_decision_and_no_words(alice, staff, admin, kept, passed):
    decided, action = in_every_field(alice, passed)

    def seen_by(viewer):
        listed = viewer.get("/assessments")
        return repr([read(viewer, decided), listed, viewer.send("GET", f"/actions/{action['id']}").text]).lower()

    assert read(staff, decided)["decision"] == "proceed"
    assert "quokka" not in seen_by(staff) + seen_by(admin)
    assert "quokka" in seen_by(alice)


def test_staff_cannot_answer_or_act_for_someone(alice, admin, approved, passed):
    waiting, action = ask(alice), act(alice, approved, "announce", {})
    for attempt in (
        lambda: answer(admin, waiting, None),
        lambda: act(admin, approved),
        lambda: finish(admin, action, ok=True),
    ):
        with refused(403, "forbidden"):
            attempt()


def test_a_payload_obeys_todays_access_to_its_shared_records(admin, alice, staff, ci, kept, passed):
    admin.put("/people/alice", groups=["hr"])
    memo = ci.reference("Omar keeps a wombat.", key="memo", readers=["hr"])
    asked = ask(alice, required=ids(memo))
    answer(alice, asked, reply("openai", verdict(memo, explanation="A wombat.")))
    follower = ask(alice, follows=asked["id"])
    alice.post("/grants", purpose="release", handle="staff")
    assert "wombat" in repr(read(alice, asked))
    assert "wombat" not in repr([read(staff, asked), read(staff, follower), staff.get("/assessments")])
    admin.put("/people/alice", groups=[])
    assert "wombat" not in repr([read(alice, asked), read(alice, follower), ask(alice, follows=follower["id"])])


def test_a_reason_does_not_quote_the_reply_or_the_evidence(alice, ci, passed):
    report(ci, "load", "wombat")
    for said in (verdict({"id": "wombat"}), verdict(*passed, wombat=1), verdict(verdict="wombat")):
        answer(alice, ask(alice), reply("openai", said))
    answer(alice, ask(alice), reply("openai", verdict(*passed)) | {"status": "wombat", "model": "wombat"})
    assert [table for table, rows in database().items() if "wombat" in repr(rows)] == ["memoryapp_revision"]


def test_a_reply_that_arrives_after_an_erasure_is_not_kept(alice, kept, passed):
    note = alice.remember("The quokka signed it off.")
    asked = ask(alice, required=ids(note))
    alice.erase(note)
    answer(alice, asked, reply("openai", verdict(*passed, explanation="The quokka agrees.")))
    assert "quokka" not in repr(database())


def test_a_follow_up_loses_the_words_that_it_replayed(alice, kept, passed):
    note = alice.remember("The quokka signed it off.")
    first = answer(alice, ask(alice, required=ids(note)), reply("openai", verdict(note)))
    assert "quokka" in repr(ask(alice, question="Why?", follows=first["id"]))
    assert "openai" in repr(alice.erase(note)["remaining"]).lower()
    assert "quokka" not in repr(database())


def test_a_replayed_assessment_does_not_return_the_old_words(alice, kept, passed):
    note, retrying = alice.remember("The quokka signed it off."), alice.with_headers({"Idempotency-Key": "ask"})
    first = ask(retrying, required=ids(note))
    assert ask(retrying, required=ids(note)) == first
    alice.correct(note, "Nobody signed it off.")
    again = ask(retrying, required=ids(note))
    assert (again["id"], again["decision"]) == (first["id"], "hold") and "quokka" not in repr(again)


def test_while_capture_is_paused_the_gate_works_and_keeps_no_words(alice, kept, passed, provider):
    alice.patch("/me", capture_paused=True)
    decided, action = in_every_field(alice, passed, detail=None)
    assert (decided["decision"], alice.get(f"/actions/{action['id']}")["status"]) == ("proceed", "succeeded")
    assert alice.get("/records", kind="episode")["count"] == 0
    with refused(409, "capture_paused", "send"):
        ask(alice, question="Quokka?", send=True)
    assert "quokka" not in repr(database()).lower()


def test_retention_takes_the_words_and_leaves_the_decision(admin, alice, kept, passed):
    admin.put("/purposes/release", retention={"contexts": 1})
    decided, _ = in_every_field(alice, passed)
    enforce.enforce(timezone.now() + timedelta(days=29))
    assert read(alice, decided)["wish"] == "Quokka, please."
    enforce.enforce(timezone.now() + timedelta(days=31))
    now = read(alice, decided)
    assert [now[field] for field in ("question", "wish", "request", "answer")] == [None] * 4
    assert "quokka" not in repr([database()[table] for table in ("gate_assessment", "memoryapp_exchange")]).lower()
    assert read(alice, decided)["model_verdict"] == "proceed"
