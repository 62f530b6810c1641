"""With `send`, a job makes the call. Whatever goes wrong is visible, and holds."""

from datetime import timedelta
from pathlib import Path

import pytest
from django.db import connection
from django.utils import timezone

from gate.assessments.send import PATIENCE
from gate.models import Assessment
from memoryapp.jobs.worker import run_pending, sweep
from memoryapp.models import Exchange, Job
from tests.extraction.chat import Chat
from tests.gate.story import PROVIDERS, act, answer, ask, codes, outcome, put_policy, read, report, verdict
from tests.support.caller import refused
from tests.support.checks import bytes_of, database, ids, nothing_changes
from tests.support.provider import reply

each_provider = pytest.mark.parametrize("name", PROVIDERS)
ERROR = {"error": {"type": "error", "message": "You asked about a quokka."}}


def sent(caller, name="openai", **fields):
    asked = ask(caller, name, send=True, **fields)
    run_pending()
    return read(caller, asked)


@each_provider
def test_the_job_sends_the_very_request_and_keeps_none_of_it(name, alice, passed, provider):
    provider.will_say(verdict(*passed, explanation="Wombat."))
    asked = ask(alice, name, send=True, wish="Soon, please.")
    assert (asked["status"], asked["decision"], provider.requests) == ("sending", None, [])
    run_pending()
    assert outcome(read(alice, asked)) == (True, "proceed", "proceed")
    assert provider.requests == [asked["request"]]
    assert "Wombat" not in repr(database()) and "<memory>" not in repr(database())


@each_provider
@pytest.mark.parametrize("fault", [429, 500, "timeout", "broken"])
def test_a_failed_call_is_visible_and_holds(name, fault, alice, passed, provider, settings, caplog):
    settings.LLM_RETRIES, settings.LLM_TIMEOUT = 0, 0.2 if fault == "timeout" else 10
    if fault == "timeout":
        provider.will_hang()
    else:
        provider.will_send(
            b'{"id": "quokka' if fault == "broken" else ERROR, status=200 if fault == "broken" else fault
        )
    decided = sent(alice, name)
    if fault != "broken":
        assert (decided["status"], decided["decision"]) == ("sending", None)
        Job.objects.update(waited=PATIENCE, due_at=timezone.now())
        run_pending()
        decided = read(alice, decided)
    assert (decided["status"], decided["decision"], codes(decided)) == ("failed", "hold", ["send_failed"])
    assert decided["reasons"][0]["detail"] and len(provider.requests) == (1 if fault == "broken" else 2)
    assert "quokka" not in repr([decided, database()]) + caplog.text
    with refused(409, "not_authorized"):
        act(alice, decided)


def test_a_brief_outage_is_waited_out(alice, passed, provider, settings):
    settings.LLM_RETRIES = 1
    provider.will_send(ERROR, status=503)
    asked = sent(alice)
    assert (asked["status"], len(provider.requests)) == ("sending", 2)
    provider.will_say(verdict(*passed))
    sweep(timezone.now() + timedelta(minutes=1))
    run_pending()
    assert outcome(read(alice, asked)) == (True, "proceed", "proceed")


@pytest.mark.parametrize("by", ["job", "caller"])
@pytest.mark.parametrize(("tokens", "valid"), [(450, False), (4096, False), (4095, False), (4800, True), (None, True)])
def test_a_request_that_the_server_cut_gives_no_verdict(by, tokens, valid, alice, passed, provider):
    notes = alice.batch(
        *(f"Check {number} of the pump went well, and so did the next one. " * 10 for number in range(16))
    )
    raw = reply("compatible", verdict(*passed), usage={"prompt_tokens": tokens})
    provider.will_send(raw)
    fields = {"required": ids(*notes)}
    decided = (
        sent(alice, "compatible", **fields) if by == "job" else answer(alice, ask(alice, "compatible", **fields), raw)
    )
    expected = ((True, "proceed", "proceed"), []) if valid else ((False, None, "hold"), ["invalid_truncated"])
    assert (outcome(decided), codes(decided)) == expected


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_thinking_is_replayed_only_after_all_that_it_was_signed_for(name, admin, alice, passed):
    admin.put("/purposes/release", keep_payloads=True)
    raw = reply(name, verdict(*passed, explanation="Wombat."))
    if name == "anthropic":
        raw["content"].insert(0, {"type": "thinking", "thinking": "Hm.", "signature": "sealed"})
    else:
        raw["output"].insert(0, {"type": "reasoning", "id": "r1", "summary": [], "encrypted_content": "sealed"})

    def replayed(earlier):
        request = str(ask(alice, name, follows=earlier["id"])["request"])
        return request.count("Wombat"), request.count("sealed")

    first = answer(alice, ask(alice, name), raw)
    second = answer(alice, ask(alice, name, follows=first["id"]), raw)
    assert replayed(second) == (2, 2)
    Assessment.objects.filter(id=first["id"]).update(question=None)
    assert replayed(second) == (1, 0)
    third = answer(alice, ask(alice, name), raw)
    put_policy(admin, instructions="Be stricter.")
    assert replayed(third) == (1, 0)


def test_a_small_budget_is_not_spent_on_the_output_allowance(alice, passed):
    assert ask(alice)["request"]["max_output_tokens"] == 25_000
    assert ask(alice, budget_tokens=9000)["request"]["max_output_tokens"] == 4096


def test_a_question_is_not_sent_for_counting_while_capture_is_paused(alice, passed, provider, settings):
    settings.LLM_COUNT_TOKENS = True
    assert ask(alice)["counted_by"] == "provider"
    alice.patch("/me", capture_paused=True)
    assert (ask(alice)["counted_by"], len(provider.counted)) == ("estimate", 1)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("by", ["gate", "summary", "extraction"])
def test_erasing_leaves_no_byte_of_a_kept_payload(by, admin, alice, passed, provider, settings):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL keeps dead rows until it vacuums, as the receipt says.")
    admin.put("/purposes/release", keep_payloads=True)
    settings.LLM_PROVIDER = "openai"
    note = alice.remember("The quokka signed it off.")
    if by == "gate":
        provider.will_say(verdict(*passed, explanation="The quokka agrees."))
        sent(alice, follows=sent(alice, required=ids(note))["id"])
    elif by == "summary":
        provider.will_say({"lines": [{"sources": ["s1"], "text": note["text"], "section": "facts"}]})
        alice.summarise(note)
    else:
        Chat(alice, provider).say("I signed the lease.")

    def files():
        path = Path(connection.settings_dict["NAME"])
        return bytes_of(path.parent.glob(f"{path.name}*"))

    kept = list(Exchange.objects.values_list("request", flat=True))
    assert kept == provider.requests and all("quokka" in str(request) for request in kept)
    assert b"quokka" in files()
    alice.erase(note)
    assert b"quokka" not in files()
    assert set(Exchange.objects.values_list("request", "reply")) == {(None, None)}


@pytest.mark.parametrize("said", [verdict(verdict="hold"), "Not JSON."], ids=["hold", "invalid"])
def test_a_verdict_is_never_retried(said, alice, passed, provider):
    provider.will_say(said)
    decided = sent(alice)
    provider.will_say(verdict(*passed))
    with refused(409, "not_failed"):
        alice.post(f"/jobs/{decided['job']}/retry")
    run_pending()
    assert (read(alice, decided)["decision"], len(provider.requests)) == ("hold", 1)


def test_the_caller_cannot_answer_for_the_model_that_wellkept_calls(alice, passed, provider):
    with refused(409):
        answer(alice, ask(alice, send=True), reply("openai", verdict(*passed)))


def test_a_provider_that_is_not_configured_is_refused_at_once(alice, passed, settings):
    settings.LLM_PROVIDERS = {name: {"url": "", "key": ""} for name in PROVIDERS}
    with nothing_changes(), refused(400):
        ask(alice, send=True)


@pytest.mark.parametrize("change", ["correct", "erase", "pause"])
def test_nothing_is_sent_after_a_change_while_the_job_waited(change, alice, passed, provider):
    note = alice.remember("The quokka signed it off.")
    asked = ask(alice, send=True, required=ids(note))
    {
        "correct": lambda: alice.correct(note, "Nobody signed it off."),
        "erase": lambda: alice.erase(note),
        "pause": lambda: alice.patch("/me", recall_paused=True),
    }[change]()
    run_pending()
    now = read(alice, asked)
    assert (now["decision"], provider.requests) == ("hold", []) and now["status"] != "sending"


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("change", ["correct", "erase"])
def test_a_change_during_the_call_holds(change, admin, alice, ci, passed, provider):
    admin.put("/purposes/release", keep_payloads=True)
    note = alice.remember("The quokka signed it off.")

    def meanwhile(_):
        try:
            alice.erase(note) if change == "erase" else report(ci, "load", "failed")
        finally:
            connection.close()
        return verdict(*passed, explanation="The quokka agrees.")

    provider.will(meanwhile)
    decided = sent(alice, required=ids(note))
    assert decided["decision"] == "hold" and "context_outdated" in codes(decided) and decided["status"] != "sending"
    assert ("quokka" in repr(database())) == (change != "erase")
