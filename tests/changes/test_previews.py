"""A preview lists exactly what the change then does."""

import itertools

import pytest

from memoryapp.access.usable import BROKEN_LINK, Link, links_with
from memoryapp.models import Dependency, Record
from tests.support.chats import assistant, user
from tests.support.checks import pins


@pytest.fixture
def fact(alice):
    """Drawn from a turn. A reply in another chat was given that turn alone, and a summary retells the first chat.

    The jobs have drawn another memory from the turn, in the same words.
    """
    alice.chat(user("I live in Leeds."), assistant("Leeds is a fine city."), user("I keep bees."))
    context = alice.recall("Leeds", conversation="chat-2", history="selective")
    alice.chat(user("Where do I live?"), assistant("You live in Leeds."), conversation="chat-2", context=context["id"])
    alice.summarise(conversation="chat-1")
    return alice.remember("I live in Leeds.", depends_on=pins(alice.turns()[0]))


def ids(**fields):
    return {str(record_id) for record_id in Record.objects.filter(**fields).values_list("id", flat=True)}


@pytest.mark.parametrize(("action", "sources"), [("clear", False), ("erase", False), ("erase", True)])
def test_a_preview_names_all_that_a_removal_does(alice, fact, action, sources):
    preview = alice.post("/previews", action=action, records=[fact["id"]], sources=sources)
    alice.clear(fact) if action == "clear" else alice.erase(fact, sources)
    named = {*preview["records"], *preview["stale"], *preview["messages"]}
    named |= {sentence["record"] for sentence in preview["sentences"]}
    assert named == ids(status__in=["stale", "cleared", "erased"]) | ids(withheld=True)
    assert len(named) == 6


def test_a_corrections_preview_names_the_turns_and_their_summary(alice, fact):
    impact = alice.get(f"/records/{fact['id']}/impact")
    alice.correct(fact, "I live in York.")
    assert set(impact["messages"]) == ids(kind="message", withheld=True)
    assert set(impact["records"]) == ids(status="stale") | ids(kind="report", withheld=True)
    assert (len(impact["messages"]), len(impact["records"])) == (3, 2)


def test_the_two_forms_of_the_rule_for_parents_agree(alice):
    parent = alice.say("I keep bees.")
    child = alice.remember("Keeps bees.", depends_on=pins(parent))
    parents = itertools.product(("active", "stale"), (1, 2), (False, True), ("", "0-3"), ("message", "report"))
    for (status, version, withheld, spans, kind), child_kind in itertools.product(
        parents, ("report", "summary", "message")
    ):
        fields = {"status": status, "version": version, "withheld": withheld, "withheld_spans": spans, "kind": kind}
        Record.objects.filter(id=parent["id"]).update(**fields)
        Record.objects.filter(id=child["id"]).update(kind=child_kind)
        [(link, _)] = links_with(Dependency.objects.all())
        assert link == Link.between(child_kind, Record.objects.get(id=parent["id"]), 1, "")
        assert Dependency.objects.filter(BROKEN_LINK).exists() != link.holds
