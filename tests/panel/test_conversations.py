"""A conversation as a chat, its summary, and not remembering it."""

import html
import re
from urllib.parse import urlencode

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memoryapp.jobs.worker import run_pending
from tests.panel.visitors import Visitor, url, words
from tests.support.caller import Caller

CHAT = {"purpose": "release", "conversation": "team/a&b"}
CALL = {"type": "function", "function": {"name": "find_build", "arguments": '{"build_name": "<b>41</b>"}'}}


def at(name):
    return f"{url(name)}?{urlencode(CHAT)}"


def exchange(alice, said):
    """She says something, it is remembered, and an answer is given that memory."""
    api = Caller(alice.makes_key("person")[1])
    path = "/conversations/team%2Fa%26b/messages"
    [turn] = api.post(path, purpose="release", messages=[{"role": "user", "content": said}])["results"]
    fact = alice.says(f"Noted: {said}", source={"quote": said}, depends_on=[{"id": turn["record"], "version": 1}])
    context = alice.asks(said, conversation=CHAT["conversation"])
    answer = [
        {"role": "assistant", "content": None, "tool_calls": [CALL | {"id": said}]},
        {"role": "tool", "tool_call_id": said, "content": "found"},
        {"role": "assistant", "content": f"Understood: {said}"},
    ]
    api.post(path, purpose="release", messages=answer, context=str(context.id))
    return fact, context


def test_a_chat_shows_its_tool_calls_its_memories_and_the_context_of_each_answer(alice):
    fact, context = exchange(alice, "We ship on Thursday.")
    page = alice.client.get(at("conversation"))
    in_order = ["You", "We ship on Thursday.", "Remembered from this", "In use", "the tool find build", "<b>41</b>"]
    in_order += ["A tool’s result", "found", "Understood", "What it was given to answer", "Current"]
    assert re.search(".*".join(map(re.escape, in_order)), words(page))
    for address in (url("correct", fact.id), f"{url('erase')}?records={fact.id}", url("context", context.id)):
        assert f'href="{address}"' in page.text
    turn = page.context["turns"].items[0].card.record
    for linking in (alice.opens("conversations"), alice.opens("memory", turn.id), alice.opens("context", context.id)):
        assert f'href="{at("conversation")}"' in html.unescape(linking.text)
    assert url("conversation") not in Visitor("sam", "staff").opens("context", context.id).text


def test_a_correction_marks_the_turn_and_the_answer_as_held_back(alice):
    fact, _ = exchange(alice, "We ship on Thursday.")
    alice.sends("correct", fact.id, expected_version=1, text="We ship on Friday.")
    said = words(alice.client.get(at("conversation")))
    assert said.count("Held back from assistants. A memory that said this was corrected.") == 4
    assert "We ship on Friday." in said
    assert "Changed since" in said


@pytest.mark.parametrize("value", [7, {"tool_calls": 7}, {"tool_calls": [7, {"arguments": "{"}]}])
def test_a_message_with_any_value_is_shown(alice, value):
    alice.says("Hello.", kind="message", conversation=CHAT["conversation"], value=value)
    assert "Hello." in words(alice.client.get(at("conversation")))


def test_a_long_chat_opens_at_its_end_and_costs_no_more_queries(alice):
    def opened(**query):
        with CaptureQueriesContext(connection) as queries:
            return alice.opens("conversation", **CHAT, **query), len(queries)

    exchange(alice, "Build 0 is ready.")
    _, few = opened()
    for number in range(1, 8):
        exchange(alice, f"Build {number} is ready.")
    latest, many = opened()
    assert many == few
    assert "Build 7" in words(latest)
    assert "Build 0" not in words(latest)
    assert "Build 0" in words(opened(cursor=latest.context["turns"].next_cursor)[0])


def test_a_summary_is_asked_for_and_then_shown_beside_the_chat(alice):
    exchange(alice, "We ship on Thursday.")
    assert alice.client.post(at("conversation_summarise"), follow=True).context["job"].status == "queued"
    run_pending()
    [part] = alice.client.get(at("conversation")).context["parts"].items
    assert "We ship on Thursday." in part.head.text


def test_not_remembering_needs_a_tick_ends_at_a_receipt_and_can_be_switched_back(alice):
    fact, _ = exchange(alice, "We ship on Thursday.")
    assert "Nothing was erased." in words(alice.client.post(at("conversation_forget")))
    assert alice.opens("memory", fact.id).status_code == 200
    done = alice.client.post(at("conversation_forget"), {"understood": "on"}, follow=True)
    assert done.context["receipt"].erased == 5
    assert alice.opens("memory", fact.id).status_code == 404
    assert "This conversation is not remembered" in words(alice.client.get(at("conversation")))
    alice.client.post(at("conversation_remember"))
    exchange(alice, "We ship on Monday.")
    said = words(alice.client.get(at("conversation")))
    assert "Monday" in said
    assert "Thursday" not in said
    assert "asked that a conversation not be remembered" in words(alice.opens("activity"))
