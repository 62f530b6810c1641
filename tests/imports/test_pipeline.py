"""An import through the API: upload, preview, accept, and what keeps an entry out."""

from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from memoryapp.common import limits
from memoryapp.jobs.worker import run_pending
from memoryapp.models import ImportChunk
from memoryapp.retention import enforce
from tests.promises.test_no_trace import tables_holding
from tests.support.caller import refused
from tests.support.checks import nothing_changes

SAMPLES = Path(__file__).parent / "samples"
LIST = b"- I keep zqxquokk bees.\n- I live in Leeds.\n- i live in  leeds\n"


def previewed(caller, content=LIST, **fields):
    upload = caller.upload(content, **fields)
    run_pending()
    return caller.get(f"/imports/{upload['id']}")


def accept(caller, upload, **fields):
    return caller.post(f"/imports/{upload['id']}/accept", **fields)["created"]


def items(caller, upload):
    return caller.get(f"/imports/{upload['id']}/items")["results"]


def test_nothing_is_recalled_before_it_is_accepted_and_a_repeat_is_merged(alice):
    upload = previewed(alice)
    assert (upload["status"], upload["format"]) == ("ready", "list")
    assert upload["counts"] == {"offered": 2, "held": 0, "skipped": 1}
    assert not ImportChunk.objects.exists()
    assert alice.recall("Leeds")["records"] == []
    assert accept(alice, upload) == 2
    [record] = alice.recall("Leeds", limit=1)["records"]
    assert (record["origin"], record["source"]["at"], record["source"]["ref"].count("line")) == ("import", None, 2)
    assert '"date"' not in alice.recall("Leeds")["text"]
    assert "date unknown" in alice.summarise(record)["text"]


def test_a_second_import_or_acceptance_adds_nothing(alice):
    first, early = previewed(alice), previewed(alice)
    assert [accept(alice, upload) for upload in (first, first, early, previewed(alice))] == [2, 0, 0, 0]


@pytest.mark.parametrize("removal", ["erase", "clear", "correct"])
def test_what_was_removed_stays_gone(alice, removal):
    waiting = previewed(alice)
    accept(alice, previewed(alice))
    [record] = alice.get("/records", q="bees")["results"]
    alice.correct(record, "I keep hens.") if removal == "correct" else getattr(alice, removal)(record)
    again = previewed(alice)
    assert {name: items(alice, again)[0][name] for name in ("text", "code")} == {
        "text": None,
        "code": "previously_removed",
    }
    assert accept(alice, again) == accept(alice, waiting) == 0
    assert "bees" not in alice.recall("bees")["text"]


@pytest.mark.parametrize("whole", [False, True])
def test_erasure_reaches_previews_and_unread_files(alice, whole):
    previewed(alice)
    accept(alice, previewed(alice))
    unread = alice.upload(LIST)
    assert len(tables_holding("zqxquokk")) == 3
    alice.post("/scopes/release/erase") if whole else alice.erase(alice.get("/records", q="bees")["results"][0])
    run_pending()
    assert tables_holding("zqxquokk") == set()
    assert whole or alice.get(f"/imports/{unread['id']}")["status"] == "failed"


def test_no_break_spaces_and_separate_accents_make_no_new_memory(alice):
    assert accept(alice, previewed(alice, "- Likes the café".encode())) == 1
    assert accept(alice, previewed(alice, "- Likes\xa0the cafe\u0301".encode())) == 0


def test_the_person_chooses_items(alice):
    upload = previewed(alice)
    bees, _, repeat = (item["id"] for item in items(alice, upload))
    assert accept(alice, upload, items=[repeat]) == 0
    assert accept(alice, upload, without=[bees]) == 1
    with refused(400, field="items"):
        accept(alice, upload, items=[upload["id"]])


def test_a_credential_is_skipped_and_not_kept(alice):
    key = "wk_" + "0a" * 24
    upload = previewed(alice, f"- My key is {key}\n- I like figs.\n".encode())
    assert items(alice, upload)[0]["code"] == "secret_detected"
    assert tables_holding(key) == set()


def test_a_pause_stops_uploads_reading_and_accepting(alice):
    ready, unread = previewed(alice), alice.upload(LIST)
    alice.patch("/me", capture_paused=True)
    with nothing_changes():
        with refused(409, "capture_paused"):
            alice.upload(LIST)
        with refused(409, "capture_paused"):
            accept(alice, ready)
    alice.patch("/me", capture_paused=False)
    run_pending()
    assert alice.get(f"/imports/{unread['id']}")["status"] == "failed"
    assert not ImportChunk.objects.exists()


def test_a_bad_upload_names_its_cause(alice, monkeypatch):
    with refused(400, field="file"):
        alice.upload(b"")
    with refused(400, field="file"):
        alice.post("/imports", purpose="release")
    with refused(400, field="colour"):
        alice.upload(LIST, colour="red")
    failed = previewed(alice, b"\x89PNG\r\n\x1a\n\x00\x00\x00")
    assert failed["status"] == "failed" and failed["error"]
    with refused(409, "not_ready"):
        accept(alice, failed)
    monkeypatch.setattr(limits, "IMPORT_BYTES", 10)
    with refused(413, field="file"):
        alice.upload(LIST)


def test_a_preview_expires(alice):
    previewed(alice)
    enforce.enforce(timezone.now() + timedelta(days=7))
    assert tables_holding("zqxquokk") == set()


@pytest.mark.parametrize(
    ("sample", "fields", "offered", "held"),
    [
        ("chatgpt/conversations.json", {}, 6, 4),
        ("chatgpt/legacy-export.zip", {}, 6, 4),
        ("claude/memories.json", {}, 6, 0),
        ("claude/legacy-export.zip", {}, 7, 0),
        ("claude/split/memories-000.zip", {}, 3, 1),
        ("pasted/dated-list.txt", {}, 9, 2),
        ("pasted/plain-copy.txt", {}, 4, 0),
        ("pasted/evidence-style.txt", {}, 2, 0),
        ("mem0/oss-get-all.json", {"owner": "ana"}, 2, 2),
        ("mem0/platform-page1.json", {}, 1, 1),
        ("mcp/memory.jsonl", {}, 7, 0),
        ("mcp/read-graph.json", {}, 1, 0),
        ("markdown/project/CLAUDE.md.sample", {}, 5, 0),
    ],
)
def test_each_sample_end_to_end(alice, sample, fields, offered, held):
    upload = previewed(alice, (SAMPLES / sample).read_bytes(), **fields)
    assert (upload["counts"]["offered"], upload["counts"]["held"]) == (offered, held)
    assert accept(alice, upload) == offered


def test_forgetting_a_chatgpt_conversation_takes_the_memories_that_were_saved_in_it(alice):
    accept(alice, previewed(alice, (SAMPLES / "chatgpt/conversations.json").read_bytes(), conversations="true"))
    before = alice.get("/records", kind="report")["results"]
    chat = next(record["conversation"] for record in before if record["conversation"])
    assert alice.turns(chat)
    alice.put(f"/conversations/{chat}", purpose="release", remember=False)
    others = [record for record in before if record["conversation"] != chat]
    assert alice.get("/records", kind="report")["results"] == others
