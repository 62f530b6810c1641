"""Taking a model's reply, and deciding."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction

from accounts.actor import Actor
from accounts.errors import Conflict
from accounts.inputs import storable
from accounts.locks import lock
from gate.assessments import requests, tracing
from gate.assessments.queries import View, get_assessment, own_assessment
from gate.assessments.recheck import recheck
from gate.decision import decision, validation
from gate.decision.decision import Reason
from gate.models import Assessment
from memoryapp.access.freshness import freshness_of
from memoryapp.llm import providers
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


def submit_reply(*, actor: Actor, assessment_id: UUID, response: Any, now: datetime) -> View:
    with locked_assessment(actor, assessment_id) as (pair, row):
        if row.decided_at or row.job_id:
            detail = "It has been decided already." if row.decided_at else "Wellkept gets this reply itself."
            raise Conflict(detail, code="already_answered")
        answer = take_reply(row, pair, response, now)
        return replace(get_assessment(actor, row.id, now), answer=None if row.voided else answer)


def take_reply(row: Assessment, pair: ScopePair, response: Any, now: datetime) -> dict[str, Any] | None:
    """Validate and decide, under the scope's lock. Returns the model's answer, if it could be read."""
    asked = requests.rebuilt(row) if row.provider == "compatible" and _is_whole(row, now) else None
    completion = providers.read(row.provider, response, asked)
    given = {str(record_id) for record_id in row.context.entries.values_list("record_id", flat=True)}
    result = validation.validate(completion.text, completion.fault, given, row.policy.required_qualifications)
    row.valid_response = result.fault is None
    row.reported_input_tokens, row.output_tokens = completion.input_tokens, completion.output_tokens
    row.cached_tokens = completion.cached_tokens
    if result.answer:
        row.model_verdict = result.answer["verdict"]
        row.evidence_ids = [cited for cited in dict.fromkeys(result.answer["evidence_ids"]) if cited in given]
    if not pair.capture_paused and storable(response):
        # Only beside its request, so that a reply that comes late cannot put back what was erased or has expired.
        Exchange.objects.filter(context_id=row.context_id, request__isnull=False).update(reply=response)
    conclude(row, [result.fault] if result.fault else [], row.model_verdict, now)
    return result.answer if storable(result.answer) else None


def _is_whole(row: Assessment, now: datetime) -> bool:
    """Tell whether the request's evidence can be read again. If not, the assessment holds whatever the reply says."""
    return not row.voided and freshness_of([row.context], now)[row.context_id].current


def conclude(row: Assessment, faults: list[Reason], verdict: str | None, now: datetime) -> None:
    """Save the decision. A rule must have been met when the request was made, and must still be met."""
    row.reasons = decision.merged(row.reasons, recheck(row, now)[1], faults)
    row.decision, row.decided_at = decision.decide(row.reasons, verdict), now
    row.save()
    transaction.on_commit(lambda: tracing.export(row.id), robust=True)
