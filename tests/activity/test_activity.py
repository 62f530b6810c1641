"""Who, and which key, read or changed a person's memory."""

from datetime import UTC, datetime

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from accounts.actor import Actor
from accounts.models import Key, Person
from memoryapp.activity.log import Read
from memoryapp.activity.queries import ActivityFilter, filter_activity
from memoryapp.common.paging import NEWEST
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Event
from memoryapp.panel import wording
from tests.panel.visitors import Visitor, url, words
from tests.support.caller import refused
from tests.support.checks import ids, nothing_changes


def log(caller, *fields, **filters):
    """Oldest first."""
    rows = reversed(caller.get("/activity", **filters)["results"])
    return [tuple(row[name] for name in fields) if fields else row["action"] for row in rows]


def test_a_change_names_the_person_and_the_key_and_holds_no_words(alice, bob, app):
    record = alice.remember("I sit at desk 4.")
    app.acting_for("alice").correct(record, "I sit at desk 9.", reason="New desk")
    row = alice.get("/activity")["results"][0]
    assert (row["action"], row["kind"], row["subject"]) == ("record.corrected", "change", record["id"])
    assert (row["person"], row["key"]["name"], row["key"]["kind"]) == ("alice", "Test app", "app")
    assert "desk" not in repr(list(Event.objects.values()))
    assert log(bob) == []


def test_her_own_reads_are_not_noted_and_an_applications_are_once_a_request(alice, app):
    record = alice.batch("I sit at desk 4.", "I like tea.")[0]
    context = alice.recall("desk")
    one = f"/records/{record['id']}"
    paths = [one, f"{one}/history", "/records", f"/contexts/{context['id']}", "/contexts"]
    with nothing_changes():
        for path in paths:
            alice.get(path)
    for path in paths:
        app.acting_for("alice").get(path)
    assert log(alice, "action", "via", "subject", "count", kind="read")[1:] == [
        ("record.read", "app", record["id"], 1),
        ("history.read", "app", record["id"], 1),
        ("records.listed", "app", None, 2),
        ("context.read", "app", context["id"], 1),
        ("contexts.listed", "app", context["id"], 1),
    ]


def test_an_agents_list_across_purposes_is_one_row_that_counts_only_her_records(alice, agent, source):
    alice.remember("I sit at desk 4.")
    alice.remember("I like aisle seats.", "travel")
    shared = source.reference("Releases go out on Tuesdays.")
    assert agent.get("/records")["count"] == 3
    agent.get(f"/records/{shared['id']}")
    assert log(alice, "action", "via", "purpose", "count", kind="read") == [("records.listed", "agent", None, 2)]


@pytest.fixture
def by_link(alice, app):
    return Visitor("alice").comes_by_link(app.headers["Authorization"].removeprefix("Bearer "))


def test_a_page_opened_through_a_panel_link_names_the_key_that_made_it(alice, by_link):
    record = alice.batch("I sit at desk 4.", "I like tea.")[0]
    assert "desk 4" in words(by_link.opens("erase", all="everything"))
    assert "desk 4" in words(by_link.opens("correct", record["id"]))
    assert log(alice, "action", "subject", "count", kind="read") == [
        ("records.listed", None, 2),
        ("record.read", record["id"], 1),
    ]
    key = {"id": str(Key.objects.get(kind="app").id), "name": "Test app", "kind": "app"}
    assert log(alice, "via", "key", kind="read") == [("link", key)] * 2


def test_a_redirect_and_a_poll_show_nothing_and_are_not_noted(alice, by_link):
    record = alice.remember("I sit at desk 4.")
    alice.summarise(record)
    assert by_link.client.post(url("correct", record["id"]), {"expected_version": 1, "text": "Desk 9."}).url == "/"
    job = alice.post("/summaries", purpose="release", records=[record["id"]])["job"]
    assert by_link.client.get(url("job", job), headers={"HX-Trigger": "live"}).status_code == 204
    assert log(alice, "via", kind="read", action="records.listed") == []


def test_a_recall_and_a_writes_echo_have_only_their_own_rows(alice, app):
    hers = app.acting_for("alice")
    hers.recall("desk")
    record = hers.batch("I sit at desk 4.", "I like tea.")[0]
    hers.correct(record, "I sit at desk 9.")
    assert log(alice) == ["context.made", "record.created", "record.corrected"]


def test_a_small_change_does_not_cover_for_a_large_read(alice, app):
    records = alice.batch("I sit at desk 4.", "I like tea.", "I keep bees.")
    alice.post("/records/clear", records=ids(*records[1:]))
    assert len(app.acting_for("alice").post("/records/clear", records=ids(*records))["results"]) == 3
    assert sorted(log(alice, "action", "count")[2:]) == [("record.cleared", 1), ("records.listed", 3)]


def test_every_read_has_plain_words():
    reverse("panel:home")  # Loading the addresses adds the gate's words.
    assert set(Read) <= set(wording.TERMS["event"])


def test_a_refused_read_is_not_noted(alice, agent):
    record = alice.remember("I sit at desk 4.")
    with nothing_changes(), refused(403):
        agent.get(f"/records/{record['id']}/history")


def test_a_staff_list_is_noted_for_those_whose_words_it_showed(alice, bob, staff):
    for person in (alice, alice, bob):
        person.recall("desk")
    alice.post("/grants", purpose="release", handle="staff")
    staff.get("/contexts")
    assert log(alice, "person", "purpose", "count", action="contexts.listed") == [("staff", "release", 2)]
    assert log(bob) == ["context.made"]


def test_filters(alice, time_machine):
    time_machine.move_to(datetime(2030, 3, 1, 9, tzinfo=UTC))
    record = alice.remember("I sit at desk 4.")
    time_machine.move_to(datetime(2030, 3, 2, 9, tzinfo=UTC))
    alice.correct(record, "I sit at desk 9.")
    alice.recall("seat", "travel")
    assert log(alice, purpose="travel") == log(alice, kind="read") == ["context.made"]
    assert log(alice, since="2030-03-02", kind="change") == ["record.corrected"]
    assert log(alice, "subject", until="2030-03-01") == [(record["id"],)]
    assert log(alice.new_key("person", purposes=["travel"])) == ["context.made"]
    with refused(400, field="kind"):
        alice.get("/activity", kind="write")


def test_the_shared_log_is_for_reviewers_and_names_no_hidden_record(alice, staff, reviewer, admin, source, cedar_admin):
    alice.remember("I sit at desk 4.")
    public = source.reference("Releases go out on Tuesdays.")
    source.reference("The budget is 40,000.", readers=["finance"])
    for reader in (reviewer, admin):
        assert log(reader, "subject", "person", "via", shared="true") == [(public["id"], None, "source")]
    assert log(cedar_admin, shared="true") == []
    for reader in (alice, staff):
        with refused(403):
            reader.get("/activity", shared="true")


def test_only_a_person_or_their_application_has_a_log(agent, source, app):
    for caller, status in ((agent, 403), (source, 403), (app, 400)):
        with refused(status):
            caller.get("/activity")
    assert log(app.acting_for("nobody")) == []


def test_queries_do_not_grow_with_rows(alice, app):
    for number in range(6):
        app.acting_for("alice").remember(f"Note {number}.")
    log(alice)  # The first use of a key costs one write more.
    counts = set()
    for limit in (1, 6):
        with CaptureQueriesContext(connection) as queries:
            assert len(log(alice, limit=limit)) == limit
        counts.add(len(queries))
    assert len(counts) == 1


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL scans a table this small.")
@pytest.mark.parametrize("shared", [False, True])
def test_a_page_is_read_from_an_index_in_order(admin, shared):
    events = filter_activity(Actor.of(Person.objects.get()), ActivityFilter(shared=shared))
    plan = events.order_by(*NEWEST).explain()
    assert "SEARCH memoryapp_event USING INDEX" in plan
    assert "FOR ORDER BY" not in plan


def test_a_command_or_a_job_is_not_the_persons_own_doing(alice, tmp_path):
    (tmp_path / "list.md").write_text("- I keep geese.")
    call_command("import", "mesa", str(tmp_path / "list.md"), "--purpose", "release", "--handle", "alice")
    call_command("export", "mesa", "alice", "--out", str(tmp_path / "out.json"))
    rows = alice.get("/activity")["results"]
    assert (len(rows) > 1, {(row["person"], row["via"]) for row in rows}) == (True, {(None, "operator")})
    alice.chat({"role": "user", "content": "I am allergic to peanuts."})
    run_pending()
    assert {row["person"] for row in alice.get("/activity")["results"] if row["via"] == "job"} == {None}
