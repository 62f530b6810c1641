"""A conversation's turns in a context: the policies, the budget, withholding, and messages that are ready to send."""

from itertools import product

import pytest

from memoryapp.jobs.worker import run_pending
from tests.support.chats import (
    FORMATS,
    POLICIES,
    assistant,
    history,
    sendable,
    small_talk,
    stored,
    texts,
    tool_use,
    user,
)
from tests.support.checks import chosen, ids, omitted, pins, reasons

LEEDS, YORK = "I live in Leeds.", "I live in York."


def recall(owner, policy, query="Where do I live?", **fields):
    return owner.recall(query, conversation="chat-1", history=policy, **fields)


def test_each_policy_takes_its_turns_in_order(alice, bob):
    turns = stored(alice.chat(user(LEEDS), *small_talk(29, start=1), extract=False))
    other = user("I live by a river."), assistant("You live well.")
    elsewhere = stored(alice.chat(*other, conversation="chat-2", extract=False))
    bob.chat(user("I live in Hull."))
    assert chosen(recall(alice, "none")) == []
    assert chosen(recall(alice, "full")) == turns
    assert chosen(recall(alice, "recent")) == turns[-20:]
    assert set(chosen(recall(alice, "selective"))) == {turns[0], elsewhere[0]}
    recall(alice, "summary")
    run_pending()
    context = recall(alice, "summary")
    assert chosen(context)[-4:] == turns[-4:]
    assert context["records"][0]["kind"] == "summary"
    assert len(history(context)) < len(turns)


def test_no_history_while_recall_is_paused_or_fresh(alice):
    alice.chat(user(LEEDS))
    contexts = [recall(alice, policy, format="openai", fresh=True) for policy in POLICIES]
    alice.patch("/me", recall_paused=True)
    contexts += [recall(alice, policy, format="anthropic") for policy in POLICIES]
    assert "Leeds" not in repr(contexts)


@pytest.mark.parametrize("policy", POLICIES)
def test_an_early_required_fact_outlasts_much_talk(alice, policy):
    fact = alice.remember("No nuts, ever.")
    turns = stored(alice.chat(*small_talk(60)))
    unlimited = recall(alice, policy, "rain", required=ids(fact))
    context = recall(alice, policy, "rain", required=ids(fact), budget_tokens=600)
    assert reasons(context)[fact["id"]] == "required"
    assert context["tokens"] <= 600
    assert omitted(context) == dict.fromkeys(set(chosen(unlimited)) - set(chosen(context)), "over_budget")
    if policy in ("full", "recent", "summary"):
        kept = ids(*history(context))
        assert kept and kept == turns[-len(kept) :]


@pytest.mark.parametrize("shape", FORMATS)
def test_a_budget_takes_a_call_and_its_results_or_neither(alice, shape):
    alice.chat(user("Rain?"), *tool_use(shape, {"call_1": "Dry.", "call_2": "Windy."}), assistant("No."))
    group, counts = set(ids(*alice.turns()[1:4])), set()
    for budget, output in product(range(50, recall(alice, "full")["tokens"] + 40, 40), FORMATS):
        context = recall(alice, "full", budget_tokens=budget, format=output)
        counts.add(count := len(group & set(chosen(context))))
        assert sendable(output, context["messages"]) == (["call_1", "call_2"] if count else [])
    assert counts == {0, 3}


def test_the_edge_of_the_recent_window(alice):
    alice.chat(user("Rain?"), *tool_use("openai", {"call_1": "Dry."}), *small_talk(19, start=1))
    pair = set(ids(*alice.turns()[1:3]))
    for shape in FORMATS:
        context = recall(alice, "recent", format=shape)
        assert len(pair & set(chosen(context))) == 2 * len(sendable(shape, context["messages"]))


CALL, RESULT = tool_use("openai", {"call_1": "Dry."})
BROKEN_ARGUMENTS = [{"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": '{"day": '}}]
AWKWARD = {
    "a call with no result": [user("Rain?"), CALL, user("Never mind.")],
    "a call that still waits": [user("Rain?"), CALL],
    "a result with no call": [user("Rain?"), RESULT, assistant("No.")],
    "one result of two": [user("Rain?"), *tool_use("openai", {"call_1": "Dry.", "call_2": "Windy."})[:2]],
    "a result that comes late": [user("Rain?"), CALL, user("Hurry."), RESULT, assistant("No.")],
    "an empty result": [user("Rain?"), *tool_use("anthropic", {"call_1": ""}), assistant("No idea.")],
    "one call id used twice": [user("Rain?"), CALL, RESULT, user("And now?"), CALL, RESULT],
    "arguments that are not JSON": [user("Rain?"), assistant(None, tool_calls=BROKEN_ARGUMENTS), RESULT],
    "the assistant first, and each side twice": [assistant("Hi."), assistant("Hello?"), user("Hi."), user("Rain?")],
}


@pytest.mark.parametrize("said", AWKWARD.values(), ids=AWKWARD)
def test_an_awkward_chat_is_still_ready_to_send(alice, said):
    alice.remember("I like rain.")
    alice.chat(*said)
    for policy, shape in product(("full", "selective"), FORMATS):
        messages = recall(alice, policy, "rain", format=shape)["messages"]
        sendable(shape, messages)
        assert "Rain?" in repr(messages)


@pytest.mark.parametrize("gone", [1, 2], ids=["the call", "the result"])
@pytest.mark.parametrize("remove", ["clear", "erase"])
def test_removing_half_of_a_pair_leaves_messages_ready_to_send(alice, gone, remove):
    alice.chat(user("Rain?"), CALL, RESULT, assistant("No."))
    getattr(alice, remove)(alice.turns()[gone])
    for shape in FORMATS:
        messages = recall(alice, "full", format=shape)["messages"]
        sendable(shape, messages)
        assert ("Friday", "Dry.")[gone - 1] not in repr(messages)


@pytest.fixture
def home(alice):
    """Leeds, as a fact, in the turn that said it, in tools' results, in two replies and in a summary."""
    alice.chat(user(LEEDS), *tool_use("openai", {"call_1": "Leeds is dry."}), assistant("Got it, Leeds."))
    fact = alice.remember(LEEDS, origin="model", source={"quote": LEEDS}, depends_on=pins(alice.turns()[0]))
    looked_up = tool_use("anthropic", {"call_2": "Leeds has fog."})
    alice.chat(user("Where is home?"), *looked_up, assistant("In Leeds."), context=recall(alice, "none")["id"])
    alice.chat(user("I keep bees."), assistant("Lovely."))
    assert "Leeds" in alice.summarise(conversation="chat-1")["text"]
    return fact


def in_chat(owner, fact):
    owner.chat(user(YORK), assistant("York, then."))
    owner.correct(fact, YORK, origin="model", source={"quote": YORK}, depends_on=pins(owner.turns()[-2]))


CHANGES = {
    "in chat": in_chat,
    "directly": lambda owner, fact: owner.correct(fact, YORK),
    "cleared": lambda owner, fact: owner.clear(fact),
    "erased": lambda owner, fact: owner.erase(fact),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_old_fact_returns_under_no_policy_or_format(alice, home, change):
    CHANGES[change](alice, home)
    for _ in ("before the worker has run", "and after"):
        for policy, shape in product(POLICIES, FORMATS):
            context = recall(alice, policy, format=shape)
            assert "Leeds" not in repr(context), (policy, shape)
            assert (YORK in context["text"]) == (change in ("in chat", "directly"))
            sendable(shape, context["messages"])
        run_pending()
    context = recall(alice, "full", format="openai")
    assert omitted(context)[alice.turns()[0]["id"]] == "withheld"
    assert {"Where is home?", "I keep bees.", "Lovely."} <= set(texts(history(context)))
    assert "withheld" in repr(context["messages"]).lower()


@pytest.mark.parametrize("shape", FORMATS)
@pytest.mark.parametrize("change", ["directly", "erased"])
def test_a_replay_gives_messages_without_the_old_words(alice, home, shape, change):
    once = alice.with_headers({"Idempotency-Key": "recall"})
    first = recall(once, "full", format=shape)
    assert recall(once, "full", format=shape) == first
    CHANGES[change](alice, home)
    again = recall(once, "full", format=shape)
    assert (again["id"], again["current"]) == (first["id"], False)
    assert "Leeds" not in repr(again)
    assert "I keep bees." in repr(again["messages"])
    sendable(shape, again["messages"])
