"""Saved threads, writes that wait, and writes that race. Frameworks are imported inside the tests."""

import asyncio
import json

import pytest
from wellkept import Client, errors

from tests.support.provider import reply
from tests.support.servers import free_port

NOTES = ("notes",)
THREAD = {"configurable": {"thread_id": "one"}}


@pytest.fixture
def app(live):
    with Client(live.url, live.key("root", kind="app"), person="alice", purpose="home") as client:
        yield client


def store_of(client, **options):
    from wellkept.langgraph import WellkeptStore

    return WellkeptStore(client, **options)


def model_that_saves(provider, *memories):
    """A model that calls LangMem's tool once for each memory, a step each, and from then on only talks."""
    from langchain_openai import ChatOpenAI

    def step(number, memory):
        function = {"name": "manage_memory", "arguments": json.dumps({"content": memory})}
        message = {"role": "assistant", "tool_calls": [{"id": f"c{number}", "type": "function", "function": function}]}
        return {"choices": [{"index": 0, "finish_reason": "tool_calls", "message": message}]}

    steps = (step(number, memory) for number, memory in enumerate(memories))
    provider.act = lambda http, body: http.answer(reply("compatible", "Noted.", **next(steps, {})))
    return ChatOpenAI(model="stub", api_key="stub", base_url=provider.endpoints["compatible"]["url"])


def agent_of(store, model, **options):
    from langchain.agents import create_agent
    from langgraph.checkpoint.memory import InMemorySaver
    from langmem import create_manage_memory_tool
    from wellkept.langchain import WellkeptMiddleware

    middleware, tools = [WellkeptMiddleware(store, **options)], [create_manage_memory_tool(NOTES)]
    return create_agent(model, tools, middleware=middleware, store=store, checkpointer=InMemorySaver())


def say(agent, said, awaited=False):
    state = {"messages": [("user", said)]}
    return (asyncio.run(agent.ainvoke(state, THREAD)) if awaited else agent.invoke(state, THREAD))["messages"]


@pytest.mark.long
@pytest.mark.parametrize("awaited", [False, True])
def test_a_resumed_thread_is_mended_for_the_model_and_then_in_its_checkpoint(app, provider, awaited):
    from langgraph.config import get_config

    store = store_of(lambda: get_config()["configurable"]["thread_id"] and app, origin="person")
    agent = agent_of(store, model_that_saves(provider, "User lives in Leeds."))
    say(agent, "Please note my city.", awaited)
    assert "Leeds" in str(provider.requests[-1])
    app.correct(next(app.records()), "User lives in York.")

    say(agent, "Where do I live?", awaited)
    sent = provider.requests[-1]["messages"]
    assert [message["role"] for message in sent] == ["user", "assistant", "tool", "assistant", "user"]
    assert "Leeds" not in str(sent)
    assert list(json.loads(sent[1]["tool_calls"][0]["function"]["arguments"])) == ["content"]

    assert "Leeds" in str(agent.get_state(THREAD).values)
    assert (asyncio.run(store.amend_thread(agent, THREAD)) if awaited else store.mend_thread(agent, THREAD)) == 1
    latest, older, *_ = agent.get_state_history(THREAD)
    assert ("Leeds" in str(latest.values), len(latest.values["messages"]), latest.next) == (False, 6, ())
    assert "Leeds" in str(older.values)
    assert store.mend_thread(agent, THREAD) == 0


def test_the_hook_mends_and_keeps_pictures(app):
    from langchain_core.messages import HumanMessage

    app.erase(app.remember("I live in Leeds."))
    picture = {"type": "image", "base64": "A" * 11_000_000, "mime_type": "image/png"}
    said = HumanMessage([{"type": "text", "text": "I live in Leeds. I keep bees."}, picture])
    first, *_ = store_of(app).pre_model_hook({"messages": [said, ("ai", "Nice."), ("user", "Hi.")]})[
        "llm_input_messages"
    ]
    assert first.content == [{"type": "text", "text": "I keep bees."}, picture]
    assert "Leeds" in said.text


@pytest.mark.long
@pytest.mark.parametrize("awaited", [False, True])
def test_a_write_that_waits_is_no_error_and_its_retry_proposes_nothing(live, app, provider, awaited):
    agent = agent_of(store_of(app), model_that_saves(provider, "Keeps bees.", "Keeps bees."))
    results = [message for message in say(agent, "I keep bees.", awaited) if message.type == "tool"]
    [proposal] = app.pages("/proposals")
    assert [result.status for result in results] == ["success"] * 2
    assert all(app.review_url(proposal) in result.text and "Error" not in result.text for result in results)


@pytest.mark.parametrize("options", [{}, {"handle_tool_errors": True}])
def test_the_tool_node_tells_a_wait_from_a_refusal(app, options):
    from langchain_core.messages import AIMessage
    from langgraph.graph import START, MessagesState, StateGraph
    from langmem import create_manage_memory_tool
    from wellkept.langgraph import tool_node

    builder = StateGraph(MessagesState).add_node("tools", tool_node([create_manage_memory_tool(NOTES)], **options))
    graph = builder.add_edge(START, "tools").compile(store=store_of(app))
    call = AIMessage("", tool_calls=[{"name": "manage_memory", "args": {"content": "Keeps bees."}, "id": "1"}])
    waits = graph.invoke({"messages": [call]})["messages"][-1]
    app.pause(capture=True)
    refused = graph.invoke({"messages": [call]})["messages"][-1]
    assert (waits.status, refused.status, "paused" in refused.text) == ("success", "error", True)


@pytest.mark.long
@pytest.mark.parametrize(("when_down", "sent"), [("continue", 1), ("continue_unmended", 3)])
def test_an_agent_can_go_on_while_wellkept_is_down(provider, when_down, sent):
    store = store_of(Client(f"http://127.0.0.1:{free_port()}", "wk_x", purpose="home", retries=0))
    with pytest.raises(errors.Unreachable):
        say(agent_of(store, model_that_saves(provider)), "Hello.")
    agent = agent_of(store, model_that_saves(provider), when_down=when_down)
    say(agent, "Hello.")
    assert (say(agent, "Again.")[-1].text, len(provider.requests[-1]["messages"])) == ("Noted.", sent)


@pytest.mark.parametrize("cities", [["Leeds", "York"], ["York", "Leeds", "York"], ["York", "York"]])
@pytest.mark.parametrize("standing", [False, True])
def test_the_last_put_that_waits_is_the_one_to_approve(live, app, cities, standing):
    store = store_of(Client(live.url, live.key("alice", kind="agent"), purpose="home"))
    if standing:
        store_of(app, origin="person").put(NOTES, "home", {"content": "Hull"})
    made = []
    for city in cities:
        with pytest.raises(errors.PendingReview) as waiting:
            store.put(NOTES, "home", {"content": city})
        made.append(waiting.value.proposal)
    assert [proposal["id"] for proposal in app.pages("/proposals", status="pending")] == made[-1:]
    assert (made[0] == made[1]) == (cities[0] == cities[1])
    app.request("POST", "/proposals/approve", json={"proposals": made[-1:]})
    for overtaken in set(made) - {made[-1]}:
        with pytest.raises(errors.VersionConflict):
            app.request("POST", f"/proposals/{overtaken}/approve", json={})
    assert [record["text"] for record in app.records(status="active")] == ["York"]
    assert store.get(NOTES, "home").value == {"content": "York"}


@pytest.mark.long
def test_puts_at_once_leave_one_record(app):
    store = store_of(app, origin="person")

    async def put_five(word):
        await asyncio.gather(*(store.aput(NOTES, "k", {"content": f"{word} {number}"}) for number in range(5)))

    for word, version in [("Tea", 5), ("Milk", 10)]:
        asyncio.run(put_five(word))
        [record] = app.records()
        assert (record["version"], store.get(NOTES, "k").value["content"].split()[0]) == (version, word)


def test_replace_needs_a_key_and_leaves_another_keys_proposals(live, app):
    for fields in ({}, {"key": "k", "shared": True}):
        with pytest.raises(errors.Invalid, match="replace"):
            app.remember("Tea.", replace=True, **fields)
    with pytest.raises(errors.Invalid, match="batch"):
        app.request("POST", "/records/batch", json={"records": [{"text": "Tea.", "key": "k", "replace": True}]})
    for text in ("Likes tea.", "Likes milk."):
        Client(live.url, live.key("alice", kind="agent"), purpose="home").remember(text, key="k", replace=True)
    assert len(list(app.pages("/proposals", status="pending"))) == 2


def test_a_replayed_replacement_still_names_its_proposal(app):
    app.remember("Likes tea.", key="k")
    sent = {"key": "k", "replace": True, "origin": "model", "idempotency_key": "once"}
    answers = [app.remember("Likes milk.", **sent) for _ in range(2)]
    [proposal] = app.pages("/proposals")
    assert [(answer["text"], answer["proposal"]) for answer in answers] == [("Likes tea.", proposal["id"])] * 2


@pytest.mark.long
def test_langmem_reads_a_structured_item_that_was_corrected_in_prose(app, provider):
    from langmem import create_memory_store_manager
    from pydantic import BaseModel

    class Profile(BaseModel):
        name: str
        city: str

    store = store_of(app, origin="person")
    store.put(NOTES, "me", {"kind": "Profile", "content": {"name": "Alice", "city": "Leeds"}})
    manager = create_memory_store_manager(model_that_saves(provider), schemas=[Profile], namespace=NOTES, store=store)
    assert manager.search()[0].value == Profile(name="Alice", city="Leeds")
    app.correct(next(app.records()), "Alice lives in York.")
    assert manager.search()[0].value["content"] == {"content": "Alice lives in York."}
    manager.invoke({"messages": [{"role": "user", "content": "Where does Alice live?"}]})
    assert "Alice lives in York." in str(provider.requests[-1])
