from datetime import timedelta

from django.utils import timezone

from memoryapp.api import idempotency
from memoryapp.models import Event, Replay
from tests.api.routes import MEND, TABLE
from tests.support.caller import refused
from tests.support.checks import chosen, database, ids, nothing_changes, rolled_back

SHOWN_AGAIN = ("records.listed", "context.read", "assessment.read")


def once(caller):
    return caller.with_headers({"Idempotency-Key": "attempt-1"})


def look_too_early(monkeypatch):
    """The next request finds no earlier answer at first, as when its other copy has yet to commit."""
    find = idempotency.find_replay
    monkeypatch.setattr(idempotency, "find_replay", lambda *_: monkeypatch.setattr(idempotency, "find_replay", find))


def changes():
    """The database, less the rows that say a replay showed someone's words."""
    return database() | {"memoryapp_event": list(Event.objects.exclude(action__in=SHOWN_AGAIN).order_by("id"))}


def test_every_post_and_erasure_is_done_once_and_repeats_no_secret(things, app, admin, monkeypatch):
    for row in (row for row in TABLE if row.method == "POST" or (row.method, row.status) == ("DELETE", 200)):
        if row.path == MEND:
            continue
        caller = once(app.acting_for("alice") if "app" in row.allowed else admin)
        with rolled_back():
            first = caller.send(row.method, row.url(things), row.example(things))
            before = changes()
            again = caller.send(row.method, row.url(things), row.example(things))
            assert changes() == before, str(row)
            look_too_early(monkeypatch)
            overlapping = caller.send(row.method, row.url(things), row.example(things))
            # An upload is kept before its transaction begins, and retention drops the spare copy.
            assert changes() | {"memoryapp_importchunk": before["memoryapp_importchunk"]} == before, str(row)
        assert first.status_code == again.status_code == row.status, str(row)
        assert (overlapping.status_code, overlapping.content) == (again.status_code, again.content), str(row)
        if row.path == "/connections":
            assert again.json() == first.json() | {"key": None, "lines": []}
        elif secret := {
            "/keys": "key",
            "/people/{handle}/sign-in-link": "url",
            "/panel-links": "url",
            "/webhooks": "secret",
            "/webhooks/{id}/secret": "secret",
        }.get(row.path):
            # Signing needs a webhook's secret, so its own table has it.
            assert first.json()[secret] not in again.text + repr(before | {"memoryapp_webhook": []})
            assert again.json() | {secret: first.json()[secret]} == first.json()
        elif first.content:
            assert again.json() == first.json(), str(row)


def test_another_request_under_the_same_key_is_refused(alice):
    once(alice).remember("I keep bees.")
    with nothing_changes():
        with refused(409, "idempotency_mismatch"):
            once(alice).remember("I keep hens.")
        with refused(409, "idempotency_mismatch"):
            once(alice).recall("bees")


def test_people_do_not_share_idempotency_keys(app, alice, bob, cedar_alice):
    callers = [app.acting_for("alice"), app.acting_for("bob"), app.acting_for("newcomer"), cedar_alice]
    assert len({once(caller).remember("I keep bees.")["id"] for caller in callers}) == 4


def test_a_new_guests_first_write_is_replayed(app):
    guest = once(app.acting_for("newcomer"))
    assert guest.remember("Paid.", kind="episode") == guest.remember("Paid.", kind="episode")


def test_a_refusal_does_not_use_the_key_up(alice):
    alice.patch("/me", capture_paused=True)
    with refused(409, "capture_paused"):
        once(alice).remember("I keep bees.")
    alice.patch("/me", capture_paused=False)
    assert once(alice).remember("I keep bees.")["status"] == "active"


def test_a_key_is_kept_for_a_day_and_without_words(alice, time_machine):
    once(alice).remember("I keep bees.")
    assert "bees" not in repr(list(Replay.objects.values()))
    time_machine.move_to(timezone.now() + timedelta(hours=24))
    assert once(alice).remember("I keep hens.")["text"] == "I keep hens."


def test_a_recall_replayed_after_a_correction_does_not_return_the_old_words(alice):
    record = alice.remember("I live in Leeds.")
    alice.summarise(record)
    first = once(alice).recall("Where do I live?")
    assert "Leeds" in first["text"]
    alice.correct(record, "I live in York.")
    again = once(alice).recall("Where do I live?")
    assert (again["id"], again["current"]) == (first["id"], False)
    assert "Leeds" not in repr(again)


def test_a_write_replayed_after_a_correction_does_not_return_or_restore_the_old_words(alice):
    alice.correct(once(alice).remember("I live in Leeds."), "I live in York.")
    with nothing_changes():
        assert once(alice).remember("I live in Leeds.")["text"] == "I live in York."


def test_a_recall_replayed_after_a_pause_holds_nothing_personal(alice, agent):
    record = alice.remember("I live in Leeds.")
    assert chosen(once(agent).recall("Where do I live?")) == ids(record)
    alice.patch("/me", recall_paused=True)
    assert "Leeds" not in repr(once(agent).recall("Where do I live?"))


def test_an_agents_replayed_write_shows_no_later_correction_during_a_pause(alice):
    trusted = once(alice.new_key("agent", trusted=True))
    body = {"purpose": "release", "text": "Lives in Leeds."}
    alice.correct(trusted.post("/records", **body), "I live in York.")
    alice.patch("/me", recall_paused=True)
    assert "York" not in trusted.send("POST", "/records", body).text


def test_a_replay_obeys_todays_access(admin, alice, source):
    admin.put("/people/alice", groups=["hr"])
    source.reference("Omar earns 40.", key="pay", readers=["hr"])
    assert "earns" in once(alice).recall("Omar")["text"]
    admin.put("/people/alice", groups=[])
    assert "earns" not in repr(once(alice).recall("Omar"))
