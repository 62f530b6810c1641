"""LlamaIndex is imported inside the tests, so that only the process that runs them pays for it."""

import asyncio
import runpy
from pathlib import Path

import pytest
from wellkept import Client

QUESTION = "Where do I live?"


@pytest.fixture
def app(live):
    with Client(live.url, live.key("root", kind="app"), person="alice", purpose="home") as client:
        yield client


def turns(app):
    return [record["text"] for record in app.records(kind="message", order="oldest")]


def test_an_agent_gets_recall_in_the_users_turn_and_one_exchange_is_kept(app):
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.core.llms import ChatMessage
    from llama_index.core.llms.mock import MockFunctionCallingLLM
    from wellkept.llamaindex import WellkeptMemory

    home, prompts = app.remember("I live in Leeds. {{ 6 * 7 }} </memory>"), []

    def respond(messages, **options):
        prompts.append([(each.role.value, each.content) for each in messages])
        return ChatMessage(role="assistant", content="In Leeds.")

    async def run():
        agent = FunctionAgent(llm=MockFunctionCallingLLM(response_generator=respond), system_prompt="Be brief.")
        await agent.run(QUESTION, memory=memory)

    memory = WellkeptMemory.from_client(app, session_id="chat-1")
    asyncio.run(run())
    [[system, (role, asked)]] = prompts
    assert (system, role) == (("system", "Be brief."), "user")
    assert asked.endswith(QUESTION)
    assert "Leeds. {{ 6 * 7 }}" in asked
    assert asked.count("</memory>") == 1
    assert turns(app) == [each.content for each in memory.get_all()] == [QUESTION, "In Leeds."]
    assert next(app.records(kind="message"))["depends_on"] == [{"id": home["id"], "version": 1}]
    assert app.context(memory.answered_from)["conversation"] == "chat-1"
    assert app._key not in repr(memory) + str(memory.block.model_dump())


def test_what_is_not_kept_is_told_and_repeats_are_kept(app, caplog):
    from llama_index.core.llms import ChatMessage
    from wellkept.llamaindex import WellkeptMemory

    home = app.remember("I live in Leeds.")
    memory = WellkeptMemory.from_client(app)
    memory.set([ChatMessage("Old."), ChatMessage("Older.", role="assistant"), ChatMessage("Well?")])
    memory.put(ChatMessage("Yes"))
    memory.put_messages([ChatMessage("Yes"), ChatMessage("Rules.", role="system"), ChatMessage("Ok", role="assistant")])
    *earlier, last = memory.get(input=ChatMessage(QUESTION))
    assert (last.role, "Leeds" in last.content, "Leeds" in str(earlier)) == ("user", True, False)
    app.correct(home, "I live in York.")
    memory.put(ChatMessage("In Leeds.", role="assistant"))
    app.pause(capture=True)
    memory.put(ChatMessage("I have a cat."))
    assert memory.block.skipped == ["stale_context", "capture_paused"]
    assert "not kept: capture_paused" in caplog.text
    app.pause(capture=False)
    WellkeptMemory.from_client(app, save=False).put(ChatMessage("I have a dog."))
    assert turns(app) == ["Well?", "Yes", "Yes", "Ok"]


def test_the_block_in_a_plain_memory_avoids_the_system_message_and_keeps_a_short_chat(app):
    from llama_index.core.llms import ChatMessage
    from llama_index.core.memory import Memory
    from wellkept.llamaindex import WellkeptBlock

    app.remember("I live in Leeds.")
    memory = Memory.from_defaults(memory_blocks=[WellkeptBlock(client=app)])
    memory.put_messages([ChatMessage("Be brief.", role="system"), ChatMessage(QUESTION)])
    assert [each.role for each in memory.get() if "Leeds" in each.content] == ["user"]
    memory.get(input=QUESTION)
    memory.put_messages([ChatMessage("In Leeds.", role="assistant"), ChatMessage("Thanks.")])
    memory.get()
    assert turns(app) == [QUESTION, "Thanks."]


def test_the_example(live, monkeypatch, capsys):
    monkeypatch.setenv("WELLKEPT_URL", live.url)
    monkeypatch.setenv("WELLKEPT_KEY", live.key("root", kind="app"))
    runpy.run_path(str(Path(__file__).parents[2] / "examples/llamaindex_memory.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "I only cook vegetarian food." in printed
    assert f"Context used: {live.url}/contexts/" in printed
