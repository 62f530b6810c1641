"""The chat proxy, through the official SDKs, in front of a stand-in for the model."""

import json
import threading
from contextlib import ExitStack

import anthropic
import httpx
import openai
import pytest
from django.db import OperationalError
from django.utils import timezone

from accounts import keys
from memoryapp.activity import usage
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Context, Job, ProxiedTurn, Record
from memoryapp.proxy import admission, exchange
from memoryapp.proxy.dialects import OPENAI
from tests.clients.upstream import will_stream
from tests.panel.visitors import Visitor, words
from tests.support.caller import Caller, refused
from tests.support.chats import assistant, user
from tests.support.provider import reply as raw_reply
from tests.support.servers import eventually

CHAT = {"X-Conversation-Id": "chat-1"}
with_or_without_an_id = pytest.mark.parametrize("headers", [CHAT, {}], ids=["named", "unnamed"])


class Proxy:
    def __init__(self, live, provider):
        self.live, self.provider = live, provider
        self.key = self.key_for("user")
        self.alice = Caller(self.key).acting_for("alice")

    def key_for(self, source):
        return self.live.key("root", kind="app", default_purpose="release", proxy=source)

    def openai(self, key=None):
        return openai.OpenAI(base_url=f"{self.live.url}/v1", api_key=key or self.key, max_retries=0)

    def post(self, *messages, key=None, headers=None, **fields):
        body = {"model": "stub", "messages": messages, "user": "alice"} | fields
        headers = {"Authorization": f"Bearer {key or self.key}"} | (headers or {})
        return self.http.post("/v1/chat/completions", json=body, headers=headers)

    def ask(self, *messages, reply="Noted.", **options):
        """Return the transcript with its reply, as a chat application would keep it."""
        self.provider.will_say(reply)
        answer = self.post(*messages, **options)
        assert answer.status_code == 200, answer.text
        run_pending()
        return [*messages, answer.json()["choices"][0]["message"]]

    @property
    def sent(self):
        return json.dumps(self.provider.requests[-1]["messages"])


@pytest.fixture
def proxy(live, provider, settings):
    settings.PROXY = provider.endpoints["compatible"] | {"model": ""}
    made = Proxy(live, provider)
    with httpx.Client(base_url=live.url, trust_env=False, timeout=60, limits=httpx.Limits()) as made.http:
        yield made


def turns():
    active = Record.objects.filter(kind="message", status="active").order_by("position")
    return list(active.values_list("head__text", flat=True))


def test_a_change_of_address_and_key_gives_memory_and_changes_nothing_else(proxy, provider):
    proxy.ask(user("I live in Leeds."))
    fields = {"model": "stub", "user": "alice", "temperature": 0.2, "extra_body": {"top_k": 3}}
    system = {"role": "system", "content": "Be brief."}
    raw = proxy.openai().chat.completions.with_raw_response.create(
        messages=[system, user("Where do I live?")], **fields
    )
    sent = provider.requests[-1]
    assert sent | {"messages": []} == {"model": "stub", "user": "alice", "temperature": 0.2, "top_k": 3, "messages": []}
    context = proxy.alice.get(f"/contexts/{raw.headers['x-wellkept-context']}")
    assert sent["messages"] == [system, user(f"{context['text']}\n\nWhere do I live?")]
    assert "Leeds" in context["text"]
    assert provider.headers[-1]["authorization"] == "Bearer stub-key-compatible"
    assert turns() == ["I live in Leeds.", "Noted.", "Where do I live?", "Noted."]
    assert [model.id for model in proxy.openai().models.list()] == ["stub"]
    proxy.ask(user("Where do I live?"), user="bob")
    assert "Leeds" not in proxy.sent


def test_a_key_must_be_allowed_and_takes_its_person_from_one_place(proxy, live):
    hello = user("Hello there, I keep bees.")
    everywhere = {"X-On-Behalf-Of": "by-header", "X-OpenWebUI-User-Id": "by-webui"}
    for source, person in [("user", "alice"), ("header", "by-header"), ("open-webui", "by-webui")]:
        key = proxy.key_for(source)
        proxy.ask(hello, key=key, headers=everywhere)
        assert Context.objects.latest("created_at").owner.handle == person
        unnamed = proxy.post(
            hello, key=key, headers={"X-On-Behalf-Of": "{{USER_ID}}"}, user="" if source == "user" else "x"
        )
        assert (unnamed.status_code, unnamed.json()["error"]["type"]) == (400, "invalid_request_error")
    kim = Caller(live.key("kim"))
    with refused(403, field="proxy"):
        kim.post("/keys", kind="person", name="Mine", proxy="self")
    hers = kim.post("/keys", kind="person", name="Mine", default_purpose="release")
    assert [proxy.post(hello, key=key).status_code for key in (hers["key"], "wk_none")] == [403, 401]
    Caller(live.key("root")).patch(f"/keys/{hers['id']}", proxy="self")
    proxy.ask(hello, key=hers["key"], headers=everywhere)
    assert Context.objects.latest("created_at").owner.handle == "kim"


@with_or_without_an_id
@pytest.mark.parametrize("how", ["correct", "clear", "erase"])
def test_what_was_taken_back_leaves_the_transcript_that_is_sent_again(proxy, headers, how):
    chat = proxy.ask(
        user("I live in Leeds. Any tips for a rainy day?"), reply="Leeds has a fine museum.", headers=headers
    )
    [memory] = proxy.alice.get("/records", kind="report")["results"]
    proxy.alice.correct(memory, "I live in York.") if how == "correct" else getattr(proxy.alice, how)(memory)
    proxy.ask(*chat, user("Where do I live?"), headers=headers)
    assert ("Leeds" in proxy.sent, "rainy day" in proxy.sent, "York" in proxy.sent) == (False, True, how == "correct")


@with_or_without_an_id
def test_a_change_and_a_request_to_forget_are_followed_within_the_chat(proxy, provider, headers):
    chat = proxy.ask(user("I live in Leeds."), headers=headers)
    chat = proxy.ask(*chat, user("I've moved to York."), reply="Congratulations!", headers=headers)
    assert "Congratulations!" in turns()
    chat = proxy.ask(*chat, user("I take sertraline."), reply="Sertraline is common.", headers=headers)
    chat = proxy.ask(*chat, user("Forget that."), headers=headers)
    assert "ertraline" not in proxy.sent
    proxy.ask(*chat, user("Where do I live, and what do I take?"), headers=headers)
    assert ("ertraline" in proxy.sent, "York" in provider.requests[-1]["messages"][-1]["content"]) == (False, True)
    assert proxy.alice.get("/conversations")["count"] == 1


@with_or_without_an_id
def test_regenerating_or_editing_doubles_nothing(proxy, headers):
    for reply in ("Hello!", "Hello!", "Hi there!"):
        chat = proxy.ask(user("Hi"), reply=reply, headers=headers)
    assert turns() == ["Hi", "Hi there!"]
    proxy.ask(*chat, user("I have a dog called Rex."), reply="Nice dog.", headers=headers)
    chat = proxy.ask(*chat, user("I have a cat called Mog."), reply="Nice cat.", headers=headers)
    for reply in ("Good.", "Fine."):
        chat = proxy.ask(*chat, user("yes"), reply=reply, headers=headers)
    proxy.ask(*chat[:-1], reply="Very well.", headers=headers)
    assert turns() == ["Hi", "Hi there!", "I have a cat called Mog.", "Nice cat.", "yes", "Good.", "yes", "Very well."]
    proxy.ask(user("Is my dog or cat called Rex or Mog?"))
    assert ("dog called Rex." in proxy.sent, "cat called Mog." in proxy.sent) == (False, True)


@pytest.mark.parametrize("earlier", [0, 1], ids=["first turn", "later turn"])
def test_a_retry_that_races_its_first_copy_doubles_nothing(proxy, earlier):
    chat, now = proxy.ask(user("Hi"), headers=CHAT) if earlier else [], timezone.now()
    actor = admission.for_person(keys.authenticate(token=proxy.key, now=now), OPENAI, {}, {"user": "alice"})
    asked = {"actor": actor, "chat": admission.Chat("chat-1"), "messages": [*chat, user("I keep bees.")], "now": now}
    copies = [exchange.begin(**asked), exchange.begin(**asked)]
    for copy in copies:
        copy.keep_turn(now)
    for copy, reply in zip(copies[::-1], ("How many?", "Since when?"), strict=True):
        copy.keep_reply(assistant(reply), now)
    assert turns()[len(chat) :] == ["I keep bees.", "Since when?"]


def test_a_turn_is_not_stored_without_the_place_by_which_its_retry_knows_it(proxy, monkeypatch):
    def fail(*arguments, **options):
        raise OperationalError

    with monkeypatch.context() as patch:
        patch.setattr(ProxiedTurn, "save", fail)
        proxy.provider.will_say("Noted.")
        assert proxy.post(user("I keep bees."), headers=CHAT).status_code == 503
    proxy.ask(user("I keep bees."), headers=CHAT)
    assert turns() == ["I keep bees.", "Noted."]


def test_an_edit_keeps_what_it_still_says(proxy):
    chat = proxy.ask(user("Hi"))
    proxy.ask(*chat, user("I am allergic to peanuts. Suggest a cake."))
    proxy.ask(*chat, user("I am allergic to peanuts. Suggest a pie."))
    assert [record["text"] for record in proxy.alice.recall(history="none")["records"]] == ["I am allergic to peanuts."]


def test_chats_that_open_alike_stay_apart_and_a_lone_turn_is_no_edit(proxy):
    for fact in ("I keep bees.", "I keep hens."):
        proxy.ask(*proxy.ask(user("Hi")), user(fact))
    for fact in ("I play the oboe.", "I play the harp."):
        proxy.ask(user(fact), headers=CHAT)
    assert {"I keep bees.", "I keep hens.", "I play the oboe.", "I play the harp."} <= set(turns())
    assert proxy.alice.get("/conversations")["count"] == 3


def test_background_calls_temporary_chats_and_documents_are_not_remembered(proxy, provider):
    proxy.ask(user("### Task:\nGenerate a concise title.\n<chat_history>\nUSER: I keep bees.\n</chat_history>"))
    proxy.ask(user("Write a short title for this conversation.\nUser: I keep bees.\nAI: Good."))
    proxy.ask(user("I keep bees."), headers={"X-Wellkept-Task": "tags_generation"})
    proxy.ask(user("I keep bees."), model="stub:no-memory")
    assert (provider.requests[-1]["model"], Context.objects.count()) == ("stub", 0)
    proxy.ask(user("I keep bees."), headers={"X-OpenWebUI-Chat-Id": "temporary:abc"})
    assert (turns(), Context.objects.get().query) == ([], None)
    proxy.ask(
        user('### Task:\nRespond.\n<context>\n<source id="1">I am a pilot.</source>\n</context>\n\nWho wrote this?')
    )
    assert (turns(), "pilot" in proxy.sent) == (["Who wrote this?", "Noted."], True)
    for said in ("### Task:\nWrite me a poem. I love sailing.", "Give this chat a title please.\nUser: is my name"):
        proxy.ask(user(said))
        assert said in turns()


def test_a_stream_passes_as_it_comes_and_its_tool_call_is_kept(proxy, provider):
    go_on, asked = threading.Event(), [user("Will it rain on Friday?")]
    will_stream(provider, "Let me ", "look.", call=("weather", '{"day": "Friday"}'), after=1, then=go_on)
    with proxy.openai().chat.completions.stream(model="stub", messages=asked, user="alice") as stream:
        assert next(iter(stream)).chunk.choices[0].delta.content == "Let me "
        run_pending()
        # Memories are drawn after the reply, which a correction among them would make late.
        assert (turns(), Job.objects.get(kind="extract").status) == (["Will it rain on Friday?"], "queued")
        go_on.set()
        called = stream.get_final_completion().choices[0].message.to_dict()
    proxy.ask(*asked, called, {"role": "tool", "tool_call_id": "call_1", "content": "Dry."}, reply="No rain.")
    assert turns() == ["Will it rain on Friday?", "Let me look.", "Dry.", "No rain."]
    kept = Record.objects.get(head__text="Let me look.").current.value
    assert kept["tool_calls"] == [{"id": "call_1", "name": "weather", "arguments": '{"day": "Friday"}'}]


def test_the_tokens_of_whole_and_streamed_replies_are_counted(proxy, provider):
    def counted():
        samples = usage.PROXY_TOKENS.collect()[0].samples
        return [sum(each.value for each in samples if each.labels["kind"] == kind) for kind in ("input", "output")]

    before = counted()
    proxy.ask(user("I keep bees."))
    events = 'data: {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 2}}\n\ndata: [DONE]\n\n'

    def stream(http, _):
        http.send_response(200)
        http.send_header("Content-Type", "text/event-stream")
        http.end_headers()
        http.wfile.write(events.encode())

    whole, provider.act = counted(), stream
    proxy.post(user("I keep hens."), stream=True)
    eventually(lambda: counted() == [whole[0] + 7, before[1] + 32], "the stream's tokens")
    assert whole[0] > before[0]


def test_a_cut_stream_or_a_client_that_leaves_loses_no_turn(proxy, provider):
    def start(said):
        return proxy.openai().chat.completions.create(model="stub", messages=[user(said)], user="alice", stream=True)

    will_stream(provider, "Bees are ", "busy.", after=1)
    with pytest.raises(openai.APIError, match="broke off"):
        list(start("I keep bees."))
    will_stream(provider, "Hens are ", "loud.", after=1, then=provider.closing)
    with start("I keep hens.") as stream:
        next(stream)
    eventually(lambda: len(turns()) == 4, "the part of the reply that came")
    assert turns() == ["I keep bees.", "Bees are", "I keep hens.", "Hens are"]


@pytest.mark.parametrize(
    ("given", "status", "expected", "message"),
    [
        ({"error": {"message": "Slow down.", "type": "rate_limit_error"}}, 429, 429, "Slow down."),
        ({"error": "No such model."}, 404, 404, "No such model."),
        ("<html>Bad gateway</html>", 503, 503, "HTTP 503"),
        ("<html>Sign in</html>", 200, 502, "no reply"),
        ({"error": {"message": "Wrong key: stub-key"}}, 401, 502, "refused Wellkept's key"),
    ],
)
def test_an_upstream_error_comes_back_in_openais_shape(proxy, provider, given, status, expected, message):
    provider.will_send(given, status)
    answer = proxy.post(user("I keep bees."))
    assert (answer.status_code, message in answer.json()["error"]["message"]) == (expected, True)
    proxy.ask(user("I keep bees."))
    assert turns() == ["I keep bees.", "Noted."]


def test_bad_requests_are_refused_by_name(proxy, settings):
    for fields in ({"messages": []}, {"messages": "Hi"}, {"messages": [{"role": "wizard"}]}, {"user": {"id": 1}}):
        answer = proxy.post(user("Hi"), **fields)
        assert (answer.status_code, answer.json()["error"]["param"]) == (400, next(iter(fields)))
    settings.PROXY, settings.LLM_PROVIDERS = {"url": ""}, {}
    assert "WELLKEPT_PROXY_URL" in proxy.post(user("Hi")).json()["error"]["message"]


def test_anthropics_messages_get_the_same(proxy, provider, live):
    client = anthropic.Anthropic(base_url=live.url, api_key=proxy.key, max_retries=0)
    fields = {"model": "stub", "max_tokens": 99, "system": "Be brief.", "metadata": {"user_id": "alice"}}
    home = proxy.alice.remember("I live in Leeds.")
    asked = [user([{"type": "text", "text": "Will it rain where I live?"}])]
    will_stream(provider, "In Leeds? ", "Let me look.", call=("weather", '{"day": "Friday"}'))
    with client.messages.stream(messages=asked, **fields) as stream:
        called = assistant([block.to_dict() for block in stream.get_final_message().content])
    assert "I live in Leeds." in provider.requests[-1]["messages"][0]["content"][0]["text"]
    provider.will_say("No rain.")
    chat = [*asked, called, user([{"type": "tool_result", "tool_use_id": "call_1", "content": "Dry."}])]
    assert client.messages.create(messages=chat, **fields).content[0].text == "No rain."
    assert provider.requests[-1]["messages"][0] == provider.requests[-2]["messages"][0]
    assert turns() == ["Will it rain where I live?", "In Leeds? Let me look.", "Dry.", "No rain."]
    proxy.alice.correct(home, "I live in York.")
    client.messages.create(messages=[*chat, assistant("No rain."), user("And where do I live?")], **fields)
    assert ("Leeds" in proxy.sent, provider.requests[-1]["system"]) == (False, "Be brief.")
    with pytest.raises(anthropic.BadRequestError) as raised:
        client.messages.create(model="stub", max_tokens=9, messages=asked)
    assert raised.value.body["type"] == "error"


@pytest.mark.long
def test_two_hundred_open_streams_leave_the_panel_free(proxy, provider):
    will_stream(provider, "One ", "moment.", after=1, then=provider.closing)
    headers = {"Authorization": f"Bearer {proxy.key}"}
    with ExitStack() as streams:
        for number in range(200):
            body = {"model": "stub", "stream": True, "user": f"guest-{number}", "messages": [user("Hello there.")]}
            assert streams.enter_context(
                proxy.http.stream("POST", "/v1/chat/completions", json=body, headers=headers)
            ).is_success
        assert proxy.http.get("/account/login/").status_code == 200
    eventually(lambda: len(turns()) == 400, "every reply's beginning")


def test_try_it_shows_what_was_recalled_and_remembered(db, provider, settings):
    def say(text):
        address = visitor.client.post("/try", {"text": text, "purpose": "My things"}).url
        run_pending()
        return words(visitor.client.get(address))

    visitor, settings.LLM_PROVIDERS = Visitor("alice"), {}
    assert "Recalled Nothing. Remembered I live in Leeds." in say("I live in Leeds.")
    settings.PROXY = provider.endpoints["compatible"] | {"model": ""}
    provider.will_say("In Leeds.")
    assert "Where do I live? In Leeds. Recalled I live in Leeds." in say("Where do I live?")
    assert provider.requests[-1]["model"] == "stub"
    unkept = visitor.client.post("/try", {"text": "Don't remember this, but I snore.", "purpose": "my-things"})
    assert "In Leeds. This answer is not kept." in words(unkept)


@pytest.mark.long
def test_a_summary_passes_unedited_until_something_is_taken_back(proxy, provider):
    def send(*messages):
        body = {"model": "stub", "max_tokens": 99, "messages": messages, "metadata": {"user_id": "alice"}}
        headers = {"x-api-key": proxy.key, "anthropic-beta": "compact-2026-09-04"}
        return proxy.http.post("/v1/messages", json=body, headers=headers).raise_for_status().json()

    first, second = (proxy.alice.remember(text) for text in ("User keeps bees.", "User lives in Leeds."))
    proxy.alice.clear(first)
    block = {"type": "compaction", "content": "Home is that Yorkshire city.", "signature": "s"}
    provider.state.issued.append(block)
    provider.will_send(raw_reply("anthropic", "", content=[block], stop_reason="compaction"))
    summary = assistant(send(user("Tell me about my home."))["content"])
    provider.will_say("Noted.")
    send(summary, user("And the weather?"))
    assert provider.requests[-1]["messages"][0] == summary
    assert provider.headers[-1]["anthropic-beta"] == "compact-2026-09-04"
    proxy.alice.correct(second, "User lives in Bath.")
    send(summary, user("And tomorrow?"))
    assert "Yorkshire" not in proxy.sent and "signature" not in proxy.sent
