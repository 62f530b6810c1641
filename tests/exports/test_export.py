import csv
import io
import json
from pathlib import Path
from urllib.parse import urlencode

import pytest

from memoryapp.exports import queries
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Record, Revision
from tests.support.caller import refused

FORMAT_1 = Path(__file__).with_name("wellkept-format-1.json")


def download(caller, **query):
    response = caller.send("GET", f"/export?{urlencode(query)}")
    assert response.status_code == 200
    assert response["Content-Disposition"].startswith("attachment")
    return b"".join(response.streaming_content)


def exported(caller, **query):
    return json.loads(download(caller, **query))


def preview(caller, document, purpose="moved"):
    started = caller.upload(json.dumps(document).encode(), purpose)
    run_pending()
    path = f"/imports/{started['id']}"
    return caller.get(path) | {"items": caller.get(f"{path}/items", limit=500)["results"]}


def bring(caller, document, without=(), purpose="moved"):
    seen = preview(caller, document, purpose)
    left = [item["id"] for item in seen["items"] if item["text"] in without]
    return caller.post(f"/imports/{seen['id']}/accept", without=left)["created"]


def held_by(caller):
    return {record["text"]: record for record in caller.get("/records", limit=500)["results"]}


def on(*records):
    return [{"id": record["id"], "version": record["version"]} for record in records]


def without_ids(document):
    text = json.dumps(document["records"])
    for number, record in enumerate(document["records"]):
        text = text.replace(record["id"], f"record {number}")
    records = json.loads(text)
    for record in records:
        del record["purpose"]
        for version in record["versions"]:
            del version["editor"]
    return records


@pytest.fixture
def story(alice, agent):
    day = alice.remember("Releases go out on Friday.", tags=["team"], pinned=True, source={"ref": "Stand-up"})
    alice.remember("Thursday is for testing.", depends_on=on(day))
    day = alice.correct(day, "Releases go out on Monday.", reason="It moved.")["record"]
    freeze = alice.remember("The freeze starts at noon.", depends_on=on(day), expires_at="2999-01-01T00:00:00Z")
    alice.summarise(day, freeze)
    turns = [("user", "yes"), ("assistant", "Shall I book it?"), ("user", "yes"), ("user", "My desk is by the door.")]
    alice.chat(*({"role": role, "content": text} for role, text in turns))
    alice.clear(alice.remember("My desk is by the door.", depends_on=on(alice.turns()[-1])))
    agent.remember("Alice enjoys long meetings.")
    return exported(alice)


def test_an_export_imports_again_whole_and_only_once(story, bob):
    assert {record["status"] for record in story["records"]} == {"active", "stale", "cleared", "proposed"}
    assert any(record["withheld"] for record in story["records"])
    assert bring(bob, story) == len(story["records"]) == 10
    copy = exported(bob)
    assert without_ids(copy) == without_ids(story)
    assert {each["id"] for each in copy["records"]}.isdisjoint(each["id"] for each in story["records"])
    assert bring(bob, story) == 0
    assert len(bob.get("/proposals")["results"]) == 1
    recalled = bob.recall("releases testing desk meetings", purpose="moved", block="json")["text"]
    assert "Monday" in recalled
    assert not any(word in recalled for word in ("Friday", "Thursday", "door", "meetings"))


def test_importing_ones_own_export_adds_nothing(story, alice):
    assert bring(alice, story, purpose="release") == 0


def test_an_imported_summary_is_still_kept_current(story, bob):
    bring(bob, story)
    bob.correct(held_by(bob)["The freeze starts at noon."], "The freeze starts at four.")
    run_pending()
    [summary] = bob.get("/records", kind="summary")["results"]
    assert (summary["status"], "four" in summary["text"], "noon" in summary["text"]) == ("active", True, False)


def test_a_transcript_sent_again_after_an_import_adds_only_new_turns(alice, bob):
    turns = [{"role": "user", "content": "Hello there."}, {"role": "assistant", "content": "Good morning."}]
    alice.chat(*turns)
    bring(bob, exported(alice), purpose="release")
    bob.chat(*turns, {"role": "user", "content": "One more thing."})
    assert len(bob.turns()) == 3


def test_what_lost_a_parent_is_stale_and_so_is_what_rests_on_it(alice, bob, source):
    rule, own = source.reference("Deploys need two approvals."), alice.remember("I lead the team.")
    child = alice.remember("I approve deploys.", depends_on=on(own))
    alice.remember("Ask me first.", depends_on=on(child))
    alice.remember("I need one more approval.", depends_on=on(rule))
    document = exported(alice)
    assert "two approvals" not in json.dumps(document)
    assert any("not in the file: 1" in warning for warning in preview(bob, document)["warnings"])
    assert bring(bob, document, without=["I lead the team."]) == 3
    assert {each["status"] for each in exported(bob)["records"]} == {"stale"}


def test_a_later_export_rests_on_the_earlier_copy_only_at_the_same_version(alice, bob):
    day, room = alice.remember("We meet on Friday."), alice.remember("We meet upstairs.")
    bring(bob, exported(alice))
    bob.correct(held_by(bob)["We meet on Friday."], "We meet on Sunday.")
    alice.remember("Saturday is free.", depends_on=on(alice.correct(day, "We meet on Monday.")["record"]))
    alice.remember("Take the stairs.", depends_on=on(room))
    assert bring(bob, exported(alice)) == 2
    records = held_by(bob)
    assert records["Saturday is free."]["status"] == "stale"
    assert records["Take the stairs."]["status"] == "active"
    assert records["Take the stairs."]["depends_on"] == on(records["We meet upstairs."])


def test_format_1_always_imports(bob):
    assert bring(bob, json.loads(FORMAT_1.read_text())) == 3
    records = held_by(bob)
    assert records["Releases go out on Monday."]["version"] == 2
    assert records["Thursday is for testing."]["status"] == "stale"
    assert records["Releases are on Monday."]["origin"] == "model"
    assert records["Releases are on Monday."]["depends_on"] == on(records["Releases go out on Monday."])


@pytest.mark.parametrize(
    ("record", "version", "cause"),
    [
        ({"kind": "state"}, {}, "shared"),
        ({"status": "erased"}, {}, "status"),
        ({"status": "cleared"}, {}, "cleared"),
        ({"shared": True}, {}, "not known"),
        ({}, {"text": "x" * 32_001}, "text"),
        ({}, {"text": "a\x00b"}, "NUL"),
        ({}, {"version": 2}, "out of order"),
        ({}, {"created_at": "soon"}, "created_at"),
        ({}, {"text": "The token is ghp_" + "aB3dE6gH9jK2" * 3}, "credential"),
    ],
)
def test_a_bad_record_is_skipped_and_nothing_rests_on_it_unnoticed(bob, record, version, cause):
    document = json.loads(FORMAT_1.read_text())
    document["records"][0] |= record
    document["records"][0]["versions"][0] |= version
    first = preview(bob, document)["items"][0]
    assert first["disposition"] == "skipped"
    assert cause in first["reason"]
    assert bring(bob, document) == 2
    assert not Record.objects.filter(status="active").exists()


def test_erased_words_do_not_come_back_as_an_earlier_version(bob):
    bob.erase(bob.remember("Releases go out on Friday.", purpose="moved"))
    assert bring(bob, json.loads(FORMAT_1.read_text())) == 3
    assert b"Friday" not in download(bob)


def test_a_cycle_and_a_newer_format_are_refused(bob):
    document = json.loads(FORMAT_1.read_text())
    assert "format 2" in preview(bob, document | {"wellkept": 2})["error"]
    document["records"][0]["versions"][1]["depends_on"] = [{"id": document["records"][2]["id"], "version": 1}]
    seen = preview(bob, document)
    assert (seen["status"], "cycle" in seen["error"], seen["items"]) == ("failed", True, [])


def test_a_file_cannot_name_someone_here_as_an_editor(bob, admin):
    document = json.loads(FORMAT_1.read_text())
    document["records"][0]["versions"][1] |= {"editor": "admin", "by_owner": False}
    bring(bob, document)
    revision = Revision.objects.get(version=2)
    assert (revision.editor, revision.metadata) == (None, {"edited_by": "admin"})


def test_who_may_export_what(alice, bob, agent, app):
    alice.remember("Window seats.", purpose="travel")
    alice.erase(alice.remember("An erased line."))
    alice.remember("A kept line.")
    bob.remember("Someone else's line.")
    alice.patch("/me", recall_paused=True, capture_paused=True)
    document = exported(alice)
    assert [each["versions"][0]["text"] for each in document["records"]] == ["A kept line.", "Window seats."]
    assert any("2 purposes" in warning for warning in preview(bob, document)["warnings"])
    assert exported(alice, purpose="travel")["purposes"] == ["travel"]
    limited = alice.new_key("person", purposes=["travel"])
    assert b"release" not in download(limited, include="all")
    for caller, query, status in [
        (limited, {"purpose": "release"}, 403),
        (agent, {}, 403),
        (app.acting_for("nobody"), {}, 404),
        (alice, {"purpose": "unheard-of"}, 404),
        (alice, {"format": "xml"}, 400),
    ]:
        with refused(status):
            caller.get("/export", **query)
    noted = alice.get("/activity", action="memory.exported", kind="read")["results"]
    assert sorted(each["count"] for each in noted) == [1, 1, 2]


def test_chosen_records_alone_and_only_ones_own(alice, bob):
    first, _, third = (alice.remember(text)["id"] for text in ("I keep bees.", "I keep hens.", "I keep goats."))
    assert [each["id"] for each in exported(alice, records=f"{third},{first}")["records"]] == [first, third]
    with refused(404):
        alice.get("/export", records=f"{first},{bob.remember('I keep newts.')['id']}")
    with refused(400, "invalid", "records.1"):
        alice.get("/export", records=f"{first},bees")


def test_no_version_drawn_from_what_they_can_no_longer_read(alice, admin, source):
    admin.put("/people/alice", groups=["finance"])
    budget = source.reference("The budget is 40,000.", readers=["finance"])
    alice.remember("Half of it is 20,000.", depends_on=on(budget))
    alice.correct(alice.remember("We can spend 40,000.", depends_on=on(budget)), "Ask finance.", depends_on=[])
    admin.put("/people/alice", groups=[])
    [record] = exported(alice)["records"]
    assert [(each["version"], each["text"]) for each in record["versions"]] == [(2, "Ask finance.")]


def test_queries_and_activity_come_on_request_and_batches_lose_nothing(alice, monkeypatch):
    monkeypatch.setattr(queries, "BATCH", 2)
    texts = [f"Line {number}." for number in range(5)]
    alice.batch(*texts)
    for text in texts:
        alice.recall(f"About {text}")
    assert "queries" not in exported(alice)
    document = exported(alice, include="all")
    assert [each["versions"][0]["text"] for each in document["records"]] == texts
    assert [each["query"] for each in document["queries"]] == [f"About {text}" for text in texts]
    assert len(document["activity"]) == len(alice.get("/activity")["results"])
    for format in ("csv", "md"):
        content = download(alice, format=format, include="all")
        assert b"About Line 4." in content
        assert b"memory.exported" in content


def test_csv_is_safe_in_a_spreadsheet(alice):
    formulas = ["=1+1", "+1", "-2", "@SUM(A1)", "\t=3", "\r=4", " =5"]
    alice.batch(*formulas, 'Café, "quoted"\nand a line', tags=["=tag"])
    content = download(alice, format="csv")
    assert content.startswith(b"\xef\xbb\xbfid,purpose,kind,status,text,")
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    assert [row["text"] for row in rows] == [*(f"'{each}" for each in formulas), 'Café, "quoted"\nand a line']
    assert rows[0]["tags"] == "'=tag"


def test_markdown_keeps_text_as_text(alice):
    alice.remember("<b>Hi</b> ![x](y)\n\n# Title\n1. one\n---")
    lines = [line.strip() for line in download(alice, format="md").decode().splitlines()]
    assert lines[4:8] == [r"- \<b\>Hi\</b\> !\[x\](y)", r"\# Title", r"1\. one", r"\---"]


def test_an_export_comes_back_with_its_purposes_and_waiting_corrections(alice, bob):
    dose = alice.remember("I take metformin.", "health")
    alice.remember("I like aisle seats.", "travel")
    alice.correct(dose, "Takes metformin twice a day.", origin="model")
    document = exported(alice)
    assert bring(bob, document, purpose="travel") == 2
    assert [record["text"] for record in bob.recall(purpose="travel")["records"]] == ["I like aisle seats."]
    assert "I take metformin." in bob.recall("metformin", "health")["text"]
    [proposal] = bob.get("/proposals")["results"]
    bob.post(f"/proposals/{proposal['id']}/approve")
    assert "twice a day" in bob.recall("metformin", "health")["text"]
    assert bring(bob, document, purpose="travel") == 0


def test_a_limited_key_neither_imports_nor_sees_another_purposes_entries(alice, bob):
    alice.remember("I take metformin.", "health")
    alice.remember("I like aisle seats.", "travel")
    document, limited = exported(alice), bob.new_key("person", purposes=["travel"])
    assert [item["code"] for item in preview(limited, document, "travel")["items"]] == ["forbidden", None]
    path = f"/imports/{preview(bob, document, 'travel')['id']}"
    assert "metformin" not in str(limited.get(f"{path}/items"))
    assert limited.post(f"{path}/accept", without=[])["created"] == 1
    bob.post("/scopes/health/erase")
    assert "metformin" not in str(bob.get(f"{path}/items"))


def test_an_old_export_with_a_card_number_imports_without_it(alice, bob):
    alice.say("Placeholder.")
    document = exported(alice)
    text = "My card is 4111 1111 1111 1111. I live in Leeds. I like tea."
    document["records"][0]["versions"][0]["text"] = text
    document["records"][0]["withheld_spans"] = f"{text.index('I live')}-{text.index(' I like')}"
    assert bring(bob, document) == 1
    [turn] = bob.recall(purpose="moved", conversation="chat-1")["records"]
    assert turn["text"] == "My card is [credential removed]. I like tea."
