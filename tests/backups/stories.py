"""What can happen between a backup and its restore. A story yields once for the backup, and once for the restore.

`owner` is a guest of its own, and `word` is found in no other story. After the restore `word` must be nowhere.
"""

from datetime import timedelta

import time_machine
from django.utils import timezone

from accounts.models import Person
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Hold
from memoryapp.retention import enforce
from tests.promises.test_no_trace import MARKER, spread, tables_holding
from tests.support.caller import Caller, refused
from tests.support.chats import assistant, outcomes, user
from tests.support.checks import pins

STORIES = []


def story(tell):
    STORIES.append(tell)
    return tell


def handle(owner):
    return owner.headers["X-On-Behalf-Of"]


def recalled(owner, **fields):
    return [each["text"] for each in owner.recall(**fields)["records"]]


@story
def a_record_in_every_store(owner, admin, word):
    record = spread(owner, Caller.summarise)
    yield
    receipt = owner.erase(record, sources=True)
    yield
    assert tables_holding(MARKER) == set()
    assert owner.get(f"/receipts/{receipt['id']}") == receipt


@story
def several_records(owner, admin, word):
    gone, kept = [owner.remember(f"{word} {n}") for n in range(2)], owner.remember("I keep bees.")
    yield
    newer = owner.remember(f"A newer {word}.")
    owner.post("/records/erase", records=[each["id"] for each in (*gone, newer)])
    yield
    assert owner.get("/records")["results"] == [kept]
    for text in (gone[0]["text"], newer["text"]):
        with refused(409, "previously_removed"):
            owner.remember(text, origin="model")


@story
def sentences_that_a_preview_listed(owner, admin, word):
    owner.chat(user(f"Hello there. I keep a {word} at home. I grow figs. My {word} bites."), extract=False)
    owner.summarise(conversation="chat-1")
    owner.recall(f"I keep a {word} at home. Is that legal?", history="none", limit=0)
    yield
    preview = owner.post("/previews", action="erase", purpose="release", about=word)
    receipt = owner.post(f"/previews/{preview['id']}/apply")["receipt"]
    yield
    assert owner.turns()[0]["text"] == "Hello there. [erased] I grow figs. [erased]"
    assert owner.get(f"/receipts/{receipt['id']}") == receipt


@story
def a_restatement_that_was_only_withheld(owner, admin, word):
    owner.chat(user("I grow figs. Every day I take my sertraline."), extract=False)
    record = owner.remember("I take sertraline every day.")
    yield
    owner.erase(record)
    yield
    assert recalled(owner, conversation="chat-1", limit=0) == ["I grow figs."]


@story
def a_scope(owner, admin, word):
    owner.remember(f"I keep a {word}.")
    context, elsewhere = owner.recall(f"{word}?", conversation=word), owner.remember("Aisle.", purpose="travel")
    owner.post("/grants", conversation=word, purpose="release", handle="admin")
    yield
    owner.post("/scopes/release/erase")
    yield
    assert owner.get("/records")["results"] == [elsewhere]
    with refused(409, "stale_context"):
        owner.remember("Late work.", context=context["id"])


@story
def a_scope_erased_before_the_backup_is_not_erased_again(owner, admin, word):
    owner.remember(f"I keep a {word}.")
    owner.post("/scopes/release/erase")
    kept = owner.remember("I keep bees.")
    yield
    yield
    assert owner.get("/records")["results"] == [kept]
    assert len(owner.get("/receipts")["results"]) == 1


@story
def everything_of_a_member(owner, admin, word):
    admin.put(f"/people/{handle(owner)}", role="member")
    owner.remember(f"I keep a {word}.", purpose="travel")
    owner.reference(f"Never approved: {word}.")
    theirs = admin.reference("The office opens at nine.")
    assert owner.correct(theirs, f"It opens at {word}.")["proposal"]
    yield
    owner.post("/me/erase")
    yield
    assert admin.read(theirs) == theirs


@story
def a_person(owner, admin, word):
    admin.put(f"/people/{word}", role="member")
    owner.acting_for(word).remember(f"I keep a {word}.")
    yield
    receipt = admin.delete(f"/people/{word}")
    yield
    assert admin.get(f"/receipts/{receipt['id']}") == receipt


@story
def someone_who_came_after_the_backup(owner, admin, word):
    yield
    receipt = owner.erase(owner.remember(f"I keep a {word}."))
    yield
    with refused(404):
        admin.get(f"/receipts/{receipt['id']}")


@story
def a_conversation(owner, admin, word):
    owner.chat(user(f"I keep a {word}."), assistant("Noted."), conversation=word)
    owner.recall("Anything?", conversation=word, fresh=True)
    yield
    owner.put(f"/conversations/{word}", purpose="release", remember=False)
    yield
    assert outcomes(owner.chat(user("One more thing."), conversation=word)) == ["not_remembered"]


@story
def a_document_and_someones_summary_of_it(owner, admin, word):
    admin.put(f"/people/{handle(owner)}", role="member")
    admin.put("/documents/manual", purpose="release", text=f"# Pets\n\nBring your {word}.")
    [section] = admin.get("/records", q=word)["results"]
    assert word in owner.summarise(section)["text"]
    yield
    admin.erase(section)
    yield


@story
def an_approved_proposal_to_erase(owner, admin, word):
    record = owner.remember(f"I keep a {word}.")
    yield
    proposal = owner.delete(f"/records/{record['id']}?propose=true")["proposal"]
    owner.post(f"/proposals/{proposal}/approve")
    yield


@story
def imports_discarded_or_accepted_and_erased(owner, admin, word):
    previewed = owner.upload(f"- I keep a {word}.".encode())
    run_pending()
    unread = owner.upload(f"- I fly with a {word}.".encode(), purpose="travel")
    yield
    owner.delete(f"/imports/{unread['id']}")
    owner.post(f"/imports/{previewed['id']}/accept")
    owner.erase(*owner.get("/records")["results"])
    yield


@story
def links_that_the_backup_lacks(owner, admin, word):
    """What the erasure reached, it reached through records and versions that were made after the backup."""
    note, said = owner.remember(f"About my {word}."), owner.say("My pet is a rare one.")
    owner.recall(f"I keep a {word}.", fresh=True)
    assert said["text"] in recalled(owner, conversation="chat-1", history="full")
    yield
    fact = owner.remember(f"I keep a {word}.", depends_on=pins(said))
    owner.correct(note, "About my pet.", depends_on=pins(fact))
    owner.erase(fact)
    yield
    assert said["text"] not in recalled(owner, conversation="chat-1", history="full")
    assert owner.read(said)["text"] == said["text"]


@story
def a_hold_that_was_lifted(owner, admin, word):
    before, after = owner.remember(f"One {word}."), owner.remember(f"Another {word}.")
    hold = admin.post("/holds", handle=handle(owner), reason="Audit")
    owner.erase(before)
    yield
    owner.erase(after)
    admin.delete(f"/holds/{hold['id']}")
    admin.post("/holds", handle=handle(owner), reason="A later audit")
    yield
    assert [bool(each["finished_at"]) for each in owner.get("/receipts")["results"]] == [True, True]


@story
def a_hold_that_still_stands(owner, admin, word):
    record = owner.remember(f"I keep a {word}.")
    yield
    hold = admin.post("/holds", handle=handle(owner), reason="Audit")
    receipt = owner.erase(record)
    yield
    assert (tables_holding(word), recalled(owner, query=word, fresh=True)) == ({"memoryapp_revision"}, [])
    assert owner.get(f"/receipts/{receipt['id']}")["finished_at"] is None
    admin.delete(f"/holds/{hold['id']}")
    owner.post("/me/erase")


@story
def people_deleted_under_a_hold(owner, admin, word):
    """One is deleted when it is lifted. The other was made active again before that, and keeps their account."""
    for each in (word, "reprieved"):
        owner.acting_for(each).remember(f"I keep a {word}.", purpose="held")
    yield
    admin.put("/purposes/held")
    hold = admin.post("/holds", purpose="held", reason="Audit")
    for each in (word, "reprieved"):
        admin.delete(f"/people/{each}")
    admin.put("/people/reprieved", active=True)
    admin.delete(f"/holds/{hold['id']}")
    yield
    assert Person.objects.get(handle="reprieved").is_active
    assert not Hold.objects.filter(purpose="held").exists()


@story
def retention_under_periods_that_came_and_went(owner, admin, word):
    with time_machine.travel(timezone.now() - timedelta(days=3)):
        owner.remember(f"I keep a {word}.", purpose="brief")
        owner.say(f"My {word} is well.", purpose="brief")
        owner.recall(f"Any {word}s?", purpose="brief", fresh=True)
    yield
    brief = {"records": 2, "messages": 2, "queries": 2}
    with refused(409, "unconfirmed_erasure") as preview:
        admin.put("/purposes/brief", retention=brief)
    admin.put("/purposes/brief", retention=brief, confirmation=preview["confirmation"])
    enforce.enforce(timezone.now())
    periods = admin.put("/purposes/brief", retention={"records": None, "queries": 90})["retention"]
    yield
    assert admin.put("/purposes/brief", keep_payloads=False)["retention"] == periods
    assert [each["target"] for each in owner.get("/receipts")["results"]] == ["retention"]


@story
def access_that_was_withdrawn(owner, admin, word):
    made = owner.post("/keys", kind="agent", name="Agent")
    grant = owner.post("/grants", purpose="release", handle="admin")
    admin.put("/people/leaver", role="member")
    yield
    owner.delete(f"/keys/{made['id']}")
    owner.delete(f"/grants/{grant['id']}")
    admin.put("/people/leaver", active=False)
    yield
    with refused(401):
        Caller(made["key"]).recall()
    assert owner.get("/grants")["results"] == []
    assert not Person.objects.get(handle="leaver").is_active
