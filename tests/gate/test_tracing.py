"""The trace export, through the official exporter to a loopback collector."""

import json
import queue
import threading
from uuid import uuid4

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from gate.assessments import tracing
from gate.models import Assessment
from memoryapp.common import spans
from memoryapp.jobs.worker import run_pending
from memoryapp.llm import providers
from memoryapp.project import environment
from tests.gate.story import BUILD, QUESTION, answer, ask, verdict
from tests.support.provider import listening, reply


class Collector:
    def __init__(self):
        self.posts, self.may_answer = queue.Queue(), threading.Event()
        self.may_answer.set()

    def respond(self, http):
        self.posts.put(http)
        self.may_answer.wait()
        http.answer(b"", headers={"Content-Type": "application/x-protobuf"})

    def next_span(self):
        """The attributes of the only span in the next post, which is kept as `post`."""
        self.post = self.posts.get(timeout=30)
        [resource] = ExportTraceServiceRequest.FromString(self.post.body).resource_spans
        [span] = resource.scope_spans[0].spans
        self.span = span
        return {each.key: plain(each.value) for each in span.attributes}


def plain(value):
    kind = value.WhichOneof("value")
    return [plain(each) for each in value.array_value.values] if kind == "array_value" else getattr(value, kind)


@pytest.fixture
def collector(settings, monkeypatch):
    collector = Collector()
    monkeypatch.setattr(spans, "BATCH_MILLISECONDS", 20)
    monkeypatch.setenv("WELLKEPT_OTLP_HEADERS", "Authorization=Basic%20cGs6c2s=, x-langfuse-ingestion-version=4")
    with listening(collector.respond) as url:
        settings.OTLP_URL, settings.OTLP_HEADERS = f"{url}/api/public/otel/v1/traces", environment.read().OTLP_HEADERS
        yield collector
        collector.may_answer.set()


@pytest.fixture
def committing(django_capture_on_commit_callbacks):
    return lambda: django_capture_on_commit_callbacks(execute=True)


def test_a_decision_is_one_span_with_versions_and_no_words(alice, failed, collector, committing):
    with committing():
        asked = ask(alice, model="gpt-6-sol", effort="none", temperature=0.5, wish="A quokka hopes so.")
        answer(alice, asked, reply("openai", verdict(*failed, explanation="Wombat.", qualifications=["Numbat."])))
    span = collector.next_span()
    expected = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "gpt-6-sol",
        "gen_ai.request.temperature": 0.5,
        "gen_ai.usage.input_tokens": 120,
        "gen_ai.usage.output_tokens": 30,
        "langfuse.observation.type": "generation",
        "langfuse.observation.prompt.name": "assess",
        "langfuse.observation.prompt.version": 1,
        "wellkept.assessment.id": asked["id"],
        "wellkept.policy.version": 1,
        "wellkept.digest": Assessment.objects.get().digest,
        "wellkept.valid_response": True,
        "wellkept.model_verdict": "proceed",
        "wellkept.decision": "hold",
        "wellkept.reasons": ["rule_failed"],
    }
    assert {name: span.get(name) for name in expected} == expected
    assert sorted(span["wellkept.records"]) == sorted(f"{each['id']}@{each['version']}" for each in failed)
    assert json.loads(span["langfuse.observation.metadata"])["decision"] == "hold"
    assert collector.post.path == "/api/public/otel/v1/traces"
    assert collector.post.headers["Authorization"] == "Basic cGs6c2s="
    words = ("alice", "mesa", "quokka", "Wombat", "Numbat", "test has run", "Judge whether", BUILD, QUESTION)
    assert [word for word in words if word.encode() in collector.post.body] == []


def test_a_counted_request_reports_its_input_and_an_invalid_reply_warns(
    alice, passed, provider, settings, collector, committing
):
    settings.LLM_COUNT_TOKENS = True
    with committing():
        answer(alice, ask(alice), "<html>Wombat</html>")
    span = collector.next_span()
    assert (span["gen_ai.usage.input_tokens"], span["langfuse.observation.level"]) == (120, "WARNING")
    assert span["wellkept.reasons"] == ["invalid_malformed"]


USAGE = {
    "openai": {"input_tokens": 777, "output_tokens": 55, "input_tokens_details": {"cached_tokens": 700}},
    "anthropic": {"input_tokens": 77, "output_tokens": 55, "cache_read_input_tokens": 700},
    "compatible": {"prompt_tokens": 777, "completion_tokens": 55, "prompt_tokens_details": {"cached_tokens": 700}},
}


def counts(span):
    return [span[f"gen_ai.usage.{name}_tokens"] for name in ("input", "output", "cache_read.input")]


@pytest.mark.parametrize("name", USAGE)
def test_a_call_that_the_gate_makes_is_counted_once(name, alice, passed, provider, collector, committing):
    provider.will_send(reply(name, verdict(*passed), usage=USAGE[name]))
    ask(alice, name, send=True)
    with committing():
        run_pending()
    span = collector.next_span()
    assert (collector.span.name, counts(span)) == ("wellkept.assessment", [777, 55, 700])
    details = json.loads(span["langfuse.observation.usage_details"])
    assert details == {"input": 77, "input_cached_tokens": 700, "output": 55}


@pytest.mark.parametrize(("status", "kind"), [(401, "send_failed"), (503, "outage")])
def test_a_failed_call_is_a_span_without_the_servers_words(status, kind, alice, passed, provider, collector, settings):
    settings.LLM_RETRIES = 0
    provider.will_send({"error": {"message": "Wombat"}}, status=status)
    asked = ask(alice, send=True, wish="A quokka hopes so.")
    run_pending()
    span = collector.next_span()
    assert (span["wellkept.assessment.id"], span["error.type"]) == (asked["id"], kind)
    assert collector.span.status.code == collector.span.status.STATUS_CODE_ERROR
    assert f"HTTP {status}" in collector.span.status.message
    assert [word for word in (b"Wombat", b"quokka", b"alice") if word in collector.post.body] == []


@pytest.mark.parametrize("kind", ["extract", "summarise"])
def test_a_call_for_memory_is_a_span_too(kind, alice, provider, collector, settings):
    settings.LLM_PROVIDER, settings.EMBEDDING_MODEL = "openai", "none"
    provider.will_send(reply("openai", {"memories": []} if kind == "extract" else "Wombat", usage=USAGE["openai"]))
    if kind == "extract":
        alice.chat({"role": "user", "content": "I keep a quokka."})
    else:
        alice.post("/summaries", purpose="release", records=[alice.remember("I keep a quokka.")["id"]])
    run_pending()
    span = collector.next_span()
    assert (collector.span.name, span["wellkept.job.kind"]) == ("wellkept.model_call", kind)
    assert counts(span) == [777, 55, 700]
    assert [word for word in (b"Wombat", b"quokka", b"alice") if word in collector.post.body] == []


def test_a_silent_collector_holds_up_no_decision(alice, passed, collector, committing):
    collector.may_answer.clear()
    with committing():
        assert ask(alice, "none")["decision"] == "proceed"
    span = collector.next_span()
    assert span["langfuse.observation.type"] == "span"
    assert [name for name in span if name.startswith("gen_ai.")] == []
    with committing():
        second = ask(alice, "none")
    collector.may_answer.set()
    assert collector.next_span()["wellkept.assessment.id"] == second["id"]


def test_a_trace_that_cannot_be_made_is_logged_and_not_raised(db, collector, caplog):
    tracing.export(missing := uuid4())
    assert caplog.messages == [f"The trace of assessment {missing} was not exported (DoesNotExist)."]


def test_export_is_off_by_default(db, django_assert_num_queries):
    with django_assert_num_queries(0):
        tracing.export(uuid4())


@pytest.fixture
def exported(monkeypatch):
    found = []
    monkeypatch.setattr(spans, "export", lambda _, describe: found.extend(filter(None, [describe()])))
    return found


def test_each_call_of_an_assessment_is_one_span_with_its_own_tokens(alice, decide, provider, committing, exported):
    first = decide(alice, "anthropic")
    provider.state.summaries = ["The smoke test and the load test passed."]
    with committing():
        second = decide(alice, "anthropic", follows=first["id"], compaction="on_demand", citations=True)
    assert [span.ours.get("step") for span in exported] == ["compaction", None, "citations"]
    for name, field in (("input", "reported_input_tokens"), ("output", "output_tokens")):
        each = [span.model[f"gen_ai.usage.{name}_tokens"] for span in exported]
        assert all(each) and sum(each) == second[field]


def test_a_reply_that_an_erasure_overtakes_still_has_its_tokens(alice, passed, provider, exported, monkeypatch):
    def erased_meanwhile(*request, send=providers.send):
        raw = send(*request)
        alice.erase(note)
        return raw

    note = alice.remember("The quokka signed it off.")
    monkeypatch.setattr(providers, "send", erased_meanwhile)
    provider.will_send(reply("openai", verdict(*passed), usage=USAGE["openai"]))
    ask(alice, required=[note["id"]], send=True)
    run_pending()
    assert [span.model["gen_ai.usage.cache_read.input_tokens"] for span in exported] == [700]
