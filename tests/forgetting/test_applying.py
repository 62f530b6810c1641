"""An erasure destroys exact copies, and what was found by meaning only through a preview that listed it."""

from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.keys import authenticate
from memoryapp.jobs.worker import run_pending
from memoryapp.mcp import server
from tests.support.caller import refused
from tests.support.chats import assistant, texts, user
from tests.support.checks import database, ids, pins, remaining

pytestmark = pytest.mark.postgresql

FACT, AGAIN = "I take sertraline every day.", "Every day I take my sertraline."


def holding(word="sertraline"):
    return {table for table, rows in database().items() if word in repr(rows).lower()}


def preview(person, *records, action="erase", **fields):
    return person.post("/previews", action=action, **({"records": ids(*records)} if records else {}), **fields)


def apply(person, shown, **choices):
    return person.post(f"/previews/{shown['id']}/apply", **choices)


@pytest.fixture
def fact(alice):
    alice.chat(user(f"Hello there. {FACT} I keep bees."), assistant("Bees are a fine hobby."))
    alice.summarise(conversation="chat-1")
    alice.recall(f"{FACT} Is cheese a trigger?", history="none", limit=0)
    return alice.remember(FACT)


def test_an_erasure_takes_copies_from_queries_and_summaries_and_names_what_is_left(alice, fact):
    receipt = alice.erase(fact)
    run_pending()
    left = [record for record in alice.get("/records")["results"] if FACT in record["text"]]
    assert sorted(record["kind"] for record in left) == ["message", "report"]
    assert remaining(receipt)["messages"]["ids"] == sorted(ids(*left))
    assert holding() == {"memoryapp_revision"}
    assert sum("sertraline" in repr(row) for row in database()["memoryapp_revision"]) == 2


def test_with_sources_it_takes_exact_sentences_from_turns_too(alice, fact):
    alice.erase(fact, sources=True)
    assert holding() == set()
    assert alice.turns()[0]["text"] == "Hello there. [erased] I keep bees."
    run_pending()
    text = alice.recall("bees", conversation="chat-1", history="full")["text"]
    assert ("Hello there. I keep bees." in text, "[erased]" in text) == (True, False)
    [summary] = alice.get("/records", kind="summary")["results"]
    assert (summary["status"], "bees" in summary["text"]) == ("active", True)


def test_what_is_found_by_meaning_is_destroyed_only_by_a_preview(alice):
    alice.chat(user(f"{AGAIN} I keep bees."))
    receipt = alice.erase(alice.remember(FACT), sources=True)
    assert remaining(receipt)["messages"]["ids"] == ids(*alice.turns())
    shown = preview(alice, alice.remember(FACT))
    assert texts(shown["sentences"]) == [AGAIN]
    done = apply(alice, shown)
    assert (holding(), done["receipt"]["sentences"]) == (set(), 1)
    assert apply(alice, shown) == done
    [marker] = alice.get("/withholdings")["results"]
    with refused(409, "erased"):
        alice.post(f"/withholdings/{marker['id']}/undo")


def test_a_sentence_that_is_left_out_stays_and_a_later_one_is_only_withheld(alice, fact):
    shown = preview(alice, fact)
    alice.chat(user(AGAIN), conversation="later")
    apply(alice, shown, without=ids(*shown["sentences"]))
    assert [FACT in alice.turns()[0]["text"], alice.turns()[0]["withheld"]] == [True, False]
    assert [alice.turns("later")[0][name] for name in ("text", "withheld")] == [AGAIN, True]


def test_other_purposes_are_offered_to_a_caller_who_may_see_them(alice, fact):
    alice.chat(user(FACT), purpose="health", conversation="clinic")
    assert preview(alice.new_key("person", purposes=["release"]), fact)["offered"] == []
    shown = preview(alice, fact)
    assert [(each["purpose"], each["why"]) for each in shown["offered"]] == [("health", "other_purpose")]
    apply(alice, shown, also=ids(*shown["offered"]))
    assert holding() == set()


def test_a_preview_is_refused_once_it_would_take_what_it_did_not_list(alice, bob, fact, time_machine):
    shown = preview(alice, fact)
    with refused(404):
        apply(bob, shown)
    with refused(400, field="without"):
        apply(alice, shown, without=[shown["id"]])
    alice.remember("Should avoid grapefruit.", depends_on=pins(fact))
    with refused(409, "preview_outdated"):
        apply(alice, shown)
    time_machine.move_to(timezone.now() + timedelta(hours=25))
    with refused(404):
        apply(alice, shown)


@pytest.mark.parametrize("action", ["erase", "clear"])
def test_a_purposes_preview_spares_what_was_saved_after_it(alice, fact, action):
    shown = preview(alice, action=action, purpose="release")
    later = alice.remember("I grow figs.")
    apply(alice, shown)
    assert alice.get("/records", status="active")["results"] == [later]
    assert bool(holding()) == (action == "clear")


def test_a_hold_keeps_a_sentence_until_it_is_lifted(alice, admin, fact):
    admin.put("/purposes/release")
    hold = admin.post("/holds", purpose="release", reason="Audit")
    receipt = apply(alice, preview(alice, fact))["receipt"]
    run_pending()
    assert (receipt["finished_at"], FACT in alice.turns()[0]["text"]) == (None, True)
    assert "sertraline" not in alice.recall("sertraline bees", conversation="chat-1", history="full")["text"]
    admin.delete(f"/holds/{hold['id']}")
    assert holding() <= {"memoryapp_context"}
    assert alice.get(f"/receipts/{receipt['id']}")["finished_at"]


def test_a_corrections_preview_can_spare_a_sentence_and_reach_another_purpose(alice, fact):
    alice.chat(user(FACT), purpose="health", conversation="clinic")
    shown = preview(alice, fact, action="correct")
    choices = {"without": ids(*shown["sentences"]), "also": ids(*shown["offered"])}
    done = apply(alice, shown, correction={"expected_version": 1, "text": "I take nothing now."}, **choices)
    assert done["corrected"]["record"]["version"] == 2
    assert [each["purpose"] for each in alice.get("/withholdings")["results"]] == ["health"]


def test_forgetting_by_description_gives_one_receipt(alice, fact):
    shown = preview(alice, purpose="release", about="sertraline")
    assert (fact["id"] in shown["records"], FACT in texts(shown["sentences"])) == (True, True)
    apply(alice, shown)
    assert (holding(), alice.get("/receipts")["count"]) == (set(), 1)
    assert "I keep bees." in alice.turns()[0]["text"]
    assert apply(alice, preview(alice, purpose="release", about="my submarine"))["receipt"] is None


def test_a_model_only_proposes_forgetting(alice, fact):
    agent = alice.new_key("agent", default_purpose="release")
    actor = authenticate(token=agent.headers["Authorization"].split()[1], now=timezone.now())
    answer = server.run_tool(actor, "propose_forgetting", {"about": "sertraline"}).structured_content
    assert (answer["status"], alice.read(fact)) == ("pending", fact)
    assert alice.post(f"/proposals/{answer['proposal']}/approve")["receipt"]
    assert holding() == set()


def test_a_description_spares_a_reply_to_something_else_and_offers_earlier_versions(alice):
    alice.chat(user("Priya still has my bike. I also need a soup recipe."), assistant("Try leek and potato."))
    manager = alice.correct(alice.remember("My manager is Priya."), "My manager is Owen.")["record"]
    shown = preview(alice, purpose="release", about="Priya")
    assert texts(shown["sentences"]) == ["Priya still has my bike."]
    assert [(each["record"], each["why"]) for each in shown["offered"]] == [(manager["id"], "earlier_version")]
    apply(alice, shown, also=ids(manager))
    assert holding("priya") == set()


@pytest.fixture
def drawn(alice):
    """Run the jobs, and return the texts of the memories that they leave in use."""

    def run():
        run_pending()
        return sorted(texts(alice.get("/records", kind="report", usable="true")["results"]))

    return run


@pytest.mark.parametrize("action", ["erase", "clear"])
@pytest.mark.parametrize("said", [f"{FACT} I keep bees.", "I take sertraline every day and I keep bees."])
def test_a_memory_drawn_from_a_listed_sentence_after_the_preview_goes_with_it(alice, drawn, action, said):
    alice.chat(user(said))
    shown = preview(alice, action=action, purpose="release", about="sertraline")
    assert "sertraline" in repr(drawn())
    apply(alice, shown)
    assert drawn() == ["I keep bees."]
    assert bool(holding()) == (action == "clear")


def test_with_sources_a_memory_drawn_from_an_exact_copy_goes_too(alice, drawn):
    alice.chat(user(f"{FACT} I keep bees."))
    assert drawn() == ["I keep bees.", FACT]
    receipt = alice.erase(alice.remember(FACT), sources=True)
    assert (drawn(), holding(), "messages" in remaining(receipt)) == (["I keep bees."], set(), False)


def test_restoring_a_purpose_draws_the_memories_that_clearing_it_prevented(alice, drawn):
    alice.chat(user(FACT))
    alice.chat(user("I keep bees."), extract=False)
    alice.post("/scopes/release/clear")
    assert drawn() == []
    alice.post("/scopes/release/restore")
    assert drawn() == [FACT]
