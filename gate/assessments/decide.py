"""Taking a model's reply, and deciding."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from accounts.actor import Actor
from accounts.errors import Conflict
from accounts.inputs import storable
from accounts.locks import lock
from gate.assessments import citations, compaction, requests, stored, tracing
from gate.assessments.queries import View, get_assessment, own_assessment
from gate.assessments.recheck import recheck
from gate.decision import decision, validation
from gate.decision.decision import Reason
from gate.models import Assessment
from memoryapp.access.freshness import freshness_of
from memoryapp.llm import anthropic_messages, openai_responses, providers
from memoryapp.llm.interface import Completion
from memoryapp.llm.replies import total
from memoryapp.models import Exchange
from memoryapp.scopes.locks import locked
from memoryapp.scopes.queries import ScopePair


@contextmanager
def locked_assessment(
    actor: Actor, assessment_id: UUID, *, shared: bool = False
) -> Iterator[tuple[ScopePair, Assessment]]:
    """Take the locks of one of the actor's assessments, and read it again under them."""
    with locked(actor, own_assessment(actor, assessment_id).context.purpose, shared=shared) as pair:
        lock("assessment", assessment_id)
        yield pair, own_assessment(actor, assessment_id)


@dataclass(frozen=True)
class Reading:
    """A reply, with the judge's view of it. That is had before any lock, so it holds only for the same `step`."""

    response: Any
    step: str | None
    summary: compaction.Checked | None = None
    prose: citations.Prose | None = None
    # It came where an answer was due, or might have been.
    answers: bool = False
    foreign: bool = False
    # The provider no longer has the response that the request continued.
    chain_lost: bool = False
    # When the request left, if Wellkept sent it.
    sent_at: datetime | None = None


def submit_reply(*, actor: Actor, assessment_id: UUID, response: Any, now: datetime) -> View:
    reading = read_reply(own_assessment(actor, assessment_id), response, now)
    with locked_assessment(actor, assessment_id) as (pair, row):
        if row.job_id or reading.step is None or reading.step != requests.step(row):
            mine = row.job_id and not row.decided_at
            detail = "Wellkept gets this reply itself." if mine else "It has been decided already."
            raise Conflict(detail, code="already_answered")
        expected = row.stored.filter(response_id=None).first() if reading.answers else None
        if expected:
            reading = replace(reading, foreign=not stored.bind(expected, response, stored.caller(actor.key_id), now))
        answer = take_reply(row, pair, reading, now)
        following = next_request(row, pair, now)
        if following and following.get("store") and not row.stored.exists():
            stored.expect(row)
        view = get_assessment(actor, row.id, now)
        prose = reading.prose.text if reading.prose and row.citing == citations.DONE else None
        return replace(
            view,
            answer=None if row.voided else answer or (view.answer if reading.prose else None),
            prose=prose,
            request=following or view.request,
            sendable=following is not None,
        )


def read_reply(row: Assessment, response: Any, now: datetime) -> Reading:
    """Find what kind of reply this is, and have the judge check a summary or citations in it. Hold no lock."""
    step = requests.step(row)
    if step == requests.CITATIONS:
        prose = citations.check(row, response) if _is_whole(row, now) else citations.Prose(citations.SKIPPED)
        return Reading(response, step, prose=prose)
    if step and row.chain == stored.CONTINUED and openai_responses.lost_previous(response):
        return Reading(response, step, chain_lost=True)
    if step is None or not compaction.instructions(row):
        return Reading(response, step, answers=True)
    paused = step == requests.COMPACTION or anthropic_messages.is_paused(response)
    compacted = paused or providers.COMPACTORS[row.provider].summary_in(response)
    summary = compaction.check(row, response) if compacted and _is_whole(row, now) else None
    return Reading(response, step, summary, answers=not paused)


def take_reply(row: Assessment, pair: ScopePair, reading: Reading, now: datetime) -> dict[str, Any] | None:
    """Take one reply, under the scope's lock. Returns the model's answer, if this is it and it could be read."""
    response, whole = reading.response, _is_whole(row, now)
    asked = requests.rebuilt(row) if row.provider == "compatible" and whole else None
    completion = providers.read(row.provider, response, asked)
    row.reported_input_tokens = total([row.reported_input_tokens, completion.input_tokens])
    row.output_tokens = total([row.output_tokens, completion.output_tokens])
    row.cached_tokens = total([row.cached_tokens, completion.cached_tokens])
    if reading.chain_lost:
        row.chain = stored.UNAVAILABLE
    if reading.summary and whole:
        compaction.record(row, reading.summary, may_keep=row.question is not None and not pair.capture_paused)
    if reading.prose:
        prose = reading.prose if whole else citations.Prose(citations.SKIPPED)
        row.citing, row.citations = prose.status, prose.citations
        row.prose = prose.text if _payloads(row, pair).exists() else None
    if not reading.answers:
        row.save()
        start = reading.sent_at or now
        # The worker has no response where its call was refused, and has traced that already.
        if response is not None:
            transaction.on_commit(lambda: tracing.export_call(row, reading.step, completion, start, now), robust=True)
        return None
    fault = completion.fault or ("foreign" if reading.foreign else None)
    given = {str(entry.record_id) for entry in row.context.entries}
    result = validation.validate(completion.text, fault, given, row.policy.required_qualifications)
    row.valid_response = result.fault is None
    if result.answer:
        row.model_verdict = result.answer["verdict"]
        row.evidence_ids = [cited for cited in dict.fromkeys(result.answer["evidence_ids"]) if cited in given]
    if storable(response):
        _payloads(row, pair).update(reply=response)
    if row.settings.get("citations"):
        row.citing = citations.PENDING if row.valid_response and given else citations.SKIPPED
    if row.chain and (pair.capture_paused or not row.valid_response):
        stored.doom(row.stored.all(), now)
    if row.settings.get("compaction") and not _payloads(row, pair).exists():
        row.compactions.update(items=None)
    conclude(row, [result.fault] if result.fault else [], row.model_verdict, now, completion)
    return result.answer if storable(result.answer) else None


def _payloads(row: Assessment, pair: ScopePair) -> QuerySet[Exchange]:
    """Words are kept only beside their request, so that a late reply cannot put back what was erased or has expired."""
    kept = Exchange.objects.filter(context_id=row.context_id, request__isnull=False)
    return kept.none() if pair.capture_paused else kept


def next_request(row: Assessment, pair: ScopePair, now: datetime) -> requests.Payload | None:
    """Return the next request, if one is due. If its evidence has changed meanwhile, end the assessment instead."""
    if (step := requests.step(row)) is None:
        return None
    if row.question is not None and _is_whole(row, now) and not (row.chain and pair.capture_paused):
        following = requests.rebuilt(row)
        if step != requests.CITATIONS:
            _payloads(row, pair).update(request=following)
        return following
    if step == requests.CITATIONS:
        row.citing = citations.SKIPPED
        row.save(update_fields=["citing"])
    else:
        row.compactions.update(items=None)
        conclude(row, [decision.OUTDATED], None, now)
    return None


def _is_whole(row: Assessment, now: datetime) -> bool:
    """Tell whether the request's evidence can be read again. If not, the assessment holds whatever the reply says."""
    return not row.voided and freshness_of([row.context], now)[row.context_id].current


def conclude(
    row: Assessment, faults: list[Reason], verdict: str | None, now: datetime, reply: Completion | None = None
) -> None:
    """Save the decision. A rule must have been met when the request was made, and must still be met."""
    row.reasons = decision.merged(row.reasons, recheck(row, now)[1], faults)
    row.decision, row.decided_at = decision.decide(row.reasons, verdict), now
    row.save()
    transaction.on_commit(lambda: tracing.export(row.id, reply), robust=True)
