import ast
import json
import pickle
import re
import socket
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

import httpx
import pytest
from wellkept import Client, errors, exchange, fields, types

from accounts.inputs import NewPanelLink
from gate.answers.api import AnswerCheck
from gate.answers.check import AnswerFault
from gate.assessments.api import Action
from gate.pressure.examples import PressureExample
from gate.pressure.scoring import PressureScore
from memoryapp import models
from memoryapp.conversations.api import Captured, ChatRequest, MessageResult
from memoryapp.conversations.inputs import NewMessages
from memoryapp.forgetting.api import Receipt
from memoryapp.organisation.api import keys
from memoryapp.recall.inputs import NewContext
from memoryapp.recall.shapes import Context, ContextRecord
from memoryapp.records import inputs
from memoryapp.records import shapes as show
from memoryapp.records.api import Corrected
from memoryapp.summaries.jobs import NewSummary
from tests.clients.route_async_client import Awaited
from tests.support.provider import listening

ROOT = Path(__file__).parents[2]
both = pytest.mark.parametrize("connect", [Client, Awaited])


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(exchange, "FIRST_WAIT_SECONDS", 0.001)


class Lossy(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """Delivers every request, and loses every other answer: each call's first attempt is acted on, unheard."""

    def __init__(self):
        self.lost = []
        self.losing = False

    def handle_request(self, request):
        with httpx.HTTPTransport(verify=False) as network:
            response = network.handle_request(request)
            content = response.read()
        self.losing = not self.losing
        if self.losing:
            self.lost.append(response.status_code)
            raise httpx.ReadError("The answer was lost.")
        return httpx.Response(response.status_code, content=content)

    async def handle_async_request(self, request):
        return self.handle_request(request)


@both
def test_a_lost_answer_is_asked_for_again_and_the_work_is_done_once(connect, live):
    network = Lossy()
    memory = connect(live.url, live.key("admin", kind="app"), person="zoë/1 %", purpose="home", transport=network)
    record = memory.remember("I live in Leeds.", expires_at=datetime(2999, 1, 1, tzinfo=UTC))
    assert memory.correct(UUID(record["id"]), "I live in York.")["record"]["version"] == 2
    context = memory.recall("Where do I live?")
    assert (context["person"], memory.context(context)["current"]) == ("zoë/1 %", True)
    saved = memory.add_messages("..", [{"role": "user", "content": "I have a cat."}], context)
    assert [each["outcome"] for each in saved["results"]] == ["stored"]
    assert [each["conversation"] for each in memory.records(kind="message")] == [".."]
    assert memory.summarise([record])["job"]
    assert memory.clear(record)["status"] == "cleared"
    assert memory.restore(record)["status"] == "active"
    assert memory.pause(recall=True, purpose="home")["recall_paused"]
    assert memory.panel_link()["url"].startswith(live.url)
    assert memory.erase(record, propose=True)["proposal"]
    receipt = memory.erase(record)
    assert receipt["erased"] == 1
    assert list(memory.pages("/receipts")) == [receipt]
    assert [each["id"] for each in memory.pages("/contexts")] == [context["id"]]
    assert set(network.lost) == {200, 201, 202}


@both
def test_lists_are_followed_to_their_end_with_their_filters(connect, live):
    memory = connect(live.url + "/api/v1/", live.key(), purpose="home")
    notes = [{"purpose": "home", "text": f"Note {n}.", "tags": ["odd" if n % 2 else "a&b c"]} for n in range(10)]
    first = memory.request("POST", "/records/batch", json={"records": notes})["results"][0]
    memory.remember("Elsewhere.", purpose="work", tags=["a&b c"])
    assert sorted(each["text"] for each in memory.records(tag="a&b c", limit=2)) == [
        f"Note {n}." for n in (0, 2, 4, 6, 8)
    ]
    assert len(list(memory.records(purpose=None))) == 11
    memory.correct(first, "Changed.")
    assert [each["text"] for each in memory.history(first)] == ["Note 0.", "Changed."]
    with pytest.raises(errors.VersionConflict):
        memory.correct(first, "Changed from an old copy.")


def test_refusals_are_exceptions_that_name_the_cause(live):
    with Client(live.url, live.key("admin", kind="app"), purpose="home") as app:
        alice, bob = app.acting_for("alice"), app.acting_for("bob")
        record = alice.remember("I live in Leeds.", idempotency_key="order-17")
        with pytest.raises(errors.IdempotencyMismatch):
            alice.remember("I live in York.", idempotency_key="order-17")
        for hidden in (record, "../me", "..", "a?b#c"):
            with pytest.raises(errors.NotFound):
                bob.get(hidden)
        with pytest.raises(errors.Invalid) as raised:
            alice.remember("Hello.", colour="red")
        copied = pickle.loads(pickle.dumps(raised.value))
        assert (copied.status, copied.code, copied.field) == (400, "invalid", "colour")
    with pytest.raises(errors.Unauthenticated):
        Client(live.url, "wk_wrong").recall()
    with pytest.raises(errors.ServerError, match="Check the address"):
        Client(f"{live.url}/elsewhere", "wk_wrong").get(record)


@pytest.mark.parametrize(
    "bad",
    [{"url": url} for url in ("127.0.0.1:8000", "http://127.0.0.1:x", "http://a:b@127.0.0.1", "http://127.0.0.1?")]
    + [{"key": ""}, {"key": "wk_a\nb"}, {"person": ""}, {"retries": -1}],
)
def test_a_bad_option_is_named(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} "):
        Client(**{"url": "http://127.0.0.1", "key": "wk_key"} | bad)


def test_an_argument_of_the_wrong_shape_is_named_before_anything_is_sent():
    memory = Client("http://127.0.0.1", "wk_key", transport=httpx.MockTransport(pytest.fail))
    with pytest.raises(ValueError, match="has no id"):
        memory.erase({"record": {"id": "7c1e"}, "invalidated": 0})
    for messages in ("Hello.", {"role": "user", "content": "Hello."}):
        with pytest.raises(TypeError, match="must be a list"):
            memory.add_messages("chat-17", messages)


def problem(status, code, **headers):
    return {"code": code, "detail": "No."}, status, headers


@pytest.mark.parametrize(
    ("answer", "error", "waits"),
    [
        (problem(429, "rate_limited", **{"Retry-After": 7}), errors.RateLimited, [0, 7, 7]),
        (problem(429, "rate_limited", **{"Retry-After": 3600}), errors.RateLimited, [0]),
        (("<h1>Bad gateway</h1>", 502), errors.ServerError, [0, 0, 0]),
        (("<h1>Another site</h1>", 200), errors.ServerError, [0]),
        (("", 307, {"Location": "/elsewhere"}), errors.ServerError, [0]),
        (problem(409, "newer_than_this_client"), errors.Conflict, [0]),
    ],
)
def test_what_is_retried_and_after_how_long(answer, error, waits, monkeypatch):
    slept, sent = [], []
    monkeypatch.setattr("wellkept.drivers.sleep", slept.append)

    def respond(http):
        sent.append(http.headers["Idempotency-Key"])
        http.answer(*answer)

    with listening(respond) as url, pytest.raises(error):
        Client(url, "wk_key").remember("Hello.")
    assert [round(each) for each in slept] == waits
    assert sent == sent[:1] * len(waits)


@both
def test_a_silent_server_times_out_and_an_absent_one_is_unreachable(connect):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(errors.Unreachable, match="ConnectError"):
            connect(url, "wk_key").recall()
        silent.listen()
        with pytest.raises(errors.TimedOut):
            connect(url, "wk_key", timeout=0.02).recall()


def server_codes():
    """Each `code` that the source gives a Problem, less those of mem0 and the proxy, which this client never calls."""
    for path in (path for app in ("accounts", "memoryapp", "gate") for path in (ROOT / app).rglob("*.py")):
        if {"mem0", "proxy"} & {*path.parts[-2:]} or not re.search(r'code ?= ?"', source := path.read_text()):
            continue
        yield from re.findall(r'^    code = "(\w+)"', source, re.MULTILINE)
        for call in ast.walk(ast.parse(source)):
            if isinstance(call, ast.Call) and ast.unparse(call.func) not in ("Reason", "Check"):
                given = (each.value for each in call.keywords if each.arg == "code")
                yield from (each.value for each in given if isinstance(each, ast.Constant))


def test_each_error_code_of_the_server_has_its_exception():
    classes = [each for each in vars(errors).values() if isinstance(each, type) and issubclass(each, Exception)]
    of_the_client = {"error", "unreachable", "timed_out", "server_error", "pending_review"}
    assert {each.code for each in classes} - of_the_client == set(server_codes())
    for code in server_codes():
        error = errors.from_problem({"status": 400, "code": code, "detail": "No."})
        assert type(error).__name__ == code.title().replace("_", "")


def test_the_types_have_the_fields_of_the_server():
    answers = [show.Record, show.Revision, Corrected, show.Proposed, Receipt, keys.PanelLink]
    answers += [Context, ContextRecord, Captured, ChatRequest, MessageResult]
    answers += [Action, AnswerCheck, AnswerFault, PressureExample, PressureScore]
    for shape in answers:
        assert set(getattr(types, shape.__name__).__annotations__) == set(shape.__annotations__)
    for model, own_arguments in {
        inputs.NewRecord: {"text", "context"},
        inputs.Correction: {"text", "expected_version", "context"},
        NewContext: {"query"},
        NewSummary: {"records", "conversation"},
        NewMessages: {"messages", "context"},
        NewPanelLink: set(),
        inputs.RecordFilter: {"cursor"},
    }.items():
        assert {*getattr(fields, model.__name__).__annotations__, *own_arguments} == set(model.model_fields)


def test_the_flow_in_the_docs_runs_in_under_ten_lines(live, provider, monkeypatch):
    flow = re.search(r"```python\n(.*?)```", (ROOT / "docs/integrations/client.md").read_text(), re.DOTALL)[1]
    assert len([line for line in flow.splitlines() if line]) < 10
    monkeypatch.setenv("OPENAI_BASE_URL", provider.endpoints["openai"]["url"])
    monkeypatch.setenv("OPENAI_API_KEY", "stub")
    provider.will_say("Try a lentil stew.")
    key = live.key("admin", kind="app")
    memory = Client(live.url, key, person="alice", purpose="cooking")
    preference = memory.remember("I am vegetarian.", kind="preference")

    exec(flow, {"URL": live.url, "KEY": key, "MODEL": "stub"})

    assert "I am vegetarian." in json.dumps(provider.requests)
    history = {"conversation": "chat-17", "history": "recent"}
    assert "lentil" in memory.recall(**history)["text"]
    memory.correct(preference, "I eat fish.")
    assert "lentil" not in memory.recall(**history)["text"]


@both
def test_previews_are_applied_and_withholdings_undone(connect, live):
    memory = connect(live.url, live.key("admin", kind="app"), person="alice", purpose="home")
    memory.add_messages("chat", [{"role": "user", "content": "I live in Leeds. I keep bees."}])
    home = memory.remember("I live in Leeds.")
    correction = {"expected_version": 1, "text": "I live in York."}
    assert memory.apply(memory.preview("correct", [home]), correction=correction)["corrected"]["withheld"] == 1
    [held] = memory.withholdings(because=home["id"])
    assert held.keys() == types.Withholding.__annotations__.keys()
    assert memory.undo(held)["id"] == held["record"]
    assert memory.apply(memory.preview("clear", purpose="home"))["cleared"] == 2
    assert memory.restore_purpose("home") == {"restored": 2}
    with pytest.raises(errors.Invalid):
        memory.preview("erase")
    preview = memory.preview("erase", about="Leeds")
    assert preview.keys() == types.Preview.__annotations__.keys()
    assert memory.apply(preview)["receipt"]["sentences"] == 1
    with pytest.raises(errors.Erased):
        memory.undo(next(iter(memory.withholdings())))


@both
def test_a_key_for_some_purposes_pauses_those(connect, live):
    memory = connect(live.url, live.key(purposes=["home", "work"]))
    assert memory.pause(capture=True) == {"recall_paused": False, "capture_paused": True}
    for purpose in ("home", "work"):
        with pytest.raises(errors.CapturePaused):
            memory.remember("I row.", purpose=purpose)
    assert connect(live.url, live.key()).remember("I row.", purpose="sport")["status"] == "active"
    assert not memory.pause(capture=False)["capture_paused"]


@both
def test_lost_changes_are_listed_and_dismissed(connect, live):
    memory = connect(live.url, live.key(), purpose="home")
    record = memory.remember("My locker is number 2.")
    models.Record.objects.filter(id=record["id"]).update(status="stale", change_lost_at=datetime.now(UTC))
    [lost] = memory.lost_changes()
    assert lost["record"]["id"] == record["id"]
    memory.dismiss_lost_change(lost["record"])
    assert list(memory.lost_changes()) == []
