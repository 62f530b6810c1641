"""OpenAI's stored responses: whose they are, when they are dropped, and deleting them."""

from datetime import timedelta

import pytest
from django.utils import timezone

from gate.assessments.stored import delete_due
from gate.models import StoredResponse
from memoryapp import tasks
from memoryapp.jobs.worker import run_pending
from memoryapp.llm import providers
from memoryapp.retention import enforce
from tests.gate.story import answer, ask, codes, put_policy, read, verdict
from tests.support.caller import refused
from tests.support.checks import ids


@pytest.fixture
def note(alice, provider, passed):
    provider.will_say(verdict(*passed))
    return alice.remember("The quokka signed it off.")


def named(caller, receipt):
    remaining = caller.get(f"/receipts/{receipt['id']}")["remaining"]
    return {name for each in remaining if each["store"] == "stored responses" for name in each["ids"]}


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_nothing_is_stored_cached_or_compacted_unless_asked_for(name, alice, approved):
    request = repr(ask(alice, name, follows=approved["id"])["request"])
    assert not any(word in request for word in ("'store': True", "previous_", "cache", "compact", "citations"))


@pytest.mark.parametrize(
    ("name", "asked"),
    [
        ("anthropic", {"chain": True}),
        ("openai", {"citations": True}),
        ("compatible", {"cache": True}),
        ("compatible", {"compaction": "on_demand"}),
        ("none", {"chain": True}),
        ("openai", {"compact_at_tokens": 5000}),
        ("anthropic", {"compact_at_tokens": 5000, "compaction": "threshold"}),
    ],
)
def test_what_the_registry_does_not_list_is_refused(name, asked, alice, passed):
    with refused(400, "unsupported_setting", next(iter(asked))):
        ask(alice, name, **asked)


def test_a_follow_up_names_the_response_and_sends_todays_instructions(admin, alice, note, decide, provider):
    first = decide(alice, chain=True, question="Ready, wombat?")
    [stored] = provider.state.stored
    put_policy(admin, instructions="Be strict.")
    second = decide(alice, chain=True, follows=first["id"])
    sent = provider.requests[-1]
    assert (first["chain"], second["chain"], second["decision"]) == ("started", "continued", "proceed")
    assert sent["previous_response_id"] == stored and "Be strict." in sent["instructions"]
    assert "wombat" not in repr(sent) and "wombat" in provider.state.seen


@pytest.mark.parametrize("change", ["correct", "clear", "erase", "lost right", "pause", "expiry"])
@pytest.mark.long
def test_a_change_anywhere_in_the_chain_drops_it(change, admin, alice, ci, note, by_application, provider):
    admin.put("/people/alice", groups=["hr"])
    if change == "lost right":
        note = ci.reference("The wombat objects.", key="memo", readers=["hr"])
    first = by_application(alice, chain=True, required=ids(note))
    second = by_application(alice, chain=True, follows=first["id"], question="Sure?")
    assert note["text"] in provider.state.seen
    {
        "correct": lambda: alice.correct(note, "Nobody signed it off."),
        "clear": lambda: alice.clear(note),
        "erase": lambda: alice.erase(note),
        "lost right": lambda: admin.put("/people/alice", groups=[]),
        "pause": lambda: alice.patch("/me", recall_paused=True),
        "expiry": lambda: enforce.enforce(timezone.now() + timedelta(days=31)),
    }[change]()
    third = by_application(alice, chain=True, follows=second["id"], question="Now?")
    assert (third["chain"], third["decision"]) == ("dropped", "proceed")
    assert "previous_response_id" not in provider.requests[-1] and "Sure?" not in provider.state.seen
    assert change == "expiry" or note["text"] not in provider.state.seen


@pytest.mark.parametrize("change", ["correct", "pause"])
@pytest.mark.long
def test_a_change_between_building_and_sending_sends_nothing(change, alice, note, by_worker, provider):
    first = by_worker(alice, chain=True, required=ids(note))
    waiting = ask(alice, chain=True, follows=first["id"], send=True)
    alice.correct(note, "Nobody did.") if change == "correct" else alice.patch("/me", capture_paused=True)
    run_pending()
    assert (read(alice, waiting)["decision"], len(provider.requests)) == ("hold", 1)


@pytest.mark.long
def test_a_response_that_the_provider_has_lost_is_replaced_by_its_turns(alice, note, decide, provider):
    first = decide(alice, chain=True, question="Ready, wombat?")
    provider.state.stored.clear()
    second = decide(alice, chain=True, follows=first["id"])
    assert (second["chain"], second["decision"]) == ("unavailable", "proceed")
    assert "wombat" in repr(provider.requests[-1])


@pytest.mark.long
def test_nobody_borrows_a_response(alice, bob, cedar_admin, note, by_application, call, provider):
    hers = by_application(alice, chain=True)
    [raw] = provider.state.stored.values()
    put_policy(cedar_admin)
    for other in (bob, cedar_admin):
        with refused(404):
            ask(other, chain=True, follows=hers["id"])
        for resealed in (False, True):
            asked = ask(other, chain=True)
            forged = answer(other, asked, raw | ({"metadata": asked["request"]["metadata"]} if resealed else {}))
            assert forged["decision"] == "hold" and "invalid_foreign" in codes(forged)
            assert raw["id"] not in repr(ask(other, chain=True, follows=forged["id"]))


@pytest.mark.long
def test_a_chain_stays_in_its_purpose(admin, alice, note, by_application):
    first = by_application(alice, chain=True)
    put_policy(admin, "travel", purpose="travel")
    assert "previous_response_id" not in ask(alice, policy="travel", chain=True, follows=first["id"])["request"]


@pytest.mark.long
def test_a_posted_id_is_neither_continued_nor_deleted_with_the_operators_key(alice, note, call, by_worker, provider):
    provider.state.stored["resp_theirs"] = {"id": "resp_theirs", "metadata": {}, "seen": "Someone's secret."}
    asked = ask(alice, chain=True, required=ids(note))
    answer(alice, asked, call(asked) | {"id": "resp_theirs"})
    assert by_worker(alice, chain=True, follows=asked["id"])["chain"] == "unavailable"
    assert "secret" not in provider.state.seen
    receipt = alice.erase(note)
    delete_due()
    assert "resp_theirs" in provider.state.stored and named(alice, receipt) == {"resp_theirs"}


def test_an_erasure_names_the_responses_until_they_are_deleted(alice, note, decide, provider, settings):
    settings.LLM_RETRIES = 0
    first = decide(alice, chain=True, required=ids(note))
    decide(alice, chain=True, follows=first["id"])
    receipt, provider.state.deleting_fails = alice.erase(note), 503
    delete_due()
    assert named(alice, receipt) == set(provider.state.stored) and len(provider.state.stored) == 2
    provider.state.deleting_fails = None
    StoredResponse.objects.filter(due_at__isnull=False).update(due_at=timezone.now())
    tasks.sweep()
    assert (named(alice, receipt), provider.state.stored, StoredResponse.objects.count()) == (set(), {}, 0)


@pytest.mark.long
def test_deleting_a_person_deletes_their_responses(admin, alice, note, by_worker, provider):
    by_worker(alice, chain=True)
    receipt = admin.delete("/people/alice")
    assert named(admin, receipt) == set(provider.state.stored) != set()
    delete_due()
    assert (named(admin, receipt), provider.state.stored) == (set(), {})


@pytest.mark.long
def test_a_response_that_arrives_after_the_erasure_is_deleted_too(alice, note, call, provider):
    asked = ask(alice, chain=True, required=ids(note))
    raw, receipt = call(asked), alice.erase(note)
    assert named(alice, receipt) == {f"wellkept_assessment={asked['id']}"}
    assert answer(alice, asked, raw)["decision"] == "hold" and named(alice, receipt) == {raw["id"]}
    delete_due()
    assert (named(alice, receipt), provider.state.stored) == (set(), {})


@pytest.mark.long
def test_an_erasure_during_the_workers_call_deletes_its_response(alice, note, provider, monkeypatch):
    def erased_meanwhile(*request, send=providers.send):
        raw = send(*request)
        alice.erase(note)
        return raw

    monkeypatch.setattr(providers, "send", erased_meanwhile)
    asked = ask(alice, chain=True, required=ids(note), send=True)
    run_pending()
    assert read(alice, asked)["decision"] == "hold" and provider.state.stored
    delete_due()
    assert provider.state.stored == {}


@pytest.mark.long
def test_retention_deletes_a_stored_response(alice, note, by_worker, provider):
    by_worker(alice, chain=True)
    for days, left in ((1, 1), (31, 0)):
        enforce.enforce(timezone.now() + timedelta(days=days))
        delete_due()
        assert len(provider.state.stored) == left


@pytest.mark.parametrize("asked", [{"chain": True}, {"compaction": "on_demand"}, {"citations": True}])
def test_while_capture_is_paused_nothing_is_left_with_the_provider(asked, alice, passed):
    alice.patch("/me", capture_paused=True)
    with refused(409, "capture_paused", next(iter(asked))):
        ask(alice, "anthropic" if "citations" in asked else "openai", **asked)


@pytest.mark.parametrize("name", ["openai", "anthropic"])
@pytest.mark.long
def test_the_stable_parts_are_cached_but_never_an_obsolete_record(name, alice, note, decide, provider):
    first, second = (decide(alice, name, cache=True, required=ids(note), wish=wish) for wish in ("Yes.", "No."))
    assert not first["cached_tokens"] and (second["cached_tokens"], second["reported_input_tokens"]) == (20, 120)
    alice.correct(note, "Nobody signed it off.")
    third = decide(alice, name, cache=True, follows=second["id"])
    assert (third["cached_tokens"] or 0) < 20 and "quokka" not in provider.state.seen


def test_each_person_has_a_cache_key_of_their_own(alice, bob, passed):
    assert len({ask(each, cache=True)["request"]["prompt_cache_key"] for each in (alice, alice, bob)}) == 2


def test_an_id_that_one_key_posted_is_not_given_to_another_to_send(alice, note, call, provider):
    other = alice.new_key("person")
    for asker in (alice, other):
        asked = ask(asker, chain=True)
        posted = answer(other, asked, call(asked) | {"id": f"resp_guessed_{asked['id']}"})
        following = ask(alice, chain=True, follows=posted["id"])
        assert (following["chain"], "resp_guessed" in repr(following)) == ("unavailable", False)
