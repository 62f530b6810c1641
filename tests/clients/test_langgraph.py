"""Frameworks are imported inside the tests, so that only the process that runs them pays for it."""

import asyncio
import json
import random
import runpy
from functools import partial
from pathlib import Path

import pytest
from wellkept import Client, errors

from memoryapp.recall.provider_messages import WITHHELD
from tests.support.provider import reply

NOTES = ("notes",)
LABELS = ["a", "A", "ab", "é %_/"]
KEYS = ["k", "K", ".k..", "k &?#", ""]
VALUES = [
    {},
    {"content": "Tea."},
    {"content": " tea\n"},
    {"content": ""},
    {"content": None},
    {"content": '{"n": 1}'},
    {"content": {"n": 1}},
    {"kind": "Memory", "content": {"content": "Green tea"}},
    {"kind": "two words", "content": "Coffee"},
    {"tags": ["x", {"y": 1.5}], "deep": {"on": True, "off": None}, "text": "茶"},
]
FILTERS = [
    None,
    {"content": "Tea."},
    {"content": {"$ne": None}},
    {"content": {"n": {"$eq": 1}}},
    {"tags": ["x", {"y": 1.5}], "deep": {"on": True}},
]


@pytest.fixture
def app(live):
    with Client(live.url, live.key("root", kind="app"), person="alice", purpose="home") as client:
        yield client


@pytest.fixture
def store_of():
    from wellkept.langgraph import WellkeptStore

    return partial(WellkeptStore, origin="person")


def plain(found):
    return sorted((each.namespace, each.key, json.dumps(each.value, sort_keys=True)) for each in found if each)


@pytest.mark.parametrize("seed", [1, 2])
def test_it_answers_as_the_in_memory_store_does(app, store_of, seed):
    from langgraph.store.base import GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp
    from langgraph.store.memory import InMemoryStore

    rng, ours, theirs, written = random.Random(seed), store_of(app), InMemoryStore(), []

    def path(shortest, labels=LABELS):
        return tuple(rng.choices(labels, k=rng.randint(shortest, 2)))

    def place():
        return rng.choice(written) if written and rng.random() < 0.6 else (path(1), rng.choice(KEYS))

    def operation():
        match rng.choice(["put", "put", "put", "delete", "get", "get", "search", "search", "list"]):
            case "put":
                written.append(place())
                return PutOp(*written[-1], rng.choice(VALUES))
            case "delete":
                return PutOp(*place(), None)
            case "get":
                return GetOp(*place())
            case "search":
                prefix = place()[0][: rng.randint(0, 2)]
                return SearchOp(prefix, rng.choice([None, *FILTERS]), limit=99, query=rng.choice([None, "tea"]))
        rules = [MatchCondition(end, path(0, [*LABELS, "*"])) for end in rng.sample(["prefix", "suffix"], 1)]
        return ListNamespacesOp(tuple(rules), rng.choice([None, 1]), rng.choice([2, 99]), rng.randint(0, 1))

    for step in range(30):
        ops = [operation() for _ in range(rng.randint(1, 3))]
        # InMemoryStore goes on listing a namespace that is empty, even one that was only read.
        for empty in [namespace for namespace, held in theirs._data.items() if not held]:
            del theirs._data[empty]
        ops.sort(key=lambda op: not isinstance(op, ListNamespacesOp))
        results = asyncio.run(ours.abatch(ops)) if step % 2 else ours.batch(ops)
        for op, got, expected in zip(ops, results, theirs.batch(ops), strict=True):
            comparable = {GetOp: lambda item: plain([item]), SearchOp: plain}.get(type(op), lambda same: same)
            assert comparable(got) == comparable(expected), (step, op)
    assert plain(ours.search((), limit=99)) == plain(theirs.search((), limit=99)) != []


def test_search_ranks_filters_and_pages_within_its_namespace(app, store_of, monkeypatch):
    monkeypatch.setattr("wellkept.langgraph.PAGE", 2)
    store = store_of(app)
    app.remember("Tea tea tea.", kind="preference", pinned=True)
    store.put(("other",), "x", {"content": "Tea."})
    for n, drink in enumerate(["tea", "milk", "water", "juice", "cocoa"]):
        store.put(NOTES, drink, {"drink": drink, "n": n or None})

    def keys(**asked):
        return [item.key for item in store.search(NOTES, **asked)]

    found = store.search(NOTES, query="tea")
    assert [item.key for item in found] == ["tea", "cocoa", "juice", "water", "milk"]
    assert [item.score is None for item in found] == [False, True, True, True, True]
    assert [keys(query="tea", limit=2, offset=n) for n in (0, 2, 4)] == [["tea", "cocoa"], ["juice", "water"], ["milk"]]
    assert keys(query="milk or tea", filter={"n": {"$gte": 1, "$lt": 3}}) == ["milk", "water"]
    assert keys(filter={"n": {"$gt": 2, "$lte": 3}}) == ["juice"]
    for bad in ({"filter": {"n": {"$in": [1]}}}, {"filter": {"n": {"$gt": "x"}}}, {"filter": {"$or": []}}):
        with pytest.raises(ValueError, match="filter"):
            store.search(("empty",), **bad)


def test_reads_give_only_what_a_model_may_have(app, store_of):
    store = store_of(app)
    values = {
        "tool": {"content": "Leeds"},
        "manager": {"kind": "Memory", "content": {"content": "Leeds"}},
        "fields": {"city": "Leeds", "about": "Lives in Leeds"},
    }
    for key, value in values.items():
        store.put(NOTES, key, value)
    for record in app.records():
        app.correct(record, "York")
    corrected = {
        "tool": {"content": "York"},
        "manager": {"kind": "Memory", "content": {"content": "York"}},
        "fields": {"content": "York"},
    }
    assert "Leeds" not in str(list(app.records()))

    store.put(("gone",), "expired", {"content": "York, once"}, ttl=-1)
    store.put(("gone",), "cleared", {"content": "York, twice"})
    app.clear(next(app.records()))
    parent = app.remember("A source.")
    app.remember("York, stale", key="langgraph.gone..stale", depends_on=[{"id": parent["id"], "version": 1}])
    app.correct(parent, "Another source.")
    for query in (None, "York"):
        assert {item.key: item.value for item in store.search((), query=query)} == corrected
    assert store.list_namespaces() == [NOTES]
    for key in ("expired", "cleared", "stale"):
        assert store.get(("gone",), key) is None
        store.put(("gone",), key, {"content": "Anew"}, ttl=5)
    assert [item.value for item in store.search(("gone",))] == [{"content": "Anew"}] * 3

    app.pause(recall=True)
    assert store.search(()) == store.search((), query="York") == store.list_namespaces() == []
    assert store.get(NOTES, "tool") is None
    store.delete(NOTES, "tool")
    app.pause(recall=False, capture=True)
    with pytest.raises(errors.CapturePaused):
        store.put(NOTES, "fields", {"city": "Hull"})
    assert {item.key for item in store.search(NOTES, filter={"city": None})} == {"manager", "fields"}


def test_a_models_writes_wait_and_say_so(live, app, store_of):
    from langchain_core.runnables import RunnableLambda

    agent = Client(live.url, live.key("alice", kind="agent"), purpose="home")
    for n, store in enumerate([store_of.func(app), store_of.func(agent)]):
        with pytest.raises(errors.PendingReview, match=f"{live.url}/review/") as waiting:
            store.put(NOTES, str(n), {"content": f"Has {n} cats."})
        assert store.get(NOTES, str(n)) is None
        app.request("POST", f"/proposals/{waiting.value.proposal}/approve", json={})
        with pytest.raises(errors.PendingReview):
            store.put(NOTES, str(n), {"content": "Has a dog."})
        assert store.get(NOTES, str(n)).value == {"content": f"Has {n} cats."}
    with pytest.raises(errors.PendingReview):
        store.delete(NOTES, "1")
    read = RunnableLambda(lambda key: store.get(NOTES, key))
    assert read.invoke("1", {"configurable": {"thread_id": 7}}).key == "1"
    app.pause(recall=True)
    assert len(store_of(app).outdated(7)) == 1
    with pytest.raises(errors.Conflict, match="paused"):
        store.delete(NOTES, "1")
    app.pause(recall=False)
    assert store_of(app).outdated(7) == []


def test_langmems_tools_in_a_graph_for_many_people(app, store_of):
    from langchain_core.messages import AIMessage
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.config import get_config
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode
    from langmem import create_manage_memory_tool, create_search_memory_tool

    store = store_of(lambda: app.acting_for(get_config()["configurable"]["user_id"]))
    namespace = ("memories", "alice")
    tools = [create_manage_memory_tool(namespace), create_search_memory_tool(namespace)]
    builder = StateGraph(MessagesState).add_node("tools", ToolNode(tools, handle_tool_errors=(errors.WellkeptError,)))
    graph = builder.add_edge(START, "tools").compile(store=store, checkpointer=InMemorySaver())

    def call(name, thread, person="alice", **args):
        message = AIMessage("", tool_calls=[{"name": f"{name}_memory", "args": args, "id": "1"}])
        config = {"configurable": {"thread_id": thread, "user_id": person}}
        return asyncio.run(graph.ainvoke({"messages": [message]}, config))["messages"][-1].content

    key = call("manage", "one", content="I live in Leeds.").split()[-1]
    assert "Leeds" in call("search", "two", query="Where do I live?")
    assert call("search", "bobs", person="bob", query="Where do I live?") == "[]"
    outdated = store_of(app).outdated
    assert outdated("two") == []
    call("manage", "one", content="I live in York.", action="update", id=key)
    assert "Leeds" in str(graph.get_state({"configurable": {"thread_id": "two"}}).values)
    assert {each for context in outdated("two") for each in context["changed"]} == {next(app.records())["id"]}
    assert "York" in call("search", "three", query="Where do I live?")

    app.pause(capture=True)
    assert "paused" in call("manage", "one", content="I have a cat.")
    assert outdated("three") == []
    call("manage", "one", action="delete", id=key)
    assert list(app.records()) == []
    assert outdated("three")


def test_a_refusal_that_langmems_manager_swallows_is_still_told(app, store_of, provider, caplog):
    from langchain_openai import ChatOpenAI
    from langmem import create_memory_store_manager

    function = {"name": "Memory", "arguments": json.dumps({"content": "Keeps bees."})}
    message = {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}
    provider.will_send(reply("compatible", "", choices=[{"index": 0, "finish_reason": "stop", "message": message}]))
    model = ChatOpenAI(model="stub", api_key="stub", base_url=provider.endpoints["compatible"]["url"])
    store = store_of(app)
    manager = create_memory_store_manager(model, namespace=NOTES, store=store)
    chat = {"messages": [{"role": "user", "content": "I keep bees."}]}

    app.pause(capture=True)
    with pytest.raises(ExceptionGroup) as raised, store.checked():
        reported = manager.invoke(chat)
    assert len(reported) == 1
    assert [type(each) for each in raised.value.exceptions] == [errors.CapturePaused]
    assert "did not take effect: CapturePaused" in caplog.text
    assert "bees" not in caplog.text

    app.pause(capture=False)
    with store.checked():
        [saved] = manager.invoke(chat)
    assert store.get(NOTES, saved["key"]).value == saved["value"]
    assert [record["text"] for record in app.records()] == ["Keeps bees."]


def test_the_example(live, monkeypatch, capsys):
    monkeypatch.setenv("WELLKEPT_URL", live.url)
    monkeypatch.setenv("WELLKEPT_KEY", live.key("root", kind="app"))
    runpy.run_path(str(Path(__file__).parents[2] / "examples/langgraph_store.py"), run_name="__main__")
    first, notice, second = capsys.readouterr().out.splitlines()
    assert (first, notice) == ("Where do I live? | I live in Leeds.", "Messages mended: 1")
    assert second == f"Where do I live? | {WITHHELD} | And where do I live now? | I live in York."


def test_by_default_a_delete_only_proposes(app, store_of):
    store_of(app).put(("memories",), "home", {"content": "I live in Leeds."})
    with pytest.raises(errors.PendingReview):
        store_of.func(app).delete(("memories",), "home")
    assert store_of(app).get(("memories",), "home").value == {"content": "I live in Leeds."}


def test_a_private_thread_cannot_change_an_item(app, store_of):
    from langchain_core.runnables import RunnableLambda

    store = store_of(app)
    store.put(("memories",), "health", {"content": "I feel well."})
    app.request("PUT", "/conversations/7", json={"purpose": "home", "remember": False})
    write = RunnableLambda(lambda text: store.put(("memories",), "health", {"content": text}))
    with pytest.raises(errors.Conflict, match="not to be remembered"):
        write.invoke("I take sertraline.", {"configurable": {"thread_id": "7"}})
