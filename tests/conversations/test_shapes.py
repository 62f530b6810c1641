"""Messages as the common SDKs give them. Those of Vercel, Gemini, Ollama and Bedrock are written after their types."""

import json

import pytest
from openai.types import responses

from memoryapp.conversations.parse import turns_in
from memoryapp.jobs.worker import run_pending
from tests.support.caller import Refused
from tests.support.chats import FORMATS, assistant, outcomes, sendable, texts, user

ASK, DAY, DRY, ANSWER = "Will it rain?", {"day": "Friday"}, "Dry.", "No."


def text(words, kind="text", **fields):
    return {"type": kind, "text": words} | fields


def ui_call(**fields):
    return {"type": "tool-weather", "toolCallId": "c1", "state": "input-available", "input": DAY} | fields


def openai_items():
    call = responses.ResponseFunctionToolCall(
        type="function_call", id="__fake_id__", call_id="c1", name="weather", arguments=json.dumps(DAY)
    )
    said = responses.ResponseOutputText(type="output_text", text=ANSWER, annotations=[])
    reply = responses.ResponseOutputMessage(
        type="message", id="__fake_id__", role="assistant", status="completed", content=[said]
    )
    thought = responses.ResponseReasoningItem(type="reasoning", id="__fake_id__", summary=[])
    result = {"type": "function_call_output", "call_id": "c1", "output": DRY}
    return [user([text(ASK, "input_text")]), thought.model_dump(), call.model_dump(), result, reply.model_dump()]


def langchain(form):
    from langchain_core import load, messages

    block = {"type": "tool_use", "id": "c1", "name": "weather", "input": {}}
    call = messages.AIMessage([block], tool_calls=[{"id": "c1", "name": "weather", "args": DAY}])
    chat = [messages.HumanMessage(ASK), call, messages.ToolMessage(DRY, tool_call_id="c1")]
    dump = {"fields": lambda message: message.model_dump(), "dict": messages.message_to_dict, "dumpd": load.dumpd}[form]
    return [dump(message) for message in [*chat, messages.AIMessageChunk(ANSWER)]]


def llamaindex():
    from llama_index.core.base.llms.types import ChatMessage, ThinkingBlock, ToolCallBlock

    call = ToolCallBlock(tool_call_id="c1", tool_name="weather", tool_kwargs=DAY)
    chat = [
        ChatMessage(role="user", content=ASK),
        ChatMessage(role="assistant", blocks=[ThinkingBlock(content="Hmm."), call]),
        ChatMessage(role="tool", content=DRY, additional_kwargs={"tool_call_id": "c1"}),
        ChatMessage(role="assistant", content=ANSWER),
    ]
    return [message.model_dump(mode="json") for message in chat]


OLD_RUN = {"state": "result", "toolCallId": "c1", "toolName": "weather", "args": DAY, "result": DRY}
VERCEL_CALL = {"toolCallId": "c1", "toolName": "weather"}
CHATS = {
    "responses": openai_items,
    "langchain": lambda: langchain("fields"),
    "langchain dict": lambda: langchain("dict"),
    "langchain dumpd": lambda: langchain("dumpd"),
    "llamaindex": llamaindex,
    "gemini": lambda: [
        {"parts": [{"text": ASK, "thought": None, "inline_data": None}], "role": None},
        {
            "role": "model",
            "parts": [{"text": "Hmm.", "thought": True}, {"functionCall": {"id": "g", "name": "weather", "args": DAY}}],
        },
        {"role": "user", "parts": [{"function_response": {"name": "weather", "response": {"sky": DRY}}}]},
        {"role": "model", "parts": [{"text": ANSWER, "thoughtSignature": "c2ln"}]},
    ],
    "vercel ui": lambda: [
        {"id": "", "role": "user", "parts": [text(ASK)]},
        {
            "role": "assistant",
            "parts": [{"type": "step-start"}, ui_call(state="output-available", output=DRY), text(ANSWER)],
        },
    ],
    "vercel 4": lambda: [
        user(ASK, parts=[text(ASK)]),
        assistant(
            ANSWER,
            parts=[{"type": "tool-invocation", "toolInvocation": OLD_RUN}, text(ANSWER)],
            toolInvocations=[OLD_RUN],
        ),
    ],
    "vercel model": lambda: [
        user(ASK),
        assistant([text("Hmm.", "reasoning"), {"type": "tool-call", "input": DAY, **VERCEL_CALL}]),
        {"role": "tool", "content": [{"type": "tool-result", "output": {"type": "text", "value": DRY}, **VERCEL_CALL}]},
        assistant([text(ANSWER)]),
    ],
    "ollama": lambda: [
        user(ASK, images=None),
        assistant(None, thinking="Hmm.", tool_calls=[{"function": {"name": "weather", "arguments": DAY}}]),
        {"role": "tool", "tool_name": "weather", "content": DRY},
        assistant(ANSWER),
    ],
    "bedrock": lambda: [
        user([{"guardContent": {"text": {"text": ASK}}}, {"cachePoint": {"type": "default"}}]),
        assistant([{"toolUse": {"toolUseId": "c1", "name": "weather", "input": DAY}}]),
        user([{"toolResult": {"toolUseId": "c1", "content": [{"json": {"sky": DRY}}]}}]),
        assistant([{"reasoningContent": {"reasoningText": {"text": "Hmm."}}}, {"text": ANSWER}]),
    ],
}


def history(owner, shape="openai"):
    return owner.recall(conversation="chat-1", history="full", format=shape)["messages"]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.long] * name.startswith("l")) for name in CHATS]
)
def test_every_sdks_chat_becomes_the_same_turns_once(alice, name):
    chat = CHATS[name]()
    for message in chat:
        alice.chat(message)
    assert set(outcomes(alice.chat(*chat))) <= {"seen", "empty"}
    asked, called, result, answered = history(alice)
    assert (asked, answered) == (user(ASK), assistant(ANSWER))
    [call] = called["tool_calls"]
    assert call["function"] == {"name": "weather", "arguments": json.dumps(DAY)}
    assert result["tool_call_id"] == call["id"]
    assert result["content"] in (DRY, json.dumps({"sky": DRY}))


@pytest.mark.parametrize("shape", FORMATS)
def test_calls_with_no_ids_are_answered_in_order(alice, shape):
    calls = [{"function": {"name": "weather", "arguments": {"day": day}}} for day in ("Friday", "Monday")]
    results = [{"role": "tool", "content": sky} for sky in ("Dry.", "Wet.")]
    alice.chat(user(ASK), assistant("", tool_calls=calls), *results, assistant(ANSWER))
    ids = sendable(shape, history(alice, shape))
    assert [(turn["tool_call_id"], turn["content"]) for turn in history(alice)[2:4]] == [
        (ids[0], "Dry."),
        (ids[1], "Wet."),
    ]


@pytest.mark.parametrize(
    ("message", "name"),
    [
        (user([text("Hello."), {"type": "hologram"}]), "hologram"),
        (user([{"utterance": "Hello."}]), "utterance"),
        (user({"words": "Hello."}), "words"),
        (user([{"type": "text", "content": "Hello."}]), "text is missing"),
        (user(7), "text or an object"),
        ({"role": "user", "text": "Hello."}, '"text"'),
        ({"role": "narrator", "content": "Hello."}, "role"),
        ({"type": "item_reference", "id": "msg_1"}, "item_reference"),
        (assistant(None, tool_calls=[{"id": "c1"}]), "names no tool"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(alice, message, name):
    with pytest.raises(Refused, match=rf"messages\.1: .*{name}"):
        alice.chat(user("Good morning."), message)
    assert alice.turns() == []


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ([text("It says "), text("bees sleep", citations=[{}]), text(".")], "It says bees sleep."),
        ([text("資料では"), text("蜂は眠る", citations=[{}]), text("とある。")], "資料では蜂は眠るとある。"),
        ([{"text": "It says "}, {"citationsContent": {"content": [{"text": "so"}]}}, {"text": "."}], "It says so."),
        ([text("Bees sleep.", citations=[{}]), text("Hens do too.")], "Bees sleep.\nHens do too."),
        ([text("Bees"), text("Hens")], "Bees\nHens"),
        ([{"type": "server_tool_use"}, {"type": "web_search_tool_result"}, text("Yes.")], "Yes."),
    ],
)
def test_a_sentence_stays_whole(content, expected):
    assert [turn.text for turn in turns_in(assistant(content))] == [expected]


@pytest.mark.parametrize("given_id", ["__fake_id__", "0"])
def test_a_repeated_id_drops_nothing(alice, given_id):
    chat = [user("Tea?"), assistant("Yes.", id=given_id), user("Milk?"), assistant("No.", id=given_id)]
    alice.chat(*chat[:2])
    alice.chat(*chat[2:])
    chat += [user("Cake?"), assistant("Yes.", id=given_id)]
    assert outcomes(alice.chat(*chat)) == ["seen"] * 4 + ["stored"] * 2


def test_a_message_that_has_grown_adds_only_its_new_turns(alice):
    alice.chat(user(ASK, id="u"), {"id": "a", "role": "assistant", "parts": [ui_call()]})
    grown = {"id": "a", "role": "assistant", "parts": [ui_call(state="output-available", output=DRY), text(ANSWER)]}
    assert [outcomes(alice.chat(user(ASK, id="u"), grown))[1] for _ in range(2)] == ["stored", "seen"]
    assert texts(alice.turns()) == [ASK, "(tool call)", DRY, ANSWER]


def test_a_result_neither_loses_its_reply_nor_keeps_a_context(alice):
    alice.remember("I keep bees.")
    outputs = ["x " * 20_000, {"found": [alice.recall()["text"]]}]
    alice.chat({"role": "assistant", "parts": [*(ui_call(output=output) for output in outputs), text(ANSWER)]})
    assert texts(alice.turns())[1:] == ["(too long to keep)", '{"found": [""]}', ANSWER]


def test_speakers_stay_apart(alice):
    for message in [
        user("Yes.", name="Ben"),
        user("Yes.", name="Cy"),
        assistant("Go.", name="coach"),
        assistant("Wait."),
    ]:
        alice.chat(message)
    assert [turn["source"]["speaker"] for turn in alice.turns()] == ["Ben", "Cy", "coach", "assistant"]
    assert [turn["content"] for turn in history(alice)] == ["Ben: Yes.", "Cy: Yes.", "coach: Go.", "assistant: Wait."]
    assert 'assistant "coach"' in alice.recall(conversation="chat-1", history="full")["text"]


def test_an_attachment_is_marked_and_is_no_memory(alice):
    alice.chat({"role": "user", "parts": [{"inlineData": {"mimeType": "image/png", "data": "AA=="}}]})
    run_pending()
    assert texts(alice.get("/records")["results"]) == ["[attachment]"]
