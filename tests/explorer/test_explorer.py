"""The budget explorer, and searching contexts."""

from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from memoryapp.models import Context
from tests.support.caller import refused

ASKED = {"purpose": "release", "query": "When do we ship?", "conversation": "chat-1"}


@pytest.fixture(autouse=True)
def keyword_search(settings):
    settings.EMBEDDING_MODEL = "none"


@pytest.fixture
def chatted(alice):
    alice.remember("We ship on Thursday.")
    turns = [{"role": ("user", "assistant")[n % 2], "content": f"Turn {n}: ship crate {n}."} for n in range(40)]
    alice.post("/conversations/chat-1/messages", purpose="release", messages=turns)
    return alice


def explore(caller, **fields):
    return {each["history"]: each for each in caller.post("/explorations", **ASKED | fields)["policies"]}


@pytest.mark.parametrize("budget", [10, 400, None])
def test_each_policy_keeps_what_a_real_recall_would(chatted, budget):
    policies = explore(chatted, budget_tokens=budget)
    assert list(policies) == ["full", "recent", "summary", "selective", "none", "auto"]
    for name, tried in policies.items():
        real = chatted.post("/contexts", **ASKED, history=name, budget_tokens=budget)
        assert [each["id"] for each in tried["records"]] == [each["id"] for each in real["records"]]
        assert tried["tokens"] == real["tokens"]
        assert all(each in tried["omitted"] for each in real["omitted"])


def test_what_only_another_policy_keeps_is_named(chatted):
    policies = explore(chatted)
    assert [policies[name]["turns"] for name in ("full", "recent", "none")] == [40, 20, 0]
    assert [each["reason"] for each in policies["recent"]["omitted"]] == ["not_chosen"] * 20
    assert list(explore(chatted, conversation=None)) == ["selective", "none", "auto"]


@pytest.mark.parametrize("purpose", ["release", "never-used"])
def test_exploring_writes_nothing(chatted, purpose):
    with CaptureQueriesContext(connection) as queries:
        explore(chatted, purpose=purpose)
    assert {each["sql"].split()[0] for each in queries} <= {"SELECT", "WITH", "DECLARE"}


def test_exploring_obeys_a_pause_and_sees_no_one_elses(chatted, bob):
    assert not any(each["records"] or each["omitted"] for each in explore(bob).values())
    chatted.patch("/me", recall_paused=True)
    assert not any(each["records"] or each["omitted"] for each in explore(chatted).values())


def ids(caller, **filters):
    return {each["id"] for each in caller.get("/contexts", **filters)["results"]}


def test_the_state_filter_agrees_with_each_context(alice, bob, staff):
    def given(who, purpose, **fields):
        return who.remember("A fact.", purpose, **fields), who.post("/contexts", purpose=purpose)["id"]

    current = {given(alice, "plain")[1], given(bob, "paused")[1], bob.post("/contexts", purpose="unused")["id"]}
    corrected, first = given(alice, "corrected")
    alice.correct(corrected, "Another fact.")
    paused = given(alice, "paused")[1]
    alice.patch("/scopes/paused", recall_paused=True)
    expired = given(alice, "expiring", expires_at=(timezone.now() + timedelta(hours=1)).isoformat())[1]
    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        assert ids(staff, state="outdated") == {first, paused, expired}
        assert ids(staff, state="current") == current
        assert {each["id"] for each in staff.get("/contexts")["results"] if each["current"]} == current
    with refused(400, field="state"):
        ids(staff, state="old")


def test_a_jobs_context_is_listed_only_when_asked_for(alice, bob):
    answer, job = alice.recall()["id"], alice.recall()["id"]
    Context.objects.filter(id=job).update(history="job")
    assert ids(alice) == {answer}
    assert ids(alice, made_for="jobs") == ids(alice, id=job) == {job}
    assert ids(alice, made_for="all") == {answer, job}
    assert ids(bob, id=answer) == set()
