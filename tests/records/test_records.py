"""Storing records: their fields, twins, revisions by key, and batches."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from memoryapp.common import limits
from memoryapp.jobs.worker import run_pending
from tests.support.caller import refused
from tests.support.checks import chosen, ids, listed, nothing_changes, omitted, pins, unknown_id


def write(caller, text, **fields):
    response = caller.send("POST", "/records", {"purpose": "release", "text": text} | fields)
    return response.status_code, response.json()["id"]


def test_a_plain_record_has_the_documented_defaults(alice, time_machine):
    time_machine.move_to(datetime(2030, 10, 3, 9, tzinfo=UTC), tick=False)
    record, now = alice.remember("Friday works."), "2030-10-03T09:00:00Z"
    expected = {
        "version": 1,
        "status": "active",
        "purpose": "release",
        "kind": "report",
        "origin": "person",
        "text": "Friday works.",
        "shared": False,
        "pinned": False,
        "metadata": {},
        "source": {"ref": None, "speaker": "alice", "at": now, "quote": None},
        **dict.fromkeys(["key", "value", "applies_to", "conversation", "proposal"]),
        **dict.fromkeys(["valid_from", "expires_at", "review_at"]),
        **{name: [] for name in ("qualifications", "depends_on", "readers", "tags", "flags")},
        **dict.fromkeys(["created_at", "updated_at"], now),
    }
    assert {name: record[name] for name in expected} == expected
    assert alice.get(f"/records/{record['id']}") == record


@pytest.mark.parametrize("value", [False, 0, "", "null", "7", 1.5, 2**70, [1, None], {"a": {"b": "é"}}, None])
def test_any_json_value_comes_back_as_it_was_sent(source, value):
    stored = source.get(f"/records/{source.state('Load.', key='load', value=value)['id']}")["value"]
    assert (stored, type(stored)) == (value, type(value))


def test_text_is_kept_exactly(alice):
    text = "  <b>'; DROP TABLE x; --\r\n\t{{ 7 }} %s \\ 🐝 "
    assert alice.get(f"/records/{alice.remember(text)['id']}")["text"] == text


def test_saying_it_again_makes_no_new_record(alice):
    status, figs = write(alice, "Likes figs")
    assert status == 201
    for again in ("Likes figs", "Likes figs", "likes figs.", " LIKES  figs "):
        assert write(alice, again) == (200, figs)
    assert write(alice, "Dislikes figs")[0] == 201
    assert alice.get("/records")["count"] == 2


def test_a_twin_may_differ_in_its_reference_time_tags_and_metadata(alice):
    figs = alice.remember("Likes figs")
    other = {"source": {"ref": "chat-2", "at": "2020-01-01T00:00:00Z"}, "tags": ["food"], "metadata": {"n": 2}}
    assert write(alice, "Likes figs", **other) == (200, figs["id"])


def test_any_other_difference_makes_a_new_record(alice):
    alice.remember("Likes figs")
    differences = [
        *({"kind": "preference"}, {"key": "fruit"}, {"value": 1}, {"applies_to": "lunch"}, {"purpose": "travel"}),
        *({"qualifications": ["if ripe"]}, {"source": {"speaker": "Omar"}}, {"expires_at": "2040-01-01T00:00:00Z"}),
    ]
    assert [write(alice, "Likes figs", **each)[0] for each in differences] == [201] * len(differences)


@pytest.mark.parametrize("kind", ["message", "episode"])
def test_what_happens_twice_is_stored_twice(alice, kind):
    assert [write(alice, "Yes.", kind=kind)[0] for _ in range(2)] == [201, 201]


def test_a_corrected_record_is_no_twin_of_its_old_words(alice):
    desk = alice.correct(alice.remember("Desk 4"), "Desk 9")["record"]
    assert write(alice, "Desk 9") == (200, desk["id"])
    assert write(alice, "Desk 4")[0] == 201


@pytest.mark.parametrize("kind", ["state", "reference"])
def test_a_standing_key_gets_a_new_revision_every_time(alice, source, kind):
    slot = {"kind": kind, "shared": True, "key": "load", "applies_to": "build-41"}
    first = source.remember("Load passed.", **slot)
    note = alice.remember("Load is fine.", depends_on=pins(first))
    for text in ("Load passed.", "Load failed.", "Load passed."):
        assert write(source, text, **slot) == (200, first["id"])
    assert write(source, "Load passed.", **slot | {"applies_to": "build-42"})[0] == 201
    context = alice.recall("load", applies_to="build-41")
    assert pins(*context["records"]) == [{"id": first["id"], "version": 4}]
    assert omitted(context)[note["id"]] == "stale"


def test_an_older_or_future_report_is_refused(source):
    def report(minutes):
        return source.state(
            "Load.", key="load", source={"at": (timezone.now() + timedelta(minutes=minutes)).isoformat()}
        )

    report(-5)
    with nothing_changes():
        with refused(409, "out_of_order"):
            report(-6)
        with refused(400, "invalid", "source.at"):
            report(5)


def test_a_new_revision_keeps_its_readers(source, bob):
    source.reference("Omar earns 40.", key="pay", readers=["hr"])
    assert source.reference("Omar earns 50.", key="pay")["readers"] == ["hr"]
    assert bob.recall("Omar")["records"] == []


@pytest.mark.real_model
def test_a_batch_is_stored_in_order_found_at_once_and_embedded_later(alice):
    stored = alice.batch("I keep bees.", "I keep hens.", "i keep bees")
    assert [each["text"] for each in stored] == ["I keep bees.", "I keep hens.", "I keep bees."]
    assert chosen(alice.recall("hens")) == ids(stored[1])
    run_pending()
    scope = alice.get("/scopes/release")
    assert (scope["counts"]["active"], scope["unindexed"]) == (2, 0)


@pytest.mark.parametrize(
    ("fault", "status", "field"),
    [
        ({"text": " "}, 400, "records.2.text"),
        ({"kind": "report"}, 403, "records.2.kind"),
        ({"depends_on": [{"id": unknown_id(), "version": 1}]}, 404, "records.2"),
        ({"key": "load", "source": {"at": "2001-01-01T00:00:00Z"}}, 409, "records.2.source.at"),
    ],
)
def test_a_batch_is_all_or_nothing_and_names_the_record_at_fault(source, fault, status, field):
    source.state("Load passed.", key="load")
    state = {"purpose": "release", "kind": "state", "shared": True, "text": "Failed."}
    with nothing_changes(), refused(status, field=field):
        source.post("/records/batch", records=[state | {"purpose": "new"}, state | {"key": "load"}, state | fault])


def test_the_largest_batch_and_the_longest_text_are_taken_and_no_more(alice):
    texts = [f"Note {n}." for n in range(1001)]
    with refused(413, "too_large", "records"):
        alice.batch(*texts)
    assert len(alice.batch(*texts[:1000])) == 1000
    with refused(413, "too_large", "text"):
        alice.remember("é" * 32_001)
    assert len(alice.remember("é" * 32_000)["text"]) == 32_000


def test_a_full_scope_refuses_more(alice, monkeypatch):
    monkeypatch.setattr(limits, "SCOPE_RECORDS", 2)
    alice.remember("One.")
    with nothing_changes(), refused(413, "too_large"):
        alice.batch("Two.", "Three.")
    assert alice.remember("Two.")["status"] == "active"


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"kind": "summary"}, "depends_on"),
        ({"kind": "inference", "depends_on": []}, "depends_on"),
        ({"kind": "working"}, "conversation"),
        ({"kind": "reference"}, "shared"),
        ({"kind": "preference", "shared": True}, "shared"),
        ({"readers": ["hr"]}, "readers"),
        ({"valid_from": "2030-01-02T00:00:00Z", "expires_at": "2030-01-01T00:00:00Z"}, "expires_at"),
    ],
)
def test_fields_that_contradict_each_other_are_refused(admin, fields, field):
    with nothing_changes(), refused(400, "invalid", field):
        admin.remember("Hello.", **fields)


def test_a_time_without_an_offset_is_refused_saying_so(alice):
    with refused(400, "invalid", "expires_at") as problem:
        alice.remember("I am away.", expires_at="2030-01-01T09:00:00")
    assert "offset" in problem["detail"]


def test_a_time_is_stored_in_utc_and_filtered_by_the_persons_own_day(alice, time_machine):
    alice.patch("/me", timezone="Asia/Tokyo")
    time_machine.move_to(datetime(2030, 2, 28, 15, 30, tzinfo=UTC), tick=False)
    record = alice.remember("The plum trees are out.", source={"at": "2030-03-01T00:30:00+09:00"})
    assert record["created_at"] == record["source"]["at"] == "2030-02-28T15:30:00Z"
    context = alice.recall()
    for path, made in [("/records", record), ("/contexts", context)]:
        assert listed(alice.get(path, since="2030-03-01", until="2030-03-01")) == ids(made)
        assert listed(alice.get(path, until="2030-02-28")) == listed(alice.get(path, since="2030-03-02")) == []


def test_the_model_is_told_the_persons_own_day(alice):
    alice.patch("/me", timezone="Asia/Tokyo")
    record = alice.remember("The plum trees are out.", source={"at": "2030-03-01T00:30:00+09:00"})
    assert "2030-03-01 user" in alice.recall()["text"]
    assert "2030-03-01" in alice.summarise(record)["text"]


def test_several_records_are_pinned_and_tagged_together_or_not_at_all(alice, bob):
    ours = [write(alice, "I keep bees.", tags=["hobby"])[1], write(alice, "I keep hens.")[1]]
    theirs, change = write(bob, "I keep goats.")[1], {"pinned": True, "add_tags": ["animals"]}
    with nothing_changes():
        response = alice.send("POST", "/records/organise", change | {"records": [*ours, theirs]})
    assert response.status_code == 404
    assert alice.send("POST", "/records/organise", change | {"records": ours}).status_code == 204
    kept = [alice.get(f"/records/{each}") for each in ours]
    assert [(each["pinned"], each["tags"], each["version"]) for each in kept] == [
        (True, ["hobby", "animals"], 1),
        (True, ["animals"], 1),
    ]


def test_a_report_under_a_held_key_meets_every_guard(admin):
    admin.clear(admin.reference("Deploys are on Friday.", key="deploy.day"))
    with refused(409, "previously_removed"):
        admin.reference("Deploys are on Friday.", key="deploy.day", origin="import")
    admin.put("/conversations/secret", purpose="release", remember=False)
    with refused(409, "not_remembered"):
        admin.reference("Deploys are on Monday.", key="deploy.day", conversation="secret")
