import asyncio
import json
from uuid import uuid4

import pytest
from guardrails import Guard
from guardrails.errors import ValidationError
from pydantic import BaseModel
from stand_ins import KEY, URL
from wellkept import AsyncClient
from wellkept.errors import NotFound, Unreachable
from wellkept.guardrails import CitesContext, ContextIsCurrent, KeepsQualifications, guard, literal

FRIDAY = "Friday works for me, if another assignment is removed."
KEPT = "Alice can take Friday, provided that another assignment is removed."
DROPPED = "Friday works for Alice."


@pytest.fixture(params=["false", "true"], ids=["concurrent", "in turn"], autouse=True)
def _each_way_to_run_validators(request, monkeypatch):
    monkeypatch.setenv("GUARDRAILS_RUN_SYNC", request.param)


@pytest.fixture
def friday(alice):
    return alice.remember(FRIDAY)


@pytest.fixture
def context(alice, friday):
    return alice.recall("Friday", block="json")


def only(validator, made=None):
    made = made or Guard()
    made.configure(allow_metrics_collection=False)
    return made.use(validator)


def ask(checked, model, context, num_reasks=10, **metadata):
    return checked(
        model="openai/stub",
        api_base=model.url,
        messages=[{"role": "user", "content": literal(context["text"])}],
        metadata={"wellkept_context": context} | metadata,
        num_reasks=num_reasks,
    )


def verdict(word, record, explanation=KEPT):
    return json.dumps(
        {"verdict": word, "evidence_ids": [record["id"]], "qualifications": [], "explanation": explanation}
    )


def test_each_validator_fails_for_its_own_fault_alone(alice, context, friday):
    def failing(answer):
        return [
            kind
            for kind in (CitesContext, KeepsQualifications, ContextIsCurrent)
            if not only(kind(alice, "noop")).validate(answer, metadata={"wellkept_context": context}).validation_passed
        ]

    assert failing(f"{KEPT} [{friday['id']}]") == []
    assert failing(f"{KEPT} [{uuid4()}]") == [CitesContext]
    assert failing(DROPPED) == [KeepsQualifications]
    alice.correct(friday, "I am away.")
    assert failing(KEPT) == [ContextIsCurrent]


def test_a_reask_is_told_the_condition_and_mends_the_answer(alice, model, context):
    model.will_say(DROPPED, KEPT)
    assert ask(guard(alice), model, context).validated_output == KEPT
    assert FRIDAY in model.prompts[1]
    assert not any(KEY in prompt for prompt in model.prompts)


def test_reasks_are_bounded_whatever_guardrails_is_allowed(alice, model, context):
    model.will_say(f"{KEPT} [{uuid4()}]", DROPPED)
    with pytest.raises(ValidationError, match="drops a condition"):
        ask(guard(alice), model, context)
    assert len(model.prompts) == 3
    outcome = ask(guard(alice), model, context, num_reasks=1)
    assert (outcome.validation_passed, outcome.validated_output, len(model.prompts)) == (False, None, 5)


def test_a_reask_cannot_turn_a_hold_into_a_proceed(alice, model, context, friday):
    for checked in (guard(alice), only(KeepsQualifications(alice, "reask"))):
        model.will_say(verdict("hold", friday, DROPPED), verdict("proceed", friday))
        with pytest.raises(ValidationError, match="did not say proceed"):
            ask(checked, model, context)
    for word in ("hold", "proceed"):
        model.will_say(verdict(word, friday, DROPPED), verdict(word, friday))
        assert json.loads(ask(guard(alice), model, context).validated_output)["verdict"] == word


def test_an_outdated_context_is_not_asked_about_again(alice, model, context, friday):
    alice.correct(friday, "I am away.")
    for calls, checked in enumerate((guard(alice), only(KeepsQualifications(alice, "reask"))), 1):
        model.will_say(DROPPED, KEPT)
        with pytest.raises(ValidationError, match="no longer current"):
            ask(checked, model, context)
        assert len(model.prompts) == calls


def test_the_application_names_the_person(app, model, context):
    model.will_say(KEPT)
    assert ask(guard(app), model, context, wellkept_person="alice").validation_passed
    with pytest.raises(NotFound):
        ask(guard(app), model, context, wellkept_person="bob")


def test_an_outage_passes_nothing(down, model, context):
    model.will_say(KEPT)
    with pytest.raises(Unreachable):
        ask(guard(down, "noop"), model, context)


def test_recalled_words_are_not_read_as_a_template(alice, model):
    words = "The code is ${gr.no_such} ${output_schema} $$5 or $40, if the van is back."
    alice.remember(words)
    model.will_say("The code is 5 or 40.", "I do not know.")
    assert ask(guard(alice), model, alice.recall("code", block="json")).validation_passed
    assert json.loads(model.prompts[0].splitlines()[2])["text"] == words
    assert literal(words) in model.prompts[1]


def test_async(app, model, context, friday):
    async def run():
        async with AsyncClient(URL, KEY, person="alice") as client:
            model.will_say(DROPPED, KEPT)
            assert (await ask(guard(client), model, context)).validated_output == KEPT
            model.will_say(verdict("hold", friday, DROPPED), verdict("proceed", friday))
            with pytest.raises(ValidationError, match="did not say proceed"):
                await ask(guard(client), model, context)

    asyncio.run(run())


def test_what_cannot_be_checked_is_refused(alice, context):
    class Shape(BaseModel):
        verdict: str

    with pytest.raises(TypeError, match="guard of text"):
        only(CitesContext(alice), Guard.for_pydantic(Shape)).validate(
            '{"verdict": "hold"}', metadata={"wellkept_context": context}
        )
    with pytest.raises(ValueError, match="wellkept_context"):
        guard(alice).validate(KEPT)
    with pytest.raises(ValueError, match="does not rewrite"):
        guard(alice, "fix")
    with pytest.raises(ValueError, match="cannot be streamed"):
        CitesContext(alice).validate_stream(KEPT, {"wellkept_context": context})


@pytest.mark.parametrize("_each_way_to_run_validators", ["false"], indirect=True)
def test_the_example(example, model):
    model.will_say(DROPPED, KEPT)
    printed = example("guardrails_validators.py", "openai/stub")
    assert printed.startswith(KEPT)
    assert "After the correction: The context is no longer current" in printed
