"""With `send`, a job makes the call. Whatever goes wrong is visible, and holds."""

import pytest
from django.db import connection

from memoryapp.jobs.worker import run_pending
from tests.gate.story import PROVIDERS, act, answer, ask, codes, outcome, read, report, verdict
from tests.support.caller import refused
from tests.support.checks import database, ids, nothing_changes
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
    assert (decided["status"], decided["decision"], codes(decided)) == ("failed", "hold", ["send_failed"])
    assert decided["reasons"][0]["detail"] and len(provider.requests) == 1
    assert "quokka" not in repr([decided, database()]) + caplog.text
    with refused(409, "not_authorized"):
        act(alice, decided)


def test_a_transport_error_is_retried_a_bounded_number_of_times(alice, passed, provider, settings):
    settings.LLM_RETRIES = 1
    provider.will_send(ERROR, status=503)
    assert (sent(alice)["status"], len(provider.requests)) == ("failed", 2)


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
