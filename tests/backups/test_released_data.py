"""Upgrading a data folder that the first release made, with made-up people. The samples are never made again.

`answers.json` has its keys, the transcript of the chat `forecast`, and what that release answered to each request.
Alice corrected Leeds to York, cleared the bassoon, erased the pangolin and made the chat `surprise` private.
"""

import json
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.backups.conftest import on_sqlite
from tests.promises.test_no_trace import OverHttp, files_holding
from tests.support.caller import Caller, refused
from tests.support.chats import outcomes, texts, user

pytestmark = on_sqlite
SAMPLES = Path(__file__).with_name("released")
RELEASED = json.loads((SAMPLES / "answers.json").read_text(encoding="utf-8"))
# Asking changes it.
VOLATILE = "last_used_at"


def released_part(today, released):
    """Return today's answer without the fields that have been added since, at any depth."""
    if isinstance(today, dict) and isinstance(released, dict):
        shared = today.keys() & released.keys()
        return {
            name: released[name] if name == VOLATILE else released_part(today[name], released[name]) for name in shared
        }
    if isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        return list(map(released_part, today, released))
    return today


@pytest.fixture
def callers(installation):
    with ZipFile(SAMPLES / "data.zip") as archive:
        archive.extractall(installation.folder)
    # With no worker, nothing expires as the samples age, and nothing is sent to their webhook.
    client = OverHttp(installation.start(worker=False))
    return {name: Caller(key, client=client) for name, key in RELEASED["keys"].items()}


def test_an_upgrade_gives_every_answer_that_the_release_gave(callers):
    for name, path, released in RELEASED["answers"]:
        answer = callers[name].call("GET", path)
        if path == "/jobs":
            # The upgrade leaves a job of its own.
            answer["results"] = [job for job in answer["results"] if job["kind"] != "restate"]
            answer["count"] = len(answer["results"])
        assert released_part(answer, released) == released, (name, path)


@pytest.mark.long
def test_what_was_removed_stays_out_and_what_was_waiting_goes_on(callers, installation):
    alice = callers["alice"]
    assert files_holding("bassoon", installation)
    assert files_holding("pangolin", installation) == files_holding("zanzibar", installation) == set()
    for removed in ("I keep a pangolin.", "I play the bassoon.", "I live in Leeds."):
        with refused(409, "previously_removed"):
            callers["agent"].remember(removed)
    replayed = user("At home I keep a pangolin.", at="2020-01-01T00:00:00Z")
    assert outcomes(alice.chat(replayed, conversation="new")) == ["previously_removed"]
    assert outcomes(alice.chat(user("One more thing."), conversation="surprise")) == ["not_remembered"]
    with refused(409, "not_remembered"):
        alice.say("One more thing.", conversation="surprise")
    with refused(401):
        callers["revoked"].get("/me")
    assert outcomes(alice.chat(*RELEASED["transcript"], conversation="forecast")) == ["seen"] * 4

    for chat, question, hidden in [("city", "Where do I live?", "Leeds"), ("hobby", "What do I play?", "bassoon")]:
        context = alice.recall(question, conversation=chat, history="full")
        assert question in texts(context["records"])
        assert hidden not in context["text"]

    [proposal], [upload] = alice.get("/proposals")["results"], alice.get("/imports")["results"]
    alice.post(f"/proposals/{proposal['id']}/approve")
    assert {"I live in York.", "Alice cycles to work."} <= set(texts(alice.recall()["records"]))
    assert alice.post(f"/imports/{upload['id']}/accept")["created"] == 2
    decision = callers["omar"].post(
        "/assessments", policy="release", applies_to="build-41", question="Is it still ready?", provider="none"
    )
    assert decision["decision"] == "proceed"


@pytest.mark.long
def test_restoring_what_the_release_cleared_gives_its_turns_back(callers):
    alice = callers["alice"]
    [cleared] = [each for each in alice.get("/records", status="cleared")["results"] if "bassoon" in each["text"]]
    assert alice.get("/withholdings", because=cleared["id"])["count"] == 2
    alice.restore(cleared)
    given = alice.recall(conversation="hobby", history="full", limit=0, preferences=0)
    assert ("bassoon" in given["text"], given["omitted"]) == (True, [])
